package target

import (
	"cmp"
	"context"
	"slices"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

func placeOf(op *ir.Op) cost.Op {
	if len(op.Outputs) == 0 {
		return cost.Op{Kind: kind(op)}
	}
	return cost.Op{Kind: kind(op), Name: op.Outputs[0].Name}
}

// device is the hardware that a target's costs are estimated for.
type device struct {
	name, accelerator, timeUnit string
	// schedule has a slot for each op of a function. That of a call leaves out the function that is called.
	schedule func(t *Target, f *ir.Func) []slot
	// arena gives the working memory, and the op during which most of it is in use, if there is any op.
	arena func(t *Target, m *ir.Module) (bytes int, peak *ir.Op)
}

// slot is where an op runs, and for how long.
type slot struct {
	time float64
	// off says that the device has an accelerator, which does not take the op.
	off bool
}

// Cost estimates what a model takes whose file has the given size. If float is nil, the time in float is that of the same graph.
func (t *Target) Cost(m *ir.Module, fileBytes int, float *ir.Module) cost.Estimate {
	d := t.device
	if m = t.asSized(m); float != nil {
		float = t.asSized(float)
	}
	c := t.work(m)
	c.Target, c.Device, c.Accelerator, c.TimeUnit, c.FlashBytes = t.Name, d.name, d.accelerator, d.timeUnit, fileBytes
	if graph.AsDecoder(m) != nil && !t.Embedded {
		c.Device = "one token on " + c.Device
	}
	if float == nil {
		float = inFloat(m)
	}
	c.FloatTime = t.work(float).Time
	var peak *ir.Op
	if c.ArenaBytes, peak = d.arena(t, m); peak != nil {
		c.Peak = new(placeOf(peak))
	}
	return c
}

// asSized gives values the shapes that LiteRT finds for the inputs' default sizes, since files may declare a mere 1 for
// each side of an image. A model that does not run stays as it is.
func (t *Target) asSized(m *ir.Module) *ir.Module {
	open := func(v *ir.Value) bool { return len(v.Dynamic) > 1 && slices.Contains(v.Dynamic[1:], -1) }
	if t.Embedded || len(m.Funcs) > 1 || !slices.ContainsFunc(m.Values(), open) {
		return m
	}
	m = m.Clone()
	shapes, _ := rewrite.ObserveShapes(context.Background(), m, runtime.Options{})
	for _, v := range m.Values() {
		if seen := shapes[v.ID]; len(seen) == 1 {
			v.Shape = seen[0]
		}
	}
	return m
}

// work adds up the ops of each signature that the target runs, and of the functions that these call.
func (t *Target) work(m *ir.Module) (c cost.Estimate) {
	roots := m.Funcs[:1]
	if d := graph.AsDecoder(m); d != nil && !t.Embedded { // Users wait for the tokens of the answer.
		roots = []*ir.Func{d.Step.Func}
	} else if !t.Embedded {
		roots = nil
		for _, entry := range m.Entries() {
			roots = append(roots, entry.Func)
		}
	}
	type total struct{ time, multiplyAdds float64 }
	totals := map[*ir.Func]total{}
	var add func(funcs []*ir.Func) total
	add = func(funcs []*ir.Func) (sum total) {
		for _, f := range funcs {
			own, known := totals[f]
			if totals[f] = own; !known {
				slots := t.device.schedule(t, f)
				for i, op := range f.Ops {
					called := add(op.Calls)
					own = total{own.time + slots[i].time + called.time, own.multiplyAdds + float64(graph.MultiplyAdds(op)) + called.multiplyAdds}
					if slots[i].off {
						c.Off = append(c.Off, placeOf(op))
					}
				}
				if totals[f] = own; t.device.accelerator != "" {
					c.Partitions += partitions(f, slots)
				}
			}
			sum = total{sum.time + own.time, sum.multiplyAdds + own.multiplyAdds}
		}
		return sum
	}
	sum := add(roots)
	c.Time, c.MultiplyAdds = sum.time, int(min(sum.multiplyAdds, 0x1p62))
	return c
}

// partitions counts the accelerator's turns.
func partitions(f *ir.Func, slots []slot) int {
	accelerated := map[int]bool{}
	for i, turn := range turnsOf(f, slots) {
		if !slots[i].off {
			accelerated[turn] = true
		}
	}
	return len(accelerated)
}

// turnsOf gives each op its turn, when the accelerator and the CPU each run all that they can before they hand over.
// Ops that touch a resource or call a function keep their order.
func turnsOf(f *ir.Func, slots []slot) []int {
	turns, turnOf, ordered := make([]int, len(f.Ops)), map[*ir.Value]int{}, 0
	isResource := func(v *ir.Value) bool { return v != nil && v.DType == ir.Resource }
	for i, op := range f.Ops {
		keepsOrder := len(op.Calls) > 0 || slices.ContainsFunc(op.Inputs, isResource) || slices.ContainsFunc(op.Outputs, isResource)
		if keepsOrder {
			turns[i] = ordered
		}
		for _, v := range op.Inputs {
			turns[i] = max(turns[i], turnOf[v])
		}
		if turns[i]%2 == 0 != (slots[i].off == slots[0].off) {
			turns[i]++
		}
		for _, v := range op.Outputs {
			turnOf[v] = turns[i]
		}
		if keepsOrder {
			ordered = turns[i]
		}
	}
	return turns
}

// inFloat returns the same graph with float32 in place of each narrower real type. It has no numbers, and cannot run.
func inFloat(m *ir.Module) *ir.Module {
	m = m.Clone()
	for _, f := range m.Funcs {
		sources := map[*ir.Value]*ir.Value{}
		f.Ops = slices.DeleteFunc(f.Ops, func(op *ir.Op) bool {
			converts := op.Kind == "QUANTIZE" || op.Kind == "DEQUANTIZE"
			if converts {
				sources[op.Outputs[0]] = cmp.Or(sources[op.Inputs[0]], op.Inputs[0])
			}
			return converts
		})
		graph.Replace(f, sources)
	}
	for _, v := range m.Values() {
		if v.Quant != nil || v.DType == ir.Float16 {
			if v.DType, v.Quant = ir.Float32, nil; v.Const() {
				v.Data = []byte{}
			}
		}
	}
	return m
}

// elements counts those of a value, which may be absent.
func elements(v *ir.Value) float64 {
	if v == nil {
		return 0
	}
	return float64(v.Shape.Elements())
}
