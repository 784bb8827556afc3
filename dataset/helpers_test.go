package dataset_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// model parses a module. A list of inputs alone stands for a function that returns the one named x.
func model(text string) *ir.Module {
	if !strings.HasPrefix(text, "func") {
		text = "func main(" + text + ") { return x }"
	}
	return must(ir.Parse([]byte(text)))
}

type (
	files  map[string]string
	arrays map[string]ir.Tensor
)

// inFolder writes files to a new working folder.
func inFolder(t *testing.T, contents files) {
	t.Chdir(t.TempDir())
	writeFiles(".", contents)
}

func writeFiles(folder string, contents files) {
	for path, data := range contents {
		path = filepath.Join(folder, path)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, []byte(data), 0o644))
	}
}

// ramp holds 0, 1, 2 and so on.
func ramp(shape ...int) ir.Tensor {
	values := make([]float32, ir.Shape(shape).Elements())
	for i := range values {
		values[i] = float32(i)
	}
	return ir.NewTensor(shape, values)
}

func list[T ir.Element](values ...T) ir.Tensor { return ir.NewTensor(ir.Shape{len(values)}, values) }

func npz(contents arrays) string {
	var file bytes.Buffer
	w := npy.NewWriter(&file)
	for name, t := range contents {
		check(w.Add(name, t))
	}
	check(w.Close())
	return file.String()
}

// solid is a PNG of 4x2 pixels in one colour.
func solid(r, g, b uint8) string {
	var file bytes.Buffer
	check(png.Encode(&file, image.NewPaletted(image.Rect(0, 0, 4, 2), color.Palette{color.RGBA{r, g, b, 255}})))
	return file.String()
}

func wave(format, bits, channels uint16, rate uint32, samples any) string {
	data := must(binary.Append(nil, binary.LittleEndian, samples))
	var file []byte
	for _, field := range []any{
		[]byte("RIFF\x00\x00\x00\x00WAVELIST\x01\x00\x00\x00x\x00fmt "), uint32(16), format, channels, rate, uint32(0), uint16(0), bits,
		[]byte("data"), uint32(len(data)), data,
	} {
		file = must(binary.Append(file, binary.LittleEndian, field))
	}
	return string(file)
}

// describe gives a line for each sample, with its inputs and any label, and one for each note. An error ends it.
func describe(data dataset.Data, err error) string {
	if err != nil {
		return "error: " + filepath.ToSlash(err.Error())
	}
	defer data.Close()
	var lines []string
	for _, set := range data {
		var sample dataset.Sample
		for i := range set.Len() {
			if err := set.Read(i, &sample); err != nil {
				return describe(nil, err)
			}
			line := set.Signature.Key
			for _, t := range sample.Inputs {
				if t.DType == ir.String {
					line += fmt.Sprintf(" %s%q", t.Shape, t.Strings())
				} else {
					line += fmt.Sprintf(" %s%v", t.Shape, t.Floats())
				}
			}
			if set.Labelled() {
				line += fmt.Sprint(" is ", sample.Label)
			} else if sample.Target.Data != nil {
				line += fmt.Sprint(" aims at ", sample.Target.Floats())
			}
			if sample.Boxes != nil {
				line += fmt.Sprintf(" holds %v", sample.Boxes)
			}
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	for _, note := range data.Notes() {
		lines = append(lines, "note: "+filepath.ToSlash(note))
	}
	return strings.Join(lines, "; ")
}

// openCase opens sources, or else every file. Each "..." in want stands for any text.
type openCase struct {
	name, model string
	files       files
	sources     string
	opts        dataset.Options
	want        string
}

func runCases(t *testing.T, cases []openCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			inFolder(t, c.files)
			sources := strings.Fields(c.sources)
			if len(sources) == 0 {
				sources = must(filepath.Glob("*"))
			}
			if got := describe(dataset.Open(model(c.model), sources, c.opts)); !resembles(got, c.want) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func resembles(got, want string) bool {
	pieces := strings.Split(want, "...")
	got, ok := strings.CutPrefix(got, pieces[0])
	for _, piece := range pieces[1:] {
		var found bool
		_, got, found = strings.Cut(got, piece)
		ok = ok && found
	}
	return ok && (got == "" || strings.HasSuffix(want, "..."))
}
