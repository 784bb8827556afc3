package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// ErrFaulty tells of a result that breaks a rule which runtimes do not check.
var ErrFaulty = errors.New("the quantized model would be faulty, so it is not written")

// finish encodes the module, and checks what a runtime would read.
func finish(_ context.Context, b *Build) (err error) {
	if _, b.File, err = b.encode(); err != nil {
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

func (b Build) encode() (*ir.Module, []byte, error) {
	m := b.Quantized.Clone()
	if err := cmp.Or(b.Recipe.Target.Mend(m), b.addSaveRestore(m)); err != nil {
		return nil, nil, err
	}
	file, err := tflite.Encode(m)
	return m, file, err
}

// Estimate gives the cost of the file, for a build that has only to finish.
func (b Build) Estimate() (cost.Estimate, error) {
	m, file, err := b.encode()
	if err != nil {
		return cost.Estimate{}, err
	}
	return b.Recipe.Target.Cost(m, len(file), b.Float), nil
}
