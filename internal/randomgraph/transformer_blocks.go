package randomgraph

import (
	"math"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

func (t *transformer) residual(x *ir.Value, branch func(*ir.Value) *ir.Value) *ir.Value {
	gains, offsets := t.filled(ir.Shape{width}, func(int) float64 { return 1 + 0.1*t.NormFloat64() }), t.normal(0.1, width)
	if t.PostNorm {
		return t.norm(t.like("ADD", x, branch(x)), gains, offsets)
	}
	return t.like("ADD", x, branch(t.norm(x, gains, offsets)))
}

func (t *transformer) norm(x, gains, offsets *ir.Value) *ir.Value {
	mean := func(x *ir.Value) *ir.Value {
		return t.op("MEAN", ir.Options{"keep_dims": true}, ir.Shape{1, x.Shape[1], 1}, x, t.indices(2))
	}
	root := func(squares *ir.Value) *ir.Value {
		return t.like("RSQRT", t.like("ADD", mean(squares), t.number(1e-6)))
	}
	if t.RMS {
		outer, inner := t.f, t.value(x.Shape)
		t.f = &ir.Func{Name: inner.Name, Inputs: []*ir.Value{inner}}
		t.f.Outputs = []*ir.Value{t.like("MUL", inner, root(t.like("MUL", inner, inner)))}
		body := t.f
		t.f, t.m.Funcs = outer, append(t.m.Funcs, body)
		normalized := t.op(ops.Composite, ir.Options{"name": "odml.rms_norm"}, x.Shape, x)
		t.last().Calls = []*ir.Func{body}
		return t.like("MUL", normalized, gains)
	}
	m := mean(x)
	if t.ONNX {
		d := t.like("SUB", x, m)
		deviation := t.like("SQRT", t.like("ADD", mean(t.like("POW", d, t.number(2))), t.number(1e-6)))
		return t.like("ADD", t.like("MUL", t.like("DIV", d, deviation), gains), offsets)
	}
	r := root(t.like("SQUARED_DIFFERENCE", x, m))
	if t.Keras {
		factor := t.op("MUL", nil, x.Shape, r, gains)
		return t.like("ADD", t.like("MUL", x, factor), t.like("SUB", offsets, t.like("MUL", m, factor)))
	}
	normalized := t.like("ADD", t.like("MUL", x, r), t.like("SUB", t.number(0), t.like("MUL", r, m)))
	return t.like("ADD", t.like("MUL", normalized, gains), offsets)
}

func (t *transformer) paddingMask(mask *ir.Value) *ir.Value {
	kept := t.op("CAST", nil, mask.Shape, mask)
	if t.ONNX {
		return t.like("MUL", t.like("SUB", t.number(1), kept), t.number(-math.MaxFloat32))
	}
	kept.DType = ir.Bool
	return t.like("SELECT_V2", kept, t.number(0), t.number(math.Inf(-1)))
}

// twiceGELU takes erf from formula 7.1.26 of Abramowitz and Stegun.
func (t *transformer) twiceGELU(x *ir.Value) *ir.Value {
	size := t.like("ABS", t.like("MUL", x, t.number(1/math.Sqrt2)))
	u := t.like("DIV", t.number(1), t.like("ADD", t.like("MUL", size, t.number(0.3275911)), t.number(1)))
	sum := t.like("MUL", u, t.number(1.061405429))
	for _, a := range []float64{-1.453152027, 1.421413741, -0.284496736, 0.254829592} {
		sum = t.like("MUL", t.like("ADD", sum, t.number(a)), u)
	}
	erf := t.like("SUB", t.number(1), t.like("MUL", sum, t.like("EXP", t.like("MUL", t.like("NEG", size), size))))
	return t.like("MUL", x, t.like("ADD", t.like("MUL", t.like("SIGN", x), erf), t.number(1)))
}

func (t *transformer) causalMask() *ir.Value {
	hidden := map[bool]float64{false: math.Inf(-1), true: -1e9}[t.Keras]
	return t.filled(ir.Shape{1, 1, tokens, tokens}, func(i int) float64 { return map[bool]float64{true: hidden}[i%tokens > i/tokens] })
}

func (t *transformer) attention(x, mask *ir.Value) *ir.Value {
	const size = width / heads
	var q, k, v *ir.Value
	switch {
	case t.Fused:
		all := t.dense(x, 3*width, 1, t.uneven(3*width, 0))
		part := func(i int) *ir.Value {
			return t.op("SLICE", nil, x.Shape, all, t.indices(0, 0, i*width), t.indices(x.Shape...))
		}
		q, k, v = t.like("MUL", part(0), t.number(0.5)), t.like("MUL", part(1), t.number(0.5)), part(2)
	case t.RMS:
		shared := func(bias *ir.Value) *ir.Value {
			halves := t.reshape(t.dense(x, width/2, 1, bias), 1, tokens, heads/2, 1, size)
			return t.op("BROADCAST_TO", nil, ir.Shape{1, tokens, heads / 2, 2, size}, halves, t.indices(1, tokens, heads/2, 2, size))
		}
		q, k, v = t.dense(x, width, 0.25, nil), shared(t.uneven(width/2, 0)), shared(nil)
	default:
		q, k, v = t.dense(x, width, 1, t.normal(0.1, width)), t.dense(x, width, 1, t.uneven(width, 0)), t.dense(x, width, 1, t.uneven(width, 0))
	}
	split := func(x *ir.Value) *ir.Value { return t.transpose(t.reshape(x, 1, tokens, heads, size), 0, 2, 1, 3) }
	logits := t.op("BATCH_MATMUL", ir.Options{"adj_y": true}, ir.Shape{1, heads, tokens, tokens}, split(q), split(k))
	if !t.Fused && !t.RMS {
		logits = t.like("MUL", logits, t.number(0.25))
	}
	weights := t.op("SOFTMAX", ir.Options{"beta": float32(1)}, logits.Shape, t.like("ADD", logits, mask))
	context := t.op("BATCH_MATMUL", nil, ir.Shape{1, heads, tokens, size}, weights, split(v))
	return t.dense(t.reshape(t.transpose(context, 0, 2, 1, 3), x.Shape...), width, 0.15, t.normal(0.1, width))
}

func (t *transformer) mlp(x *ir.Value, makesOutliers bool) *ir.Value {
	const outliers = 2
	hidden := t.dense(x, neurons, 1, t.normal(0.1, neurons))
	up := t.last()
	switch {
	case t.RMS:
		gate := t.like("MUL", hidden, t.like("LOGISTIC", hidden))
		hidden = t.like("MUL", gate, t.dense(x, neurons, 1, t.filled(ir.Shape{neurons}, func(i int) float64 { return map[bool]float64{true: 3}[i < outliers] })))
	case t.ONNX:
		hidden = t.twiceGELU(hidden)
	case t.Keras:
		up.Options["fused_activation_function"] = "RELU"
	default:
		hidden = t.like("GELU", hidden)
	}
	y := t.dense(hidden, width, 1, t.normal(0.1, width))
	for neuron := 0; neuron < outliers && makesOutliers; neuron++ {
		for c, x := range t.mark {
			up.Inputs[1].Floats()[neuron*width+c] = 2 * x
		}
		up.Inputs[2].Floats()[neuron], t.last().Inputs[1].Floats()[7*neurons+neuron] = -70, 3
	}
	return y
}

func (t *transformer) head(x, table *ir.Value) *ir.Value {
	if t.PostNorm {
		kept := t.op("CAST", nil, ir.Shape{1, tokens, 1}, t.reshape(t.f.Inputs[1], 1, tokens, 1))
		sum := func(x *ir.Value) *ir.Value { return t.op("SUM", nil, ir.Shape{1, x.Shape[2]}, x, t.indices(1)) }
		return t.like("DIV", sum(t.like("MUL", t.dense(x, width, 1, nil), kept)), sum(kept))
	}
	y := t.dense(t.norm(x, t.filled(ir.Shape{width}, func(int) float64 { return 0.1 }), t.normal(0.1, width)), vocabulary, 8, nil)
	if t.Fused {
		t.last().Inputs[1] = table
	}
	return y
}
