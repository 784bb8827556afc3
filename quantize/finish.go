package quantize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// finish encodes the final module, checks what a runtime would read, and fills in the result.
func (j *job) finish(final *built, winner candidate) error {
	j.describe(final)
	j.warnOfIdleOptions(final)
	if err := j.refuseFloat(); err != nil {
		return err
	}
	if err := j.Recipe.target().Mend(final.quantized); err != nil {
		return err
	}
	if err := j.addSaveRestore(final.quantized); err != nil {
		return err
	}
	model, err := tflite.Encode(final.quantized)
	if err != nil {
		return err
	}
	written, err := tflite.Read(model)
	if err == nil {
		err = errors.Join(ir.CheckQuantization(written)...)
	}
	if err != nil {
		return fmt.Errorf("the quantized model would be faulty, so it is not written; --keep-float avoids an op: %w", err)
	}
	j.result.Model, j.result.Bytes, j.result.Ports = model, len(model), ports(written)
	j.checkAgainstTarget(written)
	j.checkAgainstMediaPipe(written)
	return j.score(written, final, winner)
}

func (j *job) refuseFloat() error {
	floats := slices.DeleteFunc(slices.Clone(j.result.Exceptions), func(e Exception) bool { return e.Precision != ir.Float32 })
	if !j.Recipe.FullInteger || len(floats) == 0 {
		return nil
	}
	return fmt.Errorf("--full-integer cannot be met, as these ops would stay float; change the model, or drop the flag:\n%s",
		strings.TrimRight(tableOfOps(floats), "\n"))
}
