package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/internal/inputfile"
)

const yoloImages, yoloLabels = "images", "labels"

// addYOLOLabels gives each image below a folder "images" the boxes in the text file of its name below "labels".
// An image that has no such file holds no object, unless none has one.
func (l *loader) addYOLOLabels(entries []entry) error {
	var faults []error
	found := false
	for i, e := range entries {
		path := yoloPath(e.path)
		if path == "" || l.givesOneRow() {
			continue
		}
		text, err := inputfile.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			path = strings.TrimSuffix(path, "txt") + "TXT"
			text, err = inputfile.Read(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			entries[i].objects, err = parseYOLO(text)
		}
		if found, l.files = true, append(l.files, path); err != nil {
			faults = append(faults, inFile(path, err))
		}
	}
	for i, e := range entries {
		if found && e.objects == nil {
			entries[i].objects = []object{}
		}
	}
	return inputfile.Join(faults...)
}

func yoloPath(image string) string {
	whole, _ := filepath.Abs(image) // The folder may lie above the one that qtool runs in.
	parts := strings.Split(whole, string(filepath.Separator))
	for i, part := range slices.Backward(parts) {
		if strings.EqualFold(part, yoloImages) && kindOf(image) == imageFiles {
			parts[i] = yoloLabels
			return strings.TrimSuffix(strings.Join(parts, string(filepath.Separator)), filepath.Ext(image)) + ".txt"
		}
	}
	return ""
}

// parseYOLO reads lines of a class and a box. A sixth number is a score, and more make the outline of the object.
func parseYOLO(text []byte) ([]object, error) {
	const form = "write CLASS X Y WIDTH HEIGHT, with the centre and the size as shares of the image, from 0 to 1"
	objects, lines := []object{}, bufio.NewScanner(sheet.Text(bytes.NewReader(text)))
	lines.Buffer(nil, 1<<20)
	for line := 1; lines.Scan(); line++ {
		fields := strings.Fields(lines.Text())
		if len(fields) == 0 {
			continue
		}
		class, err := parseClass(fields[0])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w; %s", line, err, form)
		} else if len(fields) < 5 || len(fields) > 6 && len(fields)%2 == 0 {
			return nil, fmt.Errorf("line %d has %d values; %s", line, len(fields), form)
		}
		var xs, ys []float64
		for i, field := range fields[1:] {
			x, err := strconv.ParseFloat(strings.Replace(field, ",", ".", 1), 64)
			if err != nil || !(x > -0.1 && x <= mostShare) {
				return nil, fmt.Errorf("line %d has %.40q; %s", line, field, form)
			} else if i%2 == 0 {
				xs = append(xs, x)
			} else {
				ys = append(ys, x)
			}
		}
		box := fromCentre(class, xs[0], ys[0], xs[1], ys[1])
		if len(fields) > 6 {
			box = Box{Class: class, Left: slices.Min(xs), Top: slices.Min(ys), Right: slices.Max(xs), Bottom: slices.Max(ys)}
		}
		objects = append(objects, object{Box: box})
	}
	return objects, lines.Err()
}

// mostShare is the greatest number that is still a share of an image's size: boxes may reach a little over the edge.
const mostShare = 1.1
