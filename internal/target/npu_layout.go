package target

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// layout says where the ops of a function run, and how their values are stored.
type layout struct {
	*npu
	graph.Links
	off map[*ir.Op]bool
	// A plain value lies in the order of its shape, and any other in bricks of 16 channels. A fused one is never stored.
	plain, fused, far map[*ir.Value]bool
}

func (n *npu) layOut(t *Target, f *ir.Func) layout {
	l := layout{n, graph.Link(f), map[*ir.Op]bool{}, map[*ir.Value]bool{}, map[*ir.Value]bool{}, map[*ir.Value]bool{}}
	shared := slices.Concat(f.Inputs, f.Outputs)
	for _, op := range f.Ops {
		broken, _ := t.judge(op)
		switch {
		case broken != nil || op.Custom != "":
			l.off[op], shared = true, append(append(shared, op.Inputs...), op.Outputs...)
		case reshapes(op) && !sameRows(op.Inputs[0], op.Outputs[0]), op.Kind == "GATHER", op.Kind == "TRANSPOSE" && !n.second, flattened(op):
			for _, v := range slices.Concat(op.Inputs, op.Outputs) {
				l.plain[v] = true
			}
		case activatesApart(op):
			l.plain[op.Outputs[0]] = true
		}
	}
	for _, v := range shared {
		l.plain[v], l.far[v] = true, n.cache > 0
	}
	l.fuse(f)
	if n.cache > 0 {
		l.spill(f)
	}
	return l
}

func reshapes(op *ir.Op) bool { return ops.Named(op.Kind).Has(ops.Reshapes) }

// shallow reports whether an op's output would leave most of each brick empty.
func shallow(op *ir.Op) bool {
	return len(op.Outputs) > 0 && volumeOf(op.Outputs[0]).c < brick/2 && volumeOf(op.Outputs[0]).size() > brick
}

// flattened reports whether Vela runs an elementwise op on another shape, which fills the bricks.
func flattened(op *ir.Op) bool {
	return stages[op.Kind] != 0 && shallow(op) && !slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return broadcast(v, op) })
}

// activatesApart reports whether an op's activation is flattened, and so needs a pass of its own.
func activatesApart(op *ir.Op) bool {
	return stages[op.Kind] == 0 && shallow(op) && graph.Activation(op) != ""
}

func broadcast(v *ir.Value, op *ir.Op) bool {
	size := volumeOf(v).size()
	return size > 1 && size < volumeOf(op.Outputs[0]).size()
}

func sameRows(a, b *ir.Value) bool {
	x, y := volumeOf(a), volumeOf(b)
	return x.w == y.w && x.c == y.c
}

// fuse finds the values that go straight from one op to the next: to an activation or, in a chain, to any elementwise op.
func (l layout) fuse(f *ir.Func) {
	length := map[*ir.Op]int{}
	for i, op := range f.Ops {
		stage := stages[op.Kind]
		if l.off[op] || stage == 0 || pooled(op) {
			continue
		}
		for _, v := range op.Inputs {
			from := l.Producer[v]
			if from == nil || l.off[from] || l.OnlyUser(v) == nil || !l.carries(from) || flattened(op) != flattened(from) ||
				!slices.Equal(v.Shape, op.Outputs[0].Shape) {
				continue
			}
			if (stage == lookingUp || stage == clamping) && stages[from.Kind] != lookingUp && graph.Activation(from) == "" {
				l.fused[v], length[op] = true, length[from]
			} else if i > 0 && from == f.Ops[i-1] && length[from]+1 < l.chain {
				l.fused[v], length[op] = true, length[from]+1
			}
		}
	}
}

// carries reports whether an op is one pass, which can go on with another op.
func (l layout) carries(op *ir.Op) bool {
	return striped(op) || op.Kind == "FULLY_CONNECTED" || op.Kind == "BATCH_MATMUL" && l.second
}

// striped reports whether an op can run on a few rows at a time.
func striped(op *ir.Op) bool {
	return stages[op.Kind] != 0 || slices.Contains([]string{"AVERAGE_POOL_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D"}, op.Kind)
}

// streams reports whether the output of an op can go to the next op a few rows at a time.
func (l layout) streams(f *ir.Func, i int) bool {
	op := f.Ops[i]
	if i+1 == len(f.Ops) || l.off[op] || !striped(op) {
		return false
	}
	v, next := op.Outputs[0], f.Ops[i+1]
	if batch, h, _, _ := nhwc(v); batch > 1 || h <= 1 || l.plain[v] || l.OnlyUser(v) != next || l.off[next] || !striped(next) {
		return false
	}
	// A pass that merges two tensors can only begin a cascade, and not even that if it is a chain.
	y := next.Outputs[0]
	chained := merges(op) && slices.ContainsFunc(op.Inputs, func(x *ir.Value) bool { return l.fused[x] })
	return !chained && volumeOf(y).h > 1 && (l.fused[v] || !merges(next) && (!l.fused[y] || !merges(l.OnlyUser(y))))
}

// merges reports whether an elementwise op has two computed operands of full size.
func merges(op *ir.Op) bool {
	return stages[op.Kind] != 0 && len(op.Inputs) > 1 && !slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return v.Const() || broadcast(v, op) })
}

// spill puts in far memory the values for which the cache has no room when they are made.
func (l layout) spill(f *ir.Func) {
	used, held, left := 0, map[*ir.Value]int{}, map[*ir.Value]int{}
	for i, op := range f.Ops {
		for _, v := range op.Outputs {
			switch left[v] = len(l.Uses[v]); {
			case l.far[v] || l.fused[v]:
			case reshapes(op):
				l.far[v], held[v], held[op.Inputs[0]] = l.far[op.Inputs[0]], held[op.Inputs[0]], 0
			case used+l.stored(v) <= l.cache:
				held[v], used = l.stored(v), used+l.stored(v)
			default:
				l.far[v] = !l.streams(f, i)
			}
		}
		for _, v := range op.Inputs {
			if left[v]--; left[v] == 0 {
				used -= held[v]
			}
		}
	}
}

// stored is the size of a value in the NPU's memory.
func (l layout) stored(v *ir.Value) int {
	if c := graph.Channels(v); !l.plain[v] && c > 0 {
		return v.Bytes() / c * int(roundUp(float64(c), brick))
	}
	return aligned(v.Bytes())
}
