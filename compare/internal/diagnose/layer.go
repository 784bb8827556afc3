package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Layer is a value of the float model that the quantized model computes too, with what was measured of it.
type Layer struct {
	// Name is the float value's. Kind is that of the op that makes it, or "input".
	Name, Kind string
	// Type is how the quantized model holds the value.
	Type ir.Type
	// Precision is the type that its op computes in.
	Precision ir.DType
	// FloatBytes and QuantizedBytes are the sizes of the op's constants.
	FloatBytes, QuantizedBytes int
	// Effect is the worst SQNR of the outputs if this layer alone errs, or NaN if that was not measured.
	Effect float64
	Tally

	float, quantized *ir.Value
	// origin is not nil if the quantized value is scaled or shifted.
	origin *ir.Origin
	// weights is the quantized op's first real constant, or nil.
	weights *ir.Value
	// clippingHarms says that most of the effect is due to clipping.
	clippingHarms bool
	// peers lists the layers that a finding about this one stands for, itself among them.
	peers []*Layer
}

const inputKind = "input"

// layers lists the matched values that can have an error of their own, in the order of the float model.
// inputs are the float model's, and names what its users call them.
func (m *matching) layers(entry *ir.Func, inputs []*ir.Value, names []ir.Port) []*Layer {
	var layers []*Layer
	add := func(f *ir.Value, name, kind string) {
		if l := m.layerOf(f); l != nil {
			l.Name, l.Kind = name, kind
			layers = append(layers, l)
		}
	}
	for i, v := range inputs {
		add(v, names[i].Name, inputKind)
	}
	var walk func(f *ir.Func)
	walk = func(f *ir.Func) {
		if !m.seen[f] {
			return
		}
		delete(m.seen, f)
		for _, op := range f.Ops {
			for _, called := range op.Calls { // The layers inside answer for a loop or branch.
				walk(called)
			}
			for _, v := range op.Outputs {
				if len(op.Calls) == 0 {
					add(v, v.Name, op.Kind)
				}
			}
		}
	}
	walk(entry)
	return layers
}

func (m *matching) layerOf(f *ir.Value) *Layer {
	source := m.toQuantized[f]
	if source == nil || f.DType != ir.Float32 {
		return nil
	}
	l := &Layer{float: f, quantized: m.quantized.held(source), Effect: math.NaN()}
	l.origin = cmp.Or(source.Origin, l.quantized.Origin)
	l.Type, l.Precision = l.quantized.Type, source.DType
	op := m.quantized.Producer[source]
	if !l.readable() || op != nil && m.onlyCopies(op, l.Type) {
		return nil
	}
	if op == nil {
		l.Precision = l.Type.DType
	} else {
		l.QuantizedBytes, l.weights = m.quantized.constantBytes(op), m.quantized.weightsOf(op)
	}
	if op := m.float.Producer[f]; op != nil {
		l.FloatBytes = m.float.constantBytes(op)
	}
	return l
}

// readable reports whether the quantized value is an ordinary activation, and its origin can be undone.
func (l *Layer) readable() bool {
	if o, shape := l.origin, l.Type.Shape; o != nil {
		fits := func(list []float32) bool { return len(list) == 0 || len(shape) > 0 && len(list) == shape[len(shape)-1] }
		if !fits(o.Scale) || !fits(o.Shift) || slices.Contains(o.Scale, 0) {
			return false
		}
	}
	if l.Type.Quant == nil {
		return l.Type.DType == ir.Float32
	}
	return len(l.Type.Quant.Scales) == 1 && l.Type.Scale() > 0 && slices.Contains([]ir.DType{ir.Int8, ir.Uint8, ir.Int16}, l.Type.DType)
}

// onlyCopies reports whether op moves values that were already held as t holds them, or turns integers to floats.
func (m *matching) onlyCopies(op *ir.Op, t ir.Type) bool {
	computed, _ := m.quantized.operands(op)
	computed = slices.DeleteFunc(computed, func(v *ir.Value) bool { return !metric.IsReal(v.Type) })
	switch {
	case !ops.Named(op.Kind).Has(ops.Moves):
		return false
	case len(computed) == 0:
		return t.Quant == nil && m.quantized.weightsOf(op) == nil
	}
	return !slices.ContainsFunc(computed, func(v *ir.Value) bool { return !m.quantized.held(v).Quant.Equal(t.Quant) })
}

func (s side) constantBytes(op *ir.Op) (bytes int) {
	_, constants := s.operands(op)
	for _, v := range constants {
		if metric.IsReal(v.Type) {
			bytes += len(v.Data)
		}
	}
	return bytes
}

// weightsOf gives an op's first constant of real numbers, or nil.
func (s side) weightsOf(op *ir.Op) *ir.Value {
	_, constants := s.operands(op)
	if at := slices.IndexFunc(constants, func(v *ir.Value) bool { return metric.IsReal(v.Type) }); at >= 0 {
		return constants[at]
	}
	return nil
}

// read gives a copy of what the quantized model holds, in the float model's terms.
func (l *Layer) read(t ir.Tensor, truth []float32) []float32 {
	values := metric.Reals(t)
	if t.Quant == nil {
		values = slices.Clone(values)
	}
	return metric.Restore(values, l.origin, truth)
}

// rescaled gives the float model's values in the quantized model's terms, unrounded. It may return values itself.
func (l *Layer) rescaled(values []float32) []float32 {
	if l.origin == nil {
		return values
	}
	return metric.Rescale(slices.Clone(values), l.origin)
}

// store gives the float model's values as the quantized model would hold them at best.
func (l *Layer) store(values []float32) ir.Tensor {
	return metric.Store(l.Type, ir.Shape{len(values)}, l.rescaled(values))
}
