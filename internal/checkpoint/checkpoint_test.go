package checkpoint

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

const sampleFile = "testdata/version1.npz"

func TestVersion1StillOpens(t *testing.T) {
	var file bytes.Buffer
	err := Write(&file, map[string]ir.Tensor{"lstm/h": ir.NewTensor(ir.Shape{1, 2}, []float32{0.5, -3}), "frame": ir.NewTensor(nil, []int32{7})})
	if err != nil {
		t.Fatal(err)
	}
	golden.File(t, sampleFile, file.String())
	state, err := ReadFile(sampleFile)
	h, frame := state["lstm/h"], state["frame"]
	if err != nil || len(state) != 2 || !slices.Equal(h.Shape, ir.Shape{1, 2}) || !slices.Equal(h.Floats(), []float32{0.5, -3}) ||
		frame.DType != ir.Int32 || len(frame.Shape) != 0 || frame.Ints()[0] != 7 {
		t.Errorf("read %v (%v)", state, err)
	}
}

func archive(t *testing.T, name string, array ir.Tensor) []byte {
	var file bytes.Buffer
	w := npy.NewWriter(&file)
	if w.Add(name, array) != nil || w.Close() != nil {
		t.Fatal("cannot write the archive")
	}
	return file.Bytes()
}

func TestAUsersArchiveOpens(t *testing.T) {
	state, err := read(archive(t, "h", ir.NewTensor(ir.Shape{1}, []float64{2})))
	if h := state["h"]; err != nil || h.DType != ir.Float32 || h.Floats()[0] != 2 {
		t.Errorf("read %v (%v)", state, err)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for want, file := range map[string][]byte{
		"has version [2]":   archive(t, versionKey, ir.NewTensor(nil, []int32{2})),
		"want a checkpoint": []byte("h = 1"),
	} {
		if _, err := read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// FuzzRead wants the contents of whatever opens to fit their types.
func FuzzRead(f *testing.F) {
	seed, err := os.ReadFile(sampleFile)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, file []byte) {
		state, _ := read(file)
		for name, array := range state {
			if array.DType != ir.String && len(array.Data) != array.Bytes() {
				t.Errorf("%q is %s%v in %d bytes", name, array.DType, array.Shape, len(array.Data))
			}
		}
	})
}
