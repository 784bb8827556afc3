package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// ErrFaulty tells of a result that breaks a rule which runtimes do not check.
var ErrFaulty = errors.New("the quantized model would be faulty, so it is not written")

// finish encodes the module, and checks what a runtime would read.
func finish(_ context.Context, b *Build) error {
	m, err := b.mended()
	if err != nil {
		return err
	}
	if b.File, _, err = inputfile.Spill(graph.ConstantBytes(m), func(w io.Writer) error { return tflite.Write(w, m) }); err != nil {
		return err
	}
	if b.Written, err = tflite.Read(b.File); err == nil {
		err = errors.Join(ir.CheckQuantization(b.Written)...)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFaulty, err)
	}
	return nil
}

func (b Build) mended() (*ir.Module, error) {
	m := b.Quantized.Clone()
	return m, cmp.Or(b.Recipe.Target.Mend(m), b.addSaveRestore(m))
}

// Estimate gives the cost of the file, for a build that has been lowered.
func (b Build) Estimate() (cost.Estimate, error) {
	m, err := b.mended()
	if err != nil {
		return cost.Estimate{}, err
	}
	size, err := inputfile.Size(func(w io.Writer) error { return tflite.Write(w, m) })
	return b.Recipe.Target.Cost(m, size, b.Float), err
}
