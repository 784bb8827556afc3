package matrix

import (
	"sort"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// maxTileWork bounds the depth times the tiles of one call of assembly, which then takes under a tenth of a second.
const maxTileWork = 1 << 24

// workspace is scratch memory for sums that are finished in Go. They lie as spill places them.
type workspace struct {
	spill  simd.Offsets
	sums   []int32
	totals []float64
	// half holds one byte of each weight of a piece of a panel.
	half []int16
	// These are the tile that makes the sums.
	part    simd.Tile[int16]
	rawPart simd.Tile[int8]
}

// worker computes parts of a layer on one thread.
type worker[T simd.Lane] struct {
	*runner[T]
	// takeScratch points these at the scratch memory of the current run.
	takeScratch func()
	workspace
	staged, panel, rows []T
	spilled             []byte

	tile simd.Tile[T]
}

// scratchLengths counts the elements that a worker needs in each part of its scratch memory.
type scratchLengths struct{ staged, panel, spilled, totals int }

func (r *runner[T]) newWorker(need scratchLengths) *worker[T] {
	w := &worker[T]{runner: r}
	staged, spilled := kernels.Scratch[T](r, need.staged), kernels.Scratch[byte](r, need.spilled)
	panel, rows := kernels.Scratch[T](r, need.panel), kernels.Scratch[T](r, need.panel)
	sums, totals := kernels.Scratch[int32](r, need.totals), kernels.Scratch[float64](r, need.totals)
	half := kernels.Scratch[int16](r, exactLanes*simd.WidePanel)
	w.takeScratch = func() {
		if w.staged = staged(); need.panel+need.spilled+need.totals > 0 { // Most layers need no more.
			w.spilled, w.panel, w.rows, w.sums, w.totals, w.half = spilled(), panel(), rows(), sums(), totals(), half()
		}
	}
	return w
}

func (w *worker[T]) do(part int) {
	w.takeScratch()
	shares := len(w.shares) - 1
	batch, index := part/shares/w.bands, part/shares%w.bands
	sweep := sort.Search(len(w.plans)-1, func(i int) bool { return w.plans[i+1].firstBand > index })
	s := w.plans[sweep]
	b, step := &s.full, (index-s.firstBand)*s.full.steps
	if step+b.steps > s.axes[0].steps {
		b = &s.last
	}
	x, weights := w.source(batch)
	out := w.out.Data[batch*(len(w.out.Data)/w.batches)+(s.outStart+step*s.axes[0].outStride)*w.outSize():]
	in := w.input(s, b, x*w.xBatch, step)
	if w.dots {
		w.dotBand(out, in, s, b, part%shares, weights)
		return
	}
	// Assembly cannot be interrupted, so a long band goes in pieces.
	count := max(maxTileWork/s.depth, 1) * simd.TileRows
	for row := 0; row < b.rows.Len(); row += count {
		piece := b.part(row, count)
		w.multiplyRows(out, in, sweep, &piece, part%shares, weights)
	}
}

// input returns what the tiles of a band read.
func (w *worker[T]) input(s *sweep, b *band, origin, step int) []T {
	if s.inPlace {
		return ir.View[T](w.x.Data)[origin+s.corner(step):]
	}
	if first := s.axes[0]; !s.empty {
		stage(s, w.form, w.staged[:b.staged], 0, step*first.stride+first.taps[0].shift, origin)
	}
	clear(w.staged[b.staged:][:slack])
	return w.staged[:b.staged+slack]
}

func (w *worker[T]) dotBand(out []byte, in []T, s *sweep, b *band, share, weights int) {
	first, last := w.panels[w.shares[share]], w.panels[w.shares[share+1]-1]
	weights, count := weights*w.weightsBatch+first.channel*w.widthStride, last.channel+last.count-first.channel
	for row := range b.rows.Len() {
		x := in[b.rows.At(row):][:s.runs[0].count]
		w.form.Dot(out[(b.places.At(row)+first.channel)*w.outSize():], x, weights, first.channel, count, &w.workspace)
	}
}

func (w *worker[T]) multiplyRows(out []byte, in []T, sweep int, b *band, share, weights int) {
	s, t, size := w.plans[sweep], &w.tile, w.outSize()
	t.Rows, t.Taps, t.Depthwise, w.spill = b.rows, s.taps, w.depthwise() && !s.empty, b.spill
	for i := w.shares[share]; i < w.shares[share+1] && !w.Cancelled(); i++ {
		p := w.panels[i]
		if w.kept != nil {
			t.Panel = w.kept[sweep][weights*len(w.panels)+i]
		} else {
			t.Panel = w.pack(w.panel, w.rows, s, p, weights*w.weightsBatch)
		}
		t.In, t.Width = in, p.width
		if !s.empty {
			t.In = in[p.input:]
		}
		if p.count == p.width {
			t.Places = b.places
			w.form.Multiply(out[p.channel*size:], t, i, &w.workspace)
			continue
		}
		t.Places = b.spill
		w.form.Multiply(w.spilled, t, i, &w.workspace)
		for row := range b.rows.Len() {
			copy(out[(b.places.At(row)+p.channel)*size:], w.spilled[b.spill.At(row)*size:][:p.count*size])
		}
	}
}
