//go:build manual

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/tflite"
)

const exampleSamples = 40

const exampleDetector = `func main(image: float32[1,4]) {
  features: float32[1,4] = TANH(image)
  boxes: float32[1,4] = ADD(features, features)
  scores: float32[1,4] = LOGISTIC(features)
  return boxes, scores
}`

// exampleFolder makes the files that the manual speaks of. model.tflite takes the arrays, photos and tables,
// and audio.tflite the clips.
func exampleFolder(t *testing.T) string {
	folder := t.TempDir()
	check(t, os.CopyFS(filepath.Join(folder, "testdata"), os.DirFS("../../testdata")))
	check(t, writeLanguageFiles(folder))
	files := map[string][]byte{
		"detector.qir": []byte(exampleDetector), "classes.txt": []byte("low\nhigh\n"), "photos/labels.csv": []byte("file,label,split\n"),
	}
	for _, split := range []string{"train", "test"} {
		addPhotos(t, files, split)
		files["clips/"+split+"/low/1.wav"], files["clips/"+split+"/high/1.wav"] = tone(t, 1.0/8), tone(t, 5.0/16)
	}
	for name, contents := range files {
		path := filepath.Join(folder, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, contents, 0o644))
	}
	shell(t, folder, `set -e
		cp testdata/fashion/model.tflite testdata/fashion/*.npz .
		cp calibration.npz samples.npz
		qtool quantize model.tflite --data calibration.npz --effort fast -o model_int8.tflite
		qtool opt testdata/stream/model.qir -o audio.tflite
		qtool opt detector.qir -o detector.tflite`)
	return folder
}

// addPhotos adds some of the example's images as files in class folders, as rows of a manifest, and as a table.
func addPhotos(t *testing.T, files map[string][]byte, split string) {
	model, err := tflite.ReadFile("../../testdata/fashion/model.tflite")
	check(t, err)
	source := "../../testdata/fashion/" + strings.Replace(split, "train", "calibration", 1) + ".npz"
	data, err := dataset.Open(model, []string{source}, dataset.Options{Limit: exampleSamples})
	check(t, err)
	defer data.Close()
	for i := range exampleSamples {
		var sample dataset.Sample
		check(t, data[0].Read(i, &sample))
		photo, row := image.NewGray(image.Rect(0, 0, 28, 28)), fmt.Sprint(sample.Label)
		for j, x := range sample.Inputs[0].Floats() {
			photo.Pix[j], row = uint8(x*255+0.5), fmt.Sprint(row, ",", x)
		}
		var encoded bytes.Buffer
		check(t, png.Encode(&encoded, photo))
		name := fmt.Sprintf("%s/%d/%d.png", split, sample.Label, i)
		files["photos/"+name] = encoded.Bytes()
		files["photos/labels.csv"] = fmt.Appendf(files["photos/labels.csv"], "%s,%d,%s\n", name, sample.Label, split)
		files[split+".csv"] = fmt.Appendln(files[split+".csv"], row)
	}
}

// tone is a WAV file of a sine that grows louder.
func tone(t *testing.T, cyclesPerSample float64) (file []byte) {
	wave := make([]int16, 8*exampleSamples)
	for i := range wave {
		wave[i] = int16(100 * float64(i) * math.Sin(2*math.Pi*cyclesPerSample*float64(i)))
	}
	size := uint32(binary.Size(wave))
	for _, part := range []any{
		[]byte("RIFF"), size + 36, []byte("WAVEfmt "), uint32(16),
		[]uint16{1, 1}, []uint32{16000, 32000}, []uint16{2, 16}, // one channel of 16-bit integers at 16 kHz
		[]byte("data"), size, wave,
	} {
		var err error
		file, err = binary.Append(file, binary.LittleEndian, part)
		check(t, err)
	}
	return file
}
