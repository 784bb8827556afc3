package matrix

import (
	"unsafe"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// maxDotRows is how many rows multiply the weights where they lie, one at a time. More are worth a tile.
const maxDotRows = 2

// maxTileWork bounds the depth times the tiles of one call of assembly, which then takes under a tenth of a second.
const maxTileWork = 1 << 24

// form is the arithmetic of a layer, for one mix of element types.
type form[T simd.Lane] interface {
	// ReadInput and ReadWeights fill dst with lanes, from an operand's element start on.
	ReadInput(dst []T, start int)
	ReadWeights(dst []T, start int)
	// Multiply computes a tile of panel p.
	Multiply(out []byte, t *simd.Tile[T], p int, w *workspace)
	// Dot computes one row, with the weights from their element on.
	Dot(out []byte, x []T, weights int, w *workspace)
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

	// takeScratch points these at the scratch memory of the current run.
	takeScratch func()
	workspace
	staged, panel, rows []T
	spilled             []byte

	tile simd.Tile[T]
}

// scratchLengths counts the elements that a runner needs in each part of its scratch memory.
type scratchLengths struct{ staged, panel, spilled, totals int }

func newRunner[T simd.Lane](l *layer, panels []panel, f form[T]) (kernels.Eval, error) {
	r := &runner[T]{layer: l, form: f, panels: panels}
	dots, sums := f.Abilities()
	keptBytes, minRows := r.keptBytes(), packedPanelRows
	if keptBytes > 0 {
		minRows = keptPanelRows
	}
	if err := l.Reserve(keptBytes); err != nil {
		return nil, err
	}
	var need scratchLengths
	for _, axes := range l.sweeps {
		s, err := planSweep[T](l, axes, minRows)
		if err != nil {
			return nil, err
		}
		r.plans = append(r.plans, s)
		need.staged = max(need.staged, s.full.staged+slack)
		results := s.full.rows.Len() * simd.WidePanel
		r.dots = dots && len(l.sweeps) == 1 && l.groups == 1 && s.consecutive && s.full.rows.Len() <= maxDotRows
		switch {
		case r.dots:
			need.totals = l.width
		case keptBytes > 0:
			r.kept = append(r.kept, r.keep(s))
		default:
			need.panel = max(need.panel, s.depth*simd.WidePanel)
		}
		if sums {
			need.totals = max(need.totals, results)
		}
		if panels[0].count < panels[0].width {
			need.spilled = max(need.spilled, results*r.outSize())
		}
	}
	r.planScratch(need)
	return r.eval, nil
}

func (r *runner[T]) planScratch(need scratchLengths) {
	staged, spilled := kernels.Scratch[T](r, need.staged), kernels.Scratch[byte](r, need.spilled)
	panel, rows := kernels.Scratch[T](r, need.panel), kernels.Scratch[T](r, need.panel)
	sums, totals := kernels.Scratch[int32](r, need.totals), kernels.Scratch[float64](r, need.totals)
	half := kernels.Scratch[int16](r, exactLanes*simd.WidePanel)
	r.takeScratch = func() {
		r.staged, r.spilled, r.panel, r.rows = staged(), spilled(), panel(), rows()
		r.sums, r.totals, r.half = sums(), totals(), half()
	}
}

func (l *layer) outSize() int { return l.out.DType.Bits() / 8 }

func (r *runner[T]) eval() error {
	r.takeScratch()
	outBatch := len(r.out.Data) / r.batches
	for batch := range r.batches {
		x, weights := r.source(batch)
		for i, s := range r.plans {
			first := s.axes[0]
			for step := 0; step < first.steps && !r.Cancelled(); step += s.full.steps {
				b := &s.full
				if step+b.steps > first.steps {
					b = &s.last
				}
				out := r.out.Data[batch*outBatch+(s.outStart+step*first.outStride)*r.outSize():]
				in := r.input(s, b, x*r.xBatch, step)
				if r.dots {
					r.dotBand(out, in, s, b, weights)
				} else {
					r.multiplyBand(out, in, i, b, weights)
				}
			}
		}
	}
	return nil
}

// input returns what the tiles of a band read.
func (r *runner[T]) input(s *sweep, b *band, origin, step int) []T {
	if s.inPlace {
		return ir.View[T](r.x.Data)[origin+s.corner(step):]
	}
	if first := s.axes[0]; !s.empty {
		stage(s, r.form, r.staged[:b.staged], 0, step*first.stride+first.taps[0].shift, origin)
	}
	clear(r.staged[b.staged:][:slack])
	return r.staged[:b.staged+slack]
}

func (r *runner[T]) dotBand(out []byte, in []T, s *sweep, b *band, weights int) {
	for row := range b.rows.Len() {
		x := in[b.rows.At(row):][:s.runs[0].count]
		r.form.Dot(out[b.places.At(row)*r.outSize():], x, weights*r.weightsBatch, &r.workspace)
	}
}

// multiplyBand takes a long band in parts, because assembly cannot be interrupted.
func (r *runner[T]) multiplyBand(out []byte, in []T, sweep int, b *band, weights int) {
	count := max(maxTileWork/r.plans[sweep].depth, 1) * simd.TileRows
	for row := 0; row < b.rows.Len() && !r.Cancelled(); row += count {
		part := b.part(row, count)
		r.multiplyRows(out, in, sweep, &part, weights)
	}
}

func (r *runner[T]) multiplyRows(out []byte, in []T, sweep int, b *band, weights int) {
	s, t, size := r.plans[sweep], &r.tile, r.outSize()
	t.Rows, t.Taps, t.Depthwise, r.spill = b.rows, s.taps, r.depthwise() && !s.empty, b.spill
	for i, p := range r.panels {
		if r.Cancelled() {
			return
		}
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
			r.form.Multiply(out[p.channel*size:], t, i, &r.workspace)
			continue
		}
		t.Places = b.spill
		r.form.Multiply(r.spilled, t, i, &r.workspace)
		for row := range b.rows.Len() {
			copy(out[(b.places.At(row)+p.channel)*size:], r.spilled[b.spill.At(row)*size:][:p.count*size])
		}
	}
}

func asBytes[T ir.Element](elements []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*int(unsafe.Sizeof(*new(T))))
}
