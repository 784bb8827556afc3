package language

import (
	"context"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// StepByStep gives the logits of a text as decoding does, with caches of their whole size.
func StepByStep(ctx context.Context, m *ir.Module, tokens []int) (logits []float32, err error) {
	s, err := isolate(m)
	if err == nil {
		_, err = s.run(ctx, tokens, 0, runtime.Options{}, func(v *ir.Value, t ir.Tensor) {
			if v == s.Outputs[s.logits] {
				logits = append(logits, t.Floats()...)
			}
		})
	}
	return logits, err
}
