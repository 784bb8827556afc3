package target

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// mends holds, by kind, the ways to spell a quantized op with others that give the same integers.
// Each leaves alone an op that it does not suit.
var mends = map[string]func(speller){
	"BATCH_MATMUL":    func(s speller) { s.mergeAxes(2) },
	"CONV_2D":         speller.convolution,
	"FULLY_CONNECTED": speller.dense,
	"GATHER_ND":       speller.gatherInOrder,
	"MAXIMUM":         func(s speller) { s.mergeAxes(0) },
	"MINIMUM":         func(s speller) { s.mergeAxes(0) },
	"PAD":             speller.padByAxis,
	"PADV2":           speller.padByAxis,
	"SELECT_V2":       speller.selectIntegers,
	"TILE":            speller.tile,
	"TRANSPOSE":       speller.transposeByRuns,
	"TRANSPOSE_CONV":  speller.transposedConvolution,
}

// Mend rewrites, in place, the ops of a quantized module that the target would refuse for their shapes or options,
// or that a GPU would leave to the CPU.
// It comes last, when types are known, and so costs no accuracy and needs no statistics.
func (t *Target) Mend(m *ir.Module) error {
	if t.respellings == nil && !t.Embedded {
		return nil
	}
	seen := map[*ir.Op]*ir.Op{}
	for _, f := range m.Funcs {
		for i, standIn := range t.asLoaded(f) {
			seen[f.Ops[i]] = standIn
		}
	}
	open := func(v *ir.Value) bool { return v != nil && (v.Dynamic != nil || v.Unranked || v.Shape.Elements() == 0) }
	mend := func(e *graph.Editor, op *ir.Op) {
		spell, own := t.respellings[op.Kind]
		if !own && t.Embedded {
			spell = mends[op.Kind]
		}
		if spell == nil || slices.ContainsFunc(slices.Concat(op.Inputs, op.Outputs), open) {
			return
		}
		if broken, refused := t.judge(cmp.Or(seen[op], op)); refused || own && (broken != nil || t == litert) {
			spell(speller{e, op, data(op), op.Outputs[0]})
		}
	}
	return rewrite.Run(m, []rewrite.Pass{{Name: "mend-for-target", Run: rewrite.Rules(mend)}}, nil)
}

// gatherInOrder serves a GATHER_ND that takes each element once and in order, as PyTorch's exporter has for a mask.
func (s speller) gatherInOrder() {
	indices, rank := graph.ConstantInts(s.op.Inputs[1]), len(s.x.Shape)
	if rank == 0 || graph.Channels(s.op.Inputs[1]) != rank || len(indices) != rank*s.x.Shape.Elements() {
		return
	}
	for i, index := range indices {
		if axis := i % rank; index != i/rank/s.x.Shape[axis+1:].Elements()%s.x.Shape[axis] {
			return
		}
	}
	s.finishAsView(s.x)
}

// selectIntegers serves the int32 form that micro lacks, with which Keras wraps negative ids: else + condition·(then − else).
func (s speller) selectIntegers() {
	condition, then, otherwise := s.op.Inputs[0], s.op.Inputs[1], s.op.Inputs[2]
	if s.y.DType != ir.Int32 {
		return
	}
	var gap *ir.Value
	if sum := s.Source(then, "ADD"); sum != nil && slices.Contains(sum.Inputs, otherwise) {
		gap = sum.Inputs[1-slices.Index(sum.Inputs, otherwise)]
	} else {
		gap = s.Add(s.shaped(s.y, "gap", jointShape(then.Shape, otherwise.Shape)...), "SUB", nil, then, otherwise)
	}
	chosen := s.Add(s.shaped(s.y, "chosen", condition.Shape...), "CAST", nil, condition)
	s.finish("ADD", otherwise, s.Add(s.shaped(s.y, "shift", jointShape(chosen.Shape, gap.Shape)...), "MUL", nil, chosen, gap))
}

// meanOfImage takes the mean over neighbouring axes, such as those of a clip, in four dimensions.
func (s speller) meanOfImage() {
	reduced := slices.Compact(slices.Sorted(slices.Values(axes(s.op))))
	if len(s.x.Shape) <= 4 || len(reduced) == 0 || reduced[len(reduced)-1]-reduced[0] != len(reduced)-1 {
		return
	}
	first, last := reduced[0], reduced[len(reduced)-1]
	before, rows, after := s.x.Shape[:first].Elements(), s.x.Shape[first:last].Elements(), s.x.Shape[last+1:].Elements()
	image, over := []int{1, rows, s.x.Shape[last], after}, []int{1, 2}
	if before > 1 {
		image, over = []int{1, before, rows * s.x.Shape[last], after}, []int{2}
	}
	s.finishAsView(s.Add(s.shaped(s.y, "means", 1, before, 1, after), "MEAN", ir.Options{"keep_dims": true},
		s.view(s.x, "image", image...), graph.Indices(s.y, "axes", over...)))
}

// jointShape is that of the result of an elementwise op.
func jointShape(a, b ir.Shape) ir.Shape {
	if len(a) < len(b) {
		a, b = b, a
	}
	a = slices.Clone(a)
	for i, size := range b {
		a[len(a)-len(b)+i] = max(a[len(a)-len(b)+i], size)
	}
	return a
}

// shaped returns a new value that is stored like v.
func (s speller) shaped(v *ir.Value, name string, shape ...int) *ir.Value {
	return graph.Reshaped(graph.Like(v, s.y, name), func(ir.Shape) ir.Shape { return slices.Clone(shape) })
}

// view returns the elements of v in another shape.
func (s speller) view(v *ir.Value, name string, shape ...int) *ir.Value {
	viewed := s.shaped(v, name, shape...)
	if viewed.Data = v.Data; v.Const() {
		return viewed
	}
	return s.Add(viewed, "RESHAPE", nil, v, graph.Indices(viewed, "shape", shape...))
}

func (s speller) finishAsView(v *ir.Value) { s.finish("RESHAPE", s.viewOperands(v)...) }

// viewOperands are those of the RESHAPE that turns v into y. LiteRT would take an empty shape for a computed one.
func (s speller) viewOperands(v *ir.Value) []*ir.Value {
	if len(s.y.Shape) == 0 {
		return []*ir.Value{v}
	}
	return []*ir.Value{v, graph.Indices(s.y, "shape", s.y.Shape...)}
}

func (s speller) options(changes ir.Options) ir.Options {
	options := ir.Options{}
	maps.Copy(options, s.op.Options)
	maps.Copy(options, changes)
	return options
}

// dense works on a matrix of rows. With int16 activations, a 1×1 convolution keeps the scale of each channel.
func (s speller) dense() {
	w, b := weights(s.op), bias(s.op)
	units, depth := w.Shape[0], graph.Channels(w)
	rows := s.y.Shape.Elements() / units
	if s.x.DType != ir.Int16 || !perChannel(w) {
		options := s.options(ir.Options{"keep_num_dims": false})
		s.finishAsView(s.Add(s.shaped(s.y, "rows", rows, units), s.op.Kind, options, s.op.Inputs...))
		return
	}
	if b == nil {
		b = graph.Constant(s.y, "bias", ir.Shape{units}, make([]int64, units)...)
		b.Quant = &ir.Quant{ZeroPoints: w.Quant.ZeroPoints}
		b.Quant.Scales = lists.Map(w.Quant.Scales, func(scale float32) float32 { return scale * s.x.Scale() })
	}
	options := graph.Activated(ir.Options{"padding": "VALID", "stride_w": 1, "stride_h": 1}, graph.Activation(s.op))
	x, filter := s.view(s.x, "column", 1, rows, 1, depth), s.view(w, "filter", units, 1, 1, depth)
	s.finishAsView(s.Add(s.shaped(s.y, "rows", 1, rows, 1, units), "CONV_2D", options, x, filter, b))
}

func (s speller) convolution() {
	if groups(s.op) > 1 && weights(s.op).DType == ir.Int8 && weights(s.op).Const() && bias(s.op).Const() {
		s.splitGroups()
	} else if !rowFits(s.op) {
		s.rowAsColumn()
	}
}

func (s speller) splitGroups() {
	count := groups(s.op)
	share := func(v *ir.Value, name string, i int) *ir.Value {
		part := s.shaped(v, name, slices.Concat([]int{v.Shape[0] / count}, v.Shape[1:])...)
		part.Data = nth(v.Data, i, count)
		if perChannel(v) {
			part.Quant = &ir.Quant{Scales: nth(v.Quant.Scales, i, count), ZeroPoints: nth(v.Quant.ZeroPoints, i, count)}
		}
		return part
	}
	narrowed := func(v *ir.Value, name string) *ir.Value {
		n, h, w, c := nhwc(v)
		return s.shaped(v, name, n, h, w, c/count)
	}
	var parts []*ir.Value
	for i := range count {
		name := "group_" + strconv.Itoa(i)
		x := narrowed(s.x, name+"/input")
		s.Add(x, "SLICE", nil, s.x, graph.Indices(x, "begin", 0, 0, 0, i*x.Shape[3]), graph.Indices(x, "size", x.Shape...))
		parts = append(parts, s.Add(narrowed(s.y, name), s.op.Kind, s.op.Options,
			x, share(weights(s.op), name+"/filter", i), share(bias(s.op), name+"/bias", i)))
	}
	s.Become(s.op, "CONCATENATION", ir.Options{"axis": 3}, s.shorten("groups", 3, parts)...)
}

// nth returns part i of a list that is cut into count equal parts.
func nth[T any](list []T, i, count int) []T { return list[i*len(list)/count : (i+1)*len(list)/count] }

func (s speller) rowAsColumn() {
	upright := func(v *ir.Value) []int { n, h, w, c := nhwc(v); return []int{n, w, h, c} }
	options := s.options(ir.Options{"stride_h": s.op.Int("stride_w"), "stride_w": 1, "dilation_h_factor": 1})
	x, filter := s.view(s.x, "column", upright(s.x)...), s.view(weights(s.op), "filter", upright(weights(s.op))...)
	s.finishAsView(s.Add(s.shaped(s.y, "upright", upright(s.y)...), s.op.Kind, options, x, filter, bias(s.op)))
}

// transposedConvolution applies a fused activation with ops of its own.
func (s speller) transposedConvolution() {
	bounds := clampBounds(s.op)
	if len(bounds) > 0 {
		s.op.Options = graph.Activated(s.op.Options, "")
	}
	if s.growThenCut(); len(bounds) == 0 {
		return
	}
	y := s.Add(graph.Like(s.y, s.y, "linear"), s.op.Kind, s.op.Options, s.op.Inputs...)
	for i, b := range bounds {
		at := s.shaped(s.y, strings.ToLower(b.kind))
		if at.Tensor = ir.Quantize(at.Type, []float32{b.at}); i == len(bounds)-1 {
			s.finish(b.kind, y, at)
		} else {
			y = s.step("raised", b.kind, "", y, at)
		}
	}
}

// growThenCut has a transposed convolution make all that its windows cover, and cuts the padding off afterwards.
func (s speller) growThenCut() {
	h, w := extents(s.op)
	if forInt8(ringFits)(s.op) || h.first+h.size > h.covered || w.first+w.size > w.covered {
		return
	}
	n, _, _, c := nhwc(s.y)
	whole := s.shaped(s.y, "uncut", n, h.covered, w.covered, c)
	inputs := slices.Concat([]*ir.Value{graph.Indices(whole, "shape", whole.Shape...)}, s.op.Inputs[1:])
	s.Add(whole, s.op.Kind, s.options(ir.Options{"padding": "VALID"}), inputs...)
	s.finish("SLICE", whole, graph.Indices(s.y, "begin", 0, h.first, w.first, 0), graph.Indices(s.y, "size", s.y.Shape...))
}

// transposeByRuns brings each run of axes to its place by a swap of the middle two of four dimensions.
func (s speller) transposeByRuns() {
	order := graph.ConstantInts(s.op.Inputs[1])
	if len(order) != len(s.x.Shape) {
		return
	}
	for i := range order {
		order[i] = (order[i] + len(order)) % len(order)
	}
	size := func(axes []int) int {
		product := 1
		for _, axis := range axes {
			product *= s.x.Shape[axis]
		}
		return product
	}
	x, now := s.x, slices.Sorted(slices.Values(order))
	for to := range order {
		from := slices.Index(now, order[to])
		end := from
		for end < len(now) && now[end] == order[to+end-from] {
			end++
		}
		before, passed, run, after := size(now[:to]), size(now[to:from]), size(now[from:end]), size(now[end:])
		if name := "swap_" + strconv.Itoa(to); passed > 1 && run > 1 {
			x = s.Add(s.shaped(s.y, name, before, run, passed, after), s.op.Kind, nil,
				s.view(x, name+"/input", before, passed, run, after), graph.Indices(s.y, name+"/order", 0, 2, 1, 3))
		}
		now = slices.Concat(now[:to], now[from:end], now[to:from], now[end:])
	}
	s.finishAsView(x)
}

func (s speller) padByAxis() {
	x, amounts := s.x, graph.ConstantInts(s.op.Inputs[1])
	if len(amounts) != 2*len(x.Shape) {
		return
	}
	for axis, size := range s.x.Shape {
		if name := "axis_" + strconv.Itoa(axis); size != s.y.Shape[axis] {
			before, after := s.y.Shape[:axis].Elements(), s.x.Shape[axis+1:].Elements()
			middle := graph.Constant(s.y, name+"/amounts", ir.Shape{3, 2}, 0, 0, int32(amounts[2*axis]), int32(amounts[2*axis+1]), 0, 0)
			inputs := append([]*ir.Value{s.view(x, name+"/input", before, size, after), middle}, s.op.Inputs[2:]...)
			x = s.Add(s.shaped(s.y, name, before, s.y.Shape[axis], after), s.op.Kind, nil, inputs...)
		}
	}
	s.finishAsView(x)
}

// mergeAxes makes one axis of neighbours that the two operands broadcast alike. It keeps the last few as they are.
func (s speller) mergeAxes(kept int) {
	values, rank := []*ir.Value{s.op.Inputs[0], s.op.Inputs[1], s.y}, len(s.y.Shape)
	var full, merged [3][]int
	for i, v := range values {
		full[i] = slices.Concat(slices.Repeat([]int{1}, rank-len(v.Shape)), v.Shape)
	}
	var previous [2]bool
	for axis, size := range s.y.Shape {
		spans := [2]bool{full[0][axis] == size, full[1][axis] == size}
		if axis < rank-kept && size == 1 {
			continue
		}
		for i := range values {
			if axis < rank-kept && spans == previous {
				merged[i][len(merged[i])-1] *= full[i][axis]
			} else {
				merged[i] = append(merged[i], full[i][axis])
			}
		}
		previous = spans
	}
	if len(merged[2]) <= 4 {
		a, b := s.view(values[0], "first", merged[0]...), s.view(values[1], "second", merged[1]...)
		s.finishAsView(s.Add(s.shaped(s.y, "merged", merged[2]...), s.op.Kind, s.op.Options, a, b))
	}
}
