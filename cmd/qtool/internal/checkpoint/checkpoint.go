// Package checkpoint stores the values of a model's resource variables in an .npz file:
// one array of real values for each, under its name.
package checkpoint

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

const (
	// versionKey names the array that holds the version. A file without one, such as a user's, has version 1.
	versionKey = "qtool_checkpoint_version"
	version    = 1
	// maxUnpackedBytes is the most that a .tflite file can hold inline, and so more than any initial state.
	maxUnpackedBytes = 2 << 30
)

// Write stores the state. Equal states give equal bytes.
func Write(w io.Writer, state map[string]ir.Tensor) error {
	if _, taken := state[versionKey]; taken {
		return fmt.Errorf("a variable is named %q, which checkpoints keep for their version; rename it", versionKey)
	}
	archive := npy.NewWriter(w)
	if err := archive.Add(versionKey, ir.NewTensor(nil, []int32{version})); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if err := archive.Add(name, state[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}

// ReadFile returns the state in a file. Its errors name the file.
func ReadFile(path string) (map[string]ir.Tensor, error) { return inputfile.Decode(path, read) }

func read(data []byte) (map[string]ir.Tensor, error) {
	state, err := npy.ReadAll(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), maxUnpackedBytes)
	if err != nil {
		return nil, fmt.Errorf("%w; want a checkpoint, as `qtool run --save-state` writes", err)
	}
	if stored, has := state[versionKey]; has && !slices.Equal(stored.Ints(), []int{version}) {
		return nil, fmt.Errorf("the checkpoint has version %.40s, and this qtool reads version %d; upgrade qtool", fmt.Sprint(stored.Ints()), version)
	}
	delete(state, versionKey)
	for name, t := range state {
		if t.DType == ir.Float64 { // It is what NumPy makes unless told otherwise.
			state[name] = ir.NewTensor(t.Shape, t.Floats())
		}
	}
	return state, nil
}
