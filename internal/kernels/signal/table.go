// Package signal has the kernels of the custom ops that stock LiteRT registers for sound, rotations and debugging,
// and of the Flex ops that compute on floats.
package signal

import (
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// Kernels holds this family's kernels.
var Kernels = kernels.Table{
	"AudioSpectrogram":      custom(1, spectrogram),
	"FlexAudioSpectrogram":  custom(1, spectrogram),
	"Mfcc":                  custom(2, mfcc),
	"FlexMfcc":              custom(2, mfcc),
	"FlexErf":               erf,
	"NumericVerify":         custom(2, numericVerify),
	"aeq.hadamard_rotation": custom(1, hadamardRotation),
}

// options holds 0 for one that an op lacks, as LiteRT reads it.
type options map[string]float64

// custom makes the kernel of an op with so many operands, options and one float32 result.
func custom(operands int, prepare func(*kernels.Node, options) (kernels.Eval, error)) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		if err := n.WantCounts(operands, 1); err != nil {
			return nil, err
		}
		if n.Out[0].DType != ir.Float32 {
			return nil, n.Unsupported()
		}
		numbers, err := flexmap.Options(n.Custom, n.CustomOptions)
		if err != nil {
			return nil, fmt.Errorf("its options: %w", err)
		}
		return prepare(n, numbers)
	}
}

// size reads a whole number.
func (o options) size(name string, least int) (int, error) {
	if !(o[name] >= float64(least) && o[name] <= math.MaxInt32) {
		return 0, fmt.Errorf("the option %s is %v; want %d to %d", name, o[name], least, math.MaxInt32)
	}
	return int(o[name]), nil
}

func wantFloats(t *ir.Tensor, rank int, axes string) error {
	if t.DType != ir.Float32 || len(t.Shape) != rank {
		return fmt.Errorf("the input is %s%v; want float32[%s]", t.DType, t.Shape, axes)
	}
	return nil
}
