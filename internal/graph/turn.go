package graph

import (
	"math"

	"github.com/qtool-dev/qtool/internal/hadamard"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// Mixes reports whether each output of the layer reads every channel, so that it can take in a rotation.
func (l *Layer) Mixes() bool {
	return l.Kind != "DEPTHWISE_CONV_2D" && Channels(l.Weights())%l.In == 0
}

// TurnInput makes a layer that mixes compute from turned channels what it computed from plain ones.
func (l *Layer) TurnInput(size int) {
	l.Inputs[l.weightsAt] = Turned(l.Weights(), size, false)
}

// TurnOutput makes a layer that mixes turn each run of its results, after it takes off their mean if that is asked for.
func (l *Layer) TurnOutput(size int, centered bool) {
	w := l.Weights()
	columns := lists.Transposed(w.Floats(), l.Out)
	turn(columns, size, centered)
	l.Inputs[l.weightsAt] = &ir.Value{Name: w.Name, Tensor: ir.NewTensor(w.Shape, lists.Transposed(columns, len(columns)/l.Out))}
	if bias := l.Input(l.biasAt); bias != nil {
		l.Inputs[l.biasAt] = Turned(bias, size, centered)
	}
}

// Turned returns a constant with each run turned.
func Turned(constant *ir.Value, size int, centered bool) *ir.Value {
	turned := &ir.Value{Name: constant.Name, Tensor: constant.Clone()}
	turn(turned.Floats(), size, centered)
	return turned
}

// InputSizes gives the root of the summed squares of the weights that read each channel.
func (l *Layer) InputSizes() []float32 {
	squares := make([]float64, l.In)
	l.Each(func(_, in, _ int, weight float32) { squares[in] += float64(weight) * float64(weight) })
	return lists.Map(squares, func(x float64) float32 { return float32(math.Sqrt(x)) })
}

func turn(values []float32, size int, centered bool) {
	if centered {
		hadamard.Center(values, size)
	}
	hadamard.Turn(values, size)
}
