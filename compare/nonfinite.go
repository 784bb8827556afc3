package compare

import (
	"context"
	"fmt"
	"sync"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// nonFinite collects the values of a model that held NaN or infinity. Such a value may leave no trace in the outputs
// here and ruin them elsewhere, since runtimes disagree on the integer that it becomes.
type nonFinite struct{ values sync.Map }

func (n *nonFinite) watch(in *runtime.Instance) {
	in.Observe(func(v *ir.Value, t ir.Tensor) {
		if t.DType != ir.Float32 {
			return
		}
		if _, _, count := vec.FiniteRange(t.Floats()); count > 0 {
			n.values.Store(v, true)
		}
	})
}

func (n *nonFinite) list() (values []*ir.Value) {
	for v := range n.values.Range {
		values = append(values, v.(*ir.Value))
	}
	return values
}

// unlike names those of the values that are finite in the float model, in the order in which they are made.
// If that model has infinities of its own, such as a mask, only a value that both models name can be held against it.
func (n *nonFinite) unlike(ctx context.Context, set *dataset.Set, float, quantized *runtime.Program) (names []string, err error) {
	if len(n.list()) == 0 {
		return nil, nil
	}
	var own nonFinite
	err = drive.Run(ctx, set, []*runtime.Program{float}, drive.Job{Stage: "comparing", Start: func(in []*runtime.Instance) func(drive.Result) error {
		own.watch(in[0])
		return nil
	}})
	finite, excused := map[string]bool{}, own.list()
	for _, v := range float.Module().Values() {
		finite[v.Name] = true
	}
	for _, v := range excused {
		finite[v.Name] = false
	}
	for _, v := range quantized.Module().Values() {
		if _, met := n.values.Load(v); met && (len(excused) == 0 || finite[v.Name]) {
			names = append(names, v.Name)
		}
	}
	return names, err
}

func (r *Report) nonFiniteText() string {
	return fmt.Sprintf("the quantized model makes NaN or infinity in %q, where the float model does not, "+
		"and runtimes disagree on what follows", display.Label(r.NonFinite[0], nameWidth))
}
