package checkpoint

import (
	"archive/zip"
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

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

// FuzzRead tries its input as a file and, since checksums stop most changes to one, as an array in a sound archive.
func FuzzRead(f *testing.F) {
	seed, err := os.ReadFile(sampleFile)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add([]byte("\x93NUMPY\x01\x00\x3a\x00{'descr': '<f8', 'fortran_order': False, 'shape': (1, 1)}\n12345678"))
	f.Fuzz(func(t *testing.T, data []byte) {
		survives(t, data)
		for _, name := range []string{"h", versionKey} {
			var file bytes.Buffer
			w := zip.NewWriter(&file)
			member, _ := w.CreateHeader(&zip.FileHeader{Name: name + ".npy"})
			if _, err := member.Write(data); err != nil || w.Close() != nil {
				t.Fatal("cannot write the archive")
			}
			survives(t, file.Bytes())
		}
	})
}

// survives wants a state that opens to come back the same from a file of ours.
func survives(t *testing.T, data []byte) {
	state, err := read(data)
	if err != nil {
		return
	}
	var file bytes.Buffer
	if err := Write(&file, state); err != nil {
		t.Fatal(err)
	}
	again, err := read(file.Bytes())
	if diff := cmp.Diff(state, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
