package tflite

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/ir"
)

// ReadFile reads the model at path into memory, so the file may change afterwards.
func ReadFile(path string) (*ir.Module, error) { return inputfile.Decode(path, Read) }

// Read decodes and verifies a model. Its constants are parts of data, which must not change afterwards.
func Read(data []byte) (*ir.Module, error) {
	if len(data) < 8 || string(data[4:8]) != identifier {
		return nil, notAModel(data)
	}
	r := reader{source: newSource(data), m: &ir.Module{}}
	if r.model(r.root()); r.err != nil {
		return nil, r.err
	}
	if err := ir.Verify(r.m); err != nil {
		return nil, err
	}
	return r.m, nil
}

// mistaken says what a file is, by how it begins, for those that people give in place of a model.
var mistaken = []struct{ start, is string }{
	{"PK\x03\x04", "a zip archive, as samples (.npz) and Keras and PyTorch models are"},
	{"\x89HDF", "an HDF5 file, as older Keras models are"},
	{"\x93NUMPY", "a NumPy array"},
	{"version https://git-lfs", "a pointer, for which `git lfs pull` fetches the file"},
	{"qir ", "IR text, which `qtool opt` converts"},
}

func notAModel(data []byte) error {
	if len(data) == 0 {
		return errors.New("this is no .tflite model: the file is empty")
	}
	for _, other := range mistaken {
		if bytes.HasPrefix(data, []byte(other.start)) {
			return fmt.Errorf("this is no .tflite model: it is %s", other.is)
		}
	}
	return fmt.Errorf("this is no .tflite model: it begins with %q, and a model has %q at byte 4; "+
		"convert a model of another format to .tflite first", data[:min(len(data), 24)], identifier)
}
