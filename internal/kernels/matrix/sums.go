package matrix

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// summer is what the forms with integer weights share. It makes sums in pieces that fit 32 bits,
// adds those up in float64, which is exact for whole numbers of this size, and leaves the rest to finish.
type summer struct {
	*layer
	panels []panel
	// unpacked holds weights of less than a byte as int8.
	unpacked []byte
	unsigned bool
	zero     int16
	// piece is how many lanes a piece has, or 0 for all of them.
	piece int
	// finish stores the results of one row, for the channels from the given one on.
	finish func(out []byte, totals []float64, channel int)
}

func newSummer(l *layer) (*summer, error) {
	s := &summer{layer: l, panels: planPanels(l), unsigned: l.weights.DType == ir.Uint8}
	switch l.weights.DType {
	case ir.Int8, ir.Uint8, ir.Int16:
	case ir.Int4, ir.Int2:
		if !l.constant(l.weightsAt) {
			return nil, fmt.Errorf("the %s weights are computed; want a constant", l.weights.DType)
		}
		if err := l.Reserve(l.weights.Shape.Elements()); err != nil {
			return nil, err
		}
		s.unpacked = l.Shared("unpacked", func() any { return unpack(l.weights) }).([]byte)
	default:
		return nil, l.Unsupported()
	}
	return s, nil
}

// unpack widens the elements in parts, because Ints takes eight bytes for each.
func unpack(t *ir.Tensor) []byte {
	unpacked := make([]byte, 0, len(t.Data)*8/t.DType.Bits())
	for data := range slices.Chunk(t.Data, 1<<12) {
		for _, w := range (ir.Tensor{Type: ir.Type{DType: t.DType, Shape: ir.Shape{len(data) * 8 / t.DType.Bits()}}, Data: data}).Ints() {
			unpacked = append(unpacked, byte(w))
		}
	}
	return unpacked
}

// channelScales returns the scale of the weights of each output channel.
func (l *layer) channelScales() ([]float32, error) {
	switch q := l.weights.Quant; {
	case q == nil:
		return nil, fmt.Errorf("the %s weights have no scale; want quantized ones", l.weights.DType)
	case q.BlockSize > 0:
		return nil, fmt.Errorf("the weights have a scale for each block of %d; want that only in a dense layer with float input", q.BlockSize)
	case len(q.Scales) == 1:
		return slices.Repeat(q.Scales, l.channels()), nil
	case q.Axis != l.channelAxis || len(q.Scales) != l.channels():
		return nil, fmt.Errorf("the weights have %d scales along axis %d; want one, or %d along axis %d",
			len(q.Scales), q.Axis, l.channels(), l.channelAxis)
	default:
		return q.Scales, nil
	}
}

func (s *summer) storedWeights() []byte {
	if s.unpacked != nil {
		return s.unpacked
	}
	return s.weights.Data
}

func (s *summer) ReadWeights(dst []int16, start int) {
	if s.weights.DType == ir.Int16 {
		copy(dst, ir.View[int16](s.weights.Data)[start:])
		return
	}
	simd.Widen(dst, s.storedWeights()[start:], s.unsigned, s.zero)
}

func (s *summer) Abilities() (dots, sums bool) {
	return s.weights.DType != ir.Int16 && !s.unsigned && s.zero == 0, true
}

// pieceLanes returns the size of the pieces of a sum of the given depth.
func (s *summer) pieceLanes(depth int) int {
	if s.piece == 0 {
		return depth
	}
	return s.piece
}

func (s *summer) Dot(out []byte, x []int16, weights, channel, count int, w *workspace) {
	sums, totals, piece := w.sums[:count], w.totals[:count], s.pieceLanes(len(x))
	clear(totals)
	for lane := 0; lane < len(x); lane += piece {
		simd.DotInts(sums, x[lane:min(lane+piece, len(x))], ir.View[int8](s.storedWeights())[weights+lane:], s.widthStride)
		addSums(totals, sums, 1)
	}
	s.finish(out, totals, channel)
}

func (s *summer) Multiply(out []byte, t *simd.Tile[int16], index int, w *workspace) {
	p, depth, perTap := s.panels[index], t.Taps.Len()*t.PerTap(), t.PerTap()
	clear(w.totals[:t.Rows.Len()*simd.WidePanel])
	w.part = *t
	w.part.Places = w.spill
	for lane, piece := 0, s.pieceLanes(depth); lane < depth; lane += piece {
		end := min(lane+piece, depth)
		w.part.Taps, w.part.Panel = t.Taps.Slice(lane/perTap, end/perTap), t.Panel[lane*t.Width:end*t.Width]
		if s.weights.DType == ir.Int16 {
			s.addSplitPiece(p, w)
		} else {
			s.addPiece(p, 1, w)
		}
	}
	for row := range t.Rows.Len() {
		s.finish(out[t.Places.At(row)*s.outSize():], w.totals[w.spill.At(row):][:p.count], p.channel)
	}
}

func (s *summer) addPiece(p panel, factor float64, w *workspace) {
	simd.MultiplySums(w.sums, &w.part)
	for row := range w.spill.Len() {
		at := w.spill.At(row)
		addSums(w.totals[at:][:p.count], w.sums[at:], factor)
	}
}

// addSplitPiece takes 16-bit weights a byte at a time, since two of their products would fill 32 bits.
func (s *summer) addSplitPiece(p panel, w *workspace) {
	whole, half := w.part.Panel, w.half[:len(w.part.Panel)]
	w.part.Panel = half
	for i, weight := range whole {
		half[i] = weight >> 8
	}
	s.addPiece(p, 256, w)
	for i, weight := range whole {
		half[i] = weight & 0xff
	}
	s.addPiece(p, 1, w)
}

func addSums(totals []float64, sums []int32, factor float64) {
	for c, sum := range sums[:len(totals)] {
		totals[c] += float64(sum) * factor
	}
}
