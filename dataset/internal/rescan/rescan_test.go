package rescan

import (
	"bytes"
	"image"
	"image/jpeg"
	"os"
	"testing"
)

// FuzzMend looks for faults in what it writes. The package picture compares the pixels.
func FuzzMend(f *testing.F) {
	for _, name := range []string{"restarts.jpg", "blocks.jpg"} {
		file, err := os.ReadFile("../picture/testdata/" + name)
		if err != nil || !isMisread(file) {
			f.Fatalf("%s needs no mending: %v", name, err)
		}
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		config, err := jpeg.DecodeConfig(bytes.NewReader(file))
		if err != nil || config.Width*config.Height > 1<<14 {
			return
		}
		if mended, err := Mend(file, image.Pt(config.Width, config.Height)); err == nil && isMisread(mended) {
			t.Error("the file would still be misread")
		}
	})
}
