package drive

import (
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

// WorkerBytes estimates the memory that one thread takes to run the model of a set, with the samples that it holds.
func WorkerBytes(set *dataset.Set) int {
	const scratchBytes = 4 << 20
	f := set.Signature.Func
	bytes := liveBytes(f, map[*ir.Func]bool{})
	for _, v := range slices.Concat(f.Inputs, f.Outputs) {
		bytes += leastBacklog * float64(v.Bytes())
	}
	return scratchBytes + int(min(bytes*growth(set), 1<<50))
}

// growth is how many times larger the first sample is than the model declares, as it is where sizes are left open.
func growth(set *dataset.Set) float64 {
	sig, most := set.Signature, 1.0
	var first dataset.Sample
	if slices.ContainsFunc(sig.Func.Inputs, func(v *ir.Value) bool { return v.Dynamic != nil }) && set.Read(0, &first) == nil {
		for i, t := range first.Inputs {
			most = max(most, float64(t.Shape.Elements())/float64(max(sig.Func.Inputs[sig.Inputs[i].Index].Shape.Elements(), 1)))
		}
	}
	return most
}

// liveBytes is the most that a function's results take at once, plus that of each function that it calls.
func liveBytes(f *ir.Func, counted map[*ir.Func]bool) (most float64) {
	counted[f] = true
	live, bytes, called := map[*ir.Value]bool{}, 0.0, 0.0
	hold := func(values []*ir.Value) {
		for _, v := range values {
			if v != nil && !v.Const() && !live[v] {
				live[v], bytes = true, bytes+float64(v.Bytes())
			}
		}
	}
	hold(f.Outputs)
	for _, op := range slices.Backward(f.Ops) {
		hold(slices.Concat(op.Inputs, op.Outputs))
		most = max(most, bytes)
		for _, v := range op.Outputs {
			bytes -= float64(v.Bytes())
		}
		for _, callee := range op.Calls {
			if !counted[callee] {
				called += liveBytes(callee, counted)
			}
		}
	}
	return most + called
}
