package picture

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func section(file []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))
}

func samples() map[string][]byte {
	files := map[string][]byte{}
	for _, entry := range must(os.ReadDir("testdata/pillow")) {
		name := strings.TrimSuffix(entry.Name(), ".png")
		files[name] = must(os.ReadFile(filepath.Join("testdata", name)))
	}
	return files
}

func TestAgreesWithPillow(t *testing.T) {
	const side = 12
	for name, file := range samples() {
		want := must(png.Decode(bytes.NewReader(must(os.ReadFile("testdata/pillow/" + name + ".png"))))).(*image.RGBA)
		for i, fit := range []Fit{Crop, Stretch, Pad} {
			got, err := Frame{Size: image.Pt(side, side), Fit: fit, MaxPixels: 1000}.Decode(section(file))
			if err != nil {
				t.Fatal(err)
			}
			total := 0.0
			for n := range side * side * 3 {
				x, y, c := n/3%side, n/3/side, n%3
				total += math.Abs(float64(got.Pixels[y*side+x][c]) - float64(want.Pix[want.PixOffset(i*side+x, y)+c]))
			}
			allowed := 1.0
			if ext := filepath.Ext(name); ext == ".png" || ext == ".bmp" || ext == ".tif" {
				allowed = 0.3 // A turned image is filtered along its columns first, and so is rounded otherwise.
			}
			if mean := total / (side * side * 3); mean > allowed {
				t.Errorf("%s, %s: off by %.2f grey levels on average", name, fit, mean)
			}
		}
	}
}

func TestRefuses(t *testing.T) {
	file := samples()["turn6.jpg"]
	if _, err := (Frame{MaxPixels: 37*22 - 1}).Decode(section(file)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := (Frame{MaxPixels: 37 * 22}).Decode(section(file[:len(file)-40])); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("cut short: %v", err)
	}
}

func TestRestartMarkersChangeNoPixel(t *testing.T) {
	frame := Frame{MaxPixels: 1000}
	for _, name := range []string{"restarts.jpg", "blocks.jpg"} {
		file := samples()[name]
		if want := must(frame.Decode(section(must(os.ReadFile("testdata/plain-" + name))))); !slices.Equal(must(frame.Decode(section(file))).Pixels, want.Pixels) {
			t.Errorf("%s differs from its twin", name)
		}
		for size := range len(file) {
			if _, err := frame.Decode(section(file[:size])); err == nil {
				t.Fatalf("%s passes when cut to %d bytes", name, size)
			}
		}
	}
}

func TestValidFilesAreNotCalledDamaged(t *testing.T) {
	read := func(name string) []byte { return must(os.ReadFile("testdata/" + name)) }
	for want, file := range map[string][]byte{
		"several images": read("pages.tif"), "floats": read("float.tif"), "separate planes": read("planar.tif"), "BigTIFF": []byte("II+\x00\x08\x00\x00\x00"),
		"does not read this kind of jpeg": bytes.Replace(read("grey.jpg"), []byte{0xff, 0xc0}, []byte{0xff, 0xc9}, 1), // arithmetic coding
	} {
		if _, err := (Frame{MaxPixels: 1000}).Decode(section(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, file := range samples() {
		f.Add(file, uint8(len(file)), uint8(5))
	}
	f.Fuzz(func(t *testing.T, file []byte, width, height uint8) {
		// Checksums keep most changes to EXIF data from passing a decoder.
		for _, format := range []string{"jpeg", "png", "webp", "tiff"} {
			orientationOf(file, format)
		}
		size, fit := image.Pt(int(width%32)+1, int(height%32)+1), []Fit{Crop, Stretch, Pad}[width/32%3]
		if got, err := (Frame{Size: size, Fit: fit, NoAntialias: height >= 128, MaxPixels: 1 << 14}).Decode(section(file)); err == nil && got.Frame != size {
			t.Errorf("size %v, want %v", got.Frame, size)
		}
	})
}
