package matrix

import (
	"unsafe"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// maxDotRows is how many rows multiply the weights where they lie, one at a time. More are worth a tile.
const maxDotRows = 2

// form is the arithmetic of a layer, for one mix of element types.
type form[T simd.Lane] interface {
	// ReadInput and ReadWeights fill dst with lanes, from an operand's element start on.
	ReadInput(dst []T, start int)
	ReadWeights(dst []T, start int)
	// Multiply computes a tile of panel p. Its first row reads the input from the element start on.
	Multiply(out []byte, t *simd.Tile[T], p, start int, w *workspace)
	// Dot computes one row, which is the input from the element start on, with the weights from their element on.
	Dot(out []byte, x []T, start, weights int, w *workspace)
	// Abilities reports whether Dot can be used, and whether Multiply needs the workspace's sums.
	Abilities() (dots, sums bool)
}

// workspace is scratch memory for sums that are finished in Go. They lie as spill places them.
type workspace struct {
	spill  simd.Offsets
	sums   []int32
	totals []float64
	// half holds one byte of each weight of a piece of a panel.
	half []int16
}

// runner computes a layer.
type runner[T simd.Lane] struct {
	*layer
	form   form[T]
	panels []panel
	plans  []*sweep
	// kept holds the packed weights of each sweep, unless they are packed as they are used.
	kept [][][]T
	dots bool

	// The parts of the scratch memory, and the elements that they need.
	workspace
	staged, panel, rows                       []T
	spilled                                   []byte
	stagedLen, panelLen, spilledLen, totalLen int

	tile simd.Tile[T]
}

func newRunner[T simd.Lane](l *layer, panels []panel, f form[T]) (kernels.Eval, error) {
	r := &runner[T]{layer: l, form: f, panels: panels}
	dots, sums := f.Abilities()
	keeps, minRows := r.keepsWeights(), packedPanelRows
	if keeps {
		minRows = keptPanelRows
	}
	for _, axes := range l.sweeps {
		s, err := planSweep[T](l, axes, minRows)
		if err != nil {
			return nil, err
		}
		r.plans = append(r.plans, s)
		r.stagedLen = max(r.stagedLen, s.full.staged+slack)
		results := s.full.rows.Len() * simd.WidePanel
		r.dots = dots && len(l.sweeps) == 1 && l.groups == 1 && s.consecutive && s.full.rows.Len() <= maxDotRows
		switch {
		case r.dots:
			r.totalLen = l.width
		case keeps:
			r.kept = append(r.kept, r.keep(s))
		default:
			r.panelLen = max(r.panelLen, s.depth*simd.WidePanel)
		}
		if sums {
			r.totalLen = max(r.totalLen, results)
		}
		if panels[0].count < panels[0].width {
			r.spilledLen = max(r.spilledLen, results*r.outSize())
		}
	}
	return r.eval, nil
}

func (l *layer) outSize() int { return l.out.DType.Bits() / 8 }

func (r *runner[T]) eval() error {
	r.divide(&arena{memory: r.Scratch(r.divide(&arena{}))})
	outBatch := len(r.out.Data) / r.batches
	for batch := range r.batches {
		x, weights := batch, 0
		if r.sources != nil {
			x, weights = r.sources(batch)
		}
		for i, s := range r.plans {
			first := s.axes[0]
			for step := 0; step < first.steps; step += s.full.steps {
				b := &s.full
				if step+b.steps > first.steps {
					b = &s.last
				}
				out := r.out.Data[batch*outBatch+(s.outStart+step*first.outStride)*r.outSize():]
				in, start := r.input(s, b, x*r.xBatch, step)
				if r.dots {
					r.dotBand(out, in, s, b, start, weights)
				} else {
					r.multiplyBand(out, in, i, b, start, weights)
				}
			}
		}
	}
	return nil
}

// input returns what the tiles of a band read, and an element of the input that belongs to its first row.
func (r *runner[T]) input(s *sweep, b *band, origin, step int) (in []T, start int) {
	start = r.rowStart(origin, step)
	if s.inPlace {
		return ir.View[T](r.x.Data)[origin+s.corner(step):], start
	}
	if first := s.axes[0]; !s.empty {
		stage(s, r.form, r.staged[:b.staged], 0, step*first.stride+first.taps[0].shift, origin)
	}
	clear(r.staged[b.staged:][:slack])
	return r.staged[:b.staged+slack], start
}

func (r *runner[T]) dotBand(out []byte, in []T, s *sweep, b *band, start, weights int) {
	for row := range b.rows.Len() {
		x := in[b.rows.At(row):][:s.runs[0].count]
		r.form.Dot(out[b.places.At(row)*r.outSize():], x, r.rowStart(start, row), weights*r.weightsBatch, &r.workspace)
	}
}

// rowStart returns an element of the input that belongs to a row of a band, from one that belongs to its first.
func (l *layer) rowStart(start, row int) int {
	if l.dense {
		return start + row*l.depth
	}
	return start
}

func (r *runner[T]) multiplyBand(out []byte, in []T, sweep int, b *band, start, weights int) {
	s, t, size := r.plans[sweep], &r.tile, r.outSize()
	t.Rows, t.Taps, t.Depthwise, r.spill = b.rows, s.taps, r.depthwise() && !s.empty, b.spill
	for i, p := range r.panels {
		if r.kept != nil {
			t.Panel = r.kept[sweep][weights*len(r.panels)+i]
		} else {
			t.Panel = r.pack(r.panel, r.rows, s, p, weights*r.weightsBatch)
		}
		t.In, t.Width = in, p.width
		if !s.empty {
			t.In = in[p.input:]
		}
		if p.count == p.width {
			t.Places = b.places
			r.form.Multiply(out[p.channel*size:], t, i, start, &r.workspace)
			continue
		}
		t.Places = b.spill
		r.form.Multiply(r.spilled, t, i, start, &r.workspace)
		for row := range b.rows.Len() {
			copy(out[(b.places.At(row)+p.channel)*size:], r.spilled[b.spill.At(row)*size:][:p.count*size])
		}
	}
}

// divide shares out the scratch memory, and returns how many bytes that takes.
func (r *runner[T]) divide(a *arena) int {
	r.staged, r.panel, r.rows = take[T](a, r.stagedLen), take[T](a, r.panelLen), take[T](a, r.panelLen)
	r.spilled, r.sums, r.totals = take[byte](a, r.spilledLen), take[int32](a, r.totalLen), take[float64](a, r.totalLen)
	r.half = take[int16](a, exactLanes*simd.WidePanel)
	return a.used
}

// arena hands out parts of its memory, on cache lines. Without memory it only counts.
type arena struct {
	memory []byte
	used   int
}

func take[T ir.Element](a *arena, count int) []T {
	start, size := a.used, count*int(unsafe.Sizeof(*new(T)))
	a.used += (size + 63) &^ 63
	if a.memory == nil {
		return nil
	}
	return ir.View[T](a.memory[start:][:size])
}

func asBytes[T ir.Element](elements []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*int(unsafe.Sizeof(*new(T))))
}
