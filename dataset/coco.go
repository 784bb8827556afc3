package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
)

const maxCOCOBytes = 1 << 30

// cocoFile holds what qtool reads of COCO's format. An image's id is a number or a string.
type cocoFile struct {
	Images []struct {
		ID            any
		File          string `json:"file_name"`
		Width, Height cocoNumber
	}
	Annotations []struct {
		Image    any          `json:"image_id"`
		Category cocoNumber   `json:"category_id"`
		Box      []cocoNumber `json:"bbox"`
		Crowd    any          `json:"iscrowd"`
	}
	Categories []struct {
		ID   cocoNumber
		Name string
	}
}

// cocoNumber may be in quotes, as labelling tools write some. A null is NaN, where it would otherwise pass for 0.
type cocoNumber float64

func (n *cocoNumber) UnmarshalJSON(text []byte) error {
	x, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	if err != nil {
		x = math.NaN()
	}
	*n = cocoNumber(x)
	return nil
}

// cocoStart matches an object with one of COCO's lists of objects, which no record of samples has.
var cocoStart = regexp.MustCompile(`(?s)^\s*\{.*"(images|annotations|categories|licenses)"\s*:\s*\[\s*\{`)

func isCOCO(file *io.SectionReader) bool {
	start, _ := io.ReadAll(io.LimitReader(sheet.Text(io.NewSectionReader(file, 0, file.Size())), 16<<10))
	return cocoStart.Match(start)
}

// readCOCO reads the images that a file of COCO annotations lists, with their boxes.
func (l *loader) readCOCO(path string, file *io.SectionReader, inputs []input) ([]table, error) {
	if file.Size() > maxCOCOBytes {
		return nil, fmt.Errorf("COCO annotations may have %d bytes; keep those of a few thousand images", maxCOCOBytes)
	}
	var coco cocoFile
	var syntax *json.SyntaxError
	if err := json.NewDecoder(sheet.Text(file)).Decode(&coco); errors.As(err, &syntax) {
		return nil, fmt.Errorf("byte %d: %w; COCO annotations must be plain JSON", syntax.Offset, err)
	} else if err != nil || len(coco.Images) == 0 {
		return nil, fmt.Errorf(`these are no whole COCO annotations (%w); want "images" with "id" and "file_name", and "annotations"`, cmp.Or(err, errNoSamples))
	}
	folder, err := cocoFolder(path, coco.Images[0].File)
	if err != nil {
		return nil, err
	}
	entries, positions, names, first := make([]entry, len(coco.Images)), map[string]int{}, map[cocoNumber]string{}, cocoNumber(1)
	for i, image := range coco.Images {
		entries[i], positions[fmt.Sprint(image.ID)] = entry{path: beside(folder, image.File), objects: []object{}}, i
	}
	for _, category := range coco.Categories {
		names[category.ID], first = category.Name, min(first, category.ID)
	}
	for n, a := range coco.Annotations {
		i, listed := positions[fmt.Sprint(a.Image)]
		class := int(a.Category - first)
		if !listed || class < 0 || cocoNumber(class) != a.Category-first || len(a.Box) != 4 || !(min(a.Box[2], a.Box[3]) >= 0) || math.IsNaN(float64(a.Box[0]+a.Box[1])) {
			return nil, fmt.Errorf(`annotation %d has the image_id %v, the category_id %v and the bbox %v; `+
				`want one of the "images", one of the "categories", and [left, top, width, height]`, n+1, a.Image, a.Category, a.Box)
		}
		// Shares still fit an image that has been shrunk since.
		width, height := coco.Images[i].Width, coco.Images[i].Height
		inPixels := !(min(width, height) > 0)
		if inPixels {
			width, height = 1, 1
		}
		box := fromCorner(class, float64(a.Box[0]/width), float64(a.Box[1]/height), float64(a.Box[2]/width), float64(a.Box[3]/height))
		box.Crowd = slices.Contains([]any{1.0, true, "1"}, a.Crowd)
		entries[i].objects = append(entries[i].objects, object{box, inPixels, names[a.Category]})
	}
	if missing := l.numberObjects(entries); missing != "" && len(l.Classes) > 0 {
		return nil, fmt.Errorf("its category %q is not in --classes; add it", missing)
	}
	return l.readEntries(path, entries, inputs), nil
}

// cocoFolder finds the images: beside the annotations or above them, perhaps in a folder named for the split.
func cocoFolder(path, image string) (string, error) {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	split := name[strings.LastIndex(name, "_")+1:]
	var folders []string
	for _, root := range []string{filepath.Dir(path), filepath.Join(filepath.Dir(path), "..")} {
		folders = append(folders, root, filepath.Join(root, split), filepath.Join(root, "images", split), filepath.Join(root, "images"), filepath.Join(root, "data"))
	}
	at := slices.IndexFunc(folders, func(folder string) bool { _, err := os.Stat(beside(folder, image)); return err == nil })
	if at < 0 || kindOf(image) != imageFiles {
		return "", fmt.Errorf("its image %q is in none of the folders %s; move the images there, or put their path in file_name", image, quoted(folders))
	}
	return folders[at], nil
}
