package matrix

import (
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

const (
	// patchTerms is how many products make 2x2 outputs by Winograd's F(2x2, 3x3), in place of 36.
	patchTerms = 16
	// biasTerm is the one term that is added to all four outputs.
	biasTerm = 5
	// partPatches is how many patches are multiplied at a time. Their terms stay in the nearer caches.
	partPatches = 8 * simd.TileRows
	// With fewer channels or patches than these, the transforms cost more than they save.
	leastWinogradChannels, leastWinogradPatches = 16, 2 * simd.TileRows
)

// winograd is a float 3x3 convolution of stride 1. It turns patches of the input into terms, multiplies each term
// by weights of its own, and turns the products into outputs. Patches are numbered line by line, through all batches.
type winograd struct {
	*floatForm
	panels       []panel
	down, across axis
	// A batch has so many lines of so many patches.
	lines, columns int
	// kept holds the panels of each term.
	kept [][]float32
	// unclamped has the bias of each panel, and then an entry without one.
	unclamped []simd.FloatFinish
	// The tiles of a whole part and of the last one.
	full, last simd.Tile[float32]
	lo, hi     float32
}

// newWinograd returns nil for a layer that it does not suit.
func newWinograd(f *floatForm, panels []panel) *winograd {
	if f.Kind != "CONV_2D" || f.groups > 1 || !f.constant(f.weightsAt) || !f.plainKernel() {
		return nil
	}
	w := &winograd{floatForm: f, panels: panels, down: f.sweeps[0][0], across: f.sweeps[0][1]}
	w.lines, w.columns = (w.down.steps+1)/2, (w.across.steps+1)/2
	if len(w.down.taps) != 3 || len(w.across.taps) != 3 || w.down.stride != 1 || w.across.stride != 1 ||
		min(f.depth, f.width) < leastWinogradChannels || w.patches() < leastWinogradPatches || w.keptBytes() > maxKeptBytes {
		return nil
	}
	if w.down.steps*w.across.steps < 3*w.lines*w.columns { // Too much of the patches would jut out.
		return nil
	}
	return w
}

func (w *winograd) patches() int { return w.batches * w.lines * w.columns }

func (w *winograd) keptBytes() int { return 4 * patchTerms * w.depth * lanesOf(w.panels) }

func (w *winograd) prepare() (kernels.Eval, error) {
	if err := w.Reserve(w.keptBytes()); err != nil {
		return nil, err
	}
	w.kept = w.Shared("winograd", func() any { return w.pack() }).([][]float32)
	w.lo, w.hi = kernels.Clamp(w.Op)
	w.unclamped = append(w.finishes, simd.FloatFinish{})
	for i := range w.unclamped {
		w.unclamped[i].Lo, w.unclamped[i].Hi = float32(math.Inf(-1)), float32(math.Inf(1))
	}
	parts := (w.patches() + partPatches - 1) / partPatches
	w.full, w.last = w.tile(partPatches), w.tile(w.patches()-(parts-1)*partPatches)
	return kernels.Divide(w, w.threads(w.depth*patchTerms/4), parts, w.newWorker), nil
}

func (w *winograd) tile(patches int) simd.Tile[float32] {
	return simd.Tile[float32]{Rows: simd.Strided(patches, w.depth), Taps: simd.Strided(w.depth, 1), Places: simd.Strided(patches, w.width)}
}

// pack turns each kernel into its terms.
func (w *winograd) pack() [][]float32 {
	spread := func(a, b, c float32) [4]float32 { return [4]float32{a, (a + c + b) / 2, (a + c - b) / 2, c} }
	weights, plane := ir.View[float32](w.weights.Data), w.width*w.depth
	terms := make([]float32, patchTerms*plane)
	for at := range plane {
		var rows [3][4]float32
		for i := range rows {
			row := weights[at/w.depth*w.widthStride+3*i*w.depth+at%w.depth:]
			rows[i] = spread(row[0], row[w.depth], row[2*w.depth])
		}
		for j := range 4 {
			for i, term := range spread(rows[0][j], rows[1][j], rows[2][j]) {
				terms[(4*i+j)*plane+at] = term
			}
		}
	}
	var kept [][]float32
	for term := range patchTerms {
		for _, p := range w.panels {
			packed := make([]float32, w.depth*p.width)
			simd.Interleave(packed, terms[term*plane+p.channel*w.depth:], p.width)
			kept = append(kept, packed)
		}
	}
	return kept
}

// plane is the room for one term of a part. The extra cache line keeps the terms from competing for the same sets.
func plane(channels int) int { return partPatches*channels + simd.WidePanel }

func (w *winograd) newWorker() func(part int) {
	terms, products := kernels.Scratch[float32](w, patchTerms*plane(w.depth)), kernels.Scratch[float32](w, patchTerms*plane(w.width))
	pixels := kernels.Scratch[float32](w, 4*(2*partPatches+2)*max(w.depth, w.width))
	var t simd.Tile[float32]
	return func(part int) {
		if t = w.full; (part+1)*partPatches >= w.patches() {
			t = w.last
		}
		start := part * partPatches
		for at := 0; at < t.Rows.Len(); {
			at += w.readRun(terms()[at*w.depth:], pixels(), start+at, t.Rows.Len()-at)
		}
		w.multiply(products(), terms(), &t)
		for at := 0; at < t.Rows.Len(); {
			at += w.writeRun(products()[at*w.width:], pixels(), start+at, t.Rows.Len()-at)
		}
	}
}

func (w *winograd) multiply(products, terms []float32, t *simd.Tile[float32]) {
	for term := range patchTerms {
		for i, p := range w.panels {
			finish := &w.unclamped[len(w.panels)]
			if term == biasTerm {
				finish = &w.unclamped[i]
			}
			t.In, t.Panel, t.Width = terms[term*plane(w.depth):], w.kept[term*len(w.panels)+i], p.width
			simd.MultiplyFloats(products[term*plane(w.width)+p.channel:], t, finish)
		}
	}
}

// run returns the first output pixel of a patch, and how many patches from that one on, up to most, are in its line.
func (w *winograd) run(patch, most int) (batch, y, x, count int) {
	line, column := patch/w.columns, patch%w.columns
	return line / w.lines, line % w.lines * 2, column * 2, min(most, w.columns-column)
}

// readRun makes the terms of a run of patches, and returns its length. It pads their pixels in staged.
func (w *winograd) readRun(terms, staged []float32, patch, most int) int {
	batch, top, left, count := w.run(patch, most)
	top, left = top+w.down.taps[0].shift, left+w.across.taps[0].shift
	in, inLine, line := ir.View[float32](w.x.Data)[batch*w.xBatch:], w.across.size*w.depth, (2*count+2)*w.depth
	for i := range 4 {
		dst := staged[i*line:][:line]
		if y := top + i; y >= 0 && y < w.down.size {
			before := max(-left, 0) * w.depth
			clear(dst[:before])
			dst = dst[before+copy(dst[before:], in[y*inLine+max(left, 0)*w.depth:(y+1)*inLine]):]
		}
		clear(dst)
	}
	vec.ToTerms(terms, staged, vec.Patches{Count: count, Channels: w.depth, Line: line, Plane: plane(w.depth)})
	return count
}

// writeRun makes the outputs of a run of patches, and returns its length. One that juts out goes by way of spilled.
func (w *winograd) writeRun(products, spilled []float32, patch, most int) int {
	batch, top, left, count := w.run(patch, most)
	out := ir.View[float32](w.out.Data)[(batch*w.down.steps+top)*w.down.outStride+left*w.width:]
	run := vec.Patches{Count: count, Channels: w.width, Line: w.down.outStride, Plane: plane(w.width)}
	height, width := min(w.down.steps-top, 2), min(w.across.steps-left, 2*count)
	if height == 2 && width == 2*count {
		vec.FromTerms(out, products, run, w.lo, w.hi)
		return count
	}
	run.Line = 2 * count * w.width
	vec.FromTerms(spilled, products, run, w.lo, w.hi)
	for i := range height {
		copy(out[i*w.down.outStride:], spilled[i*run.Line:][:width*w.width])
	}
	return count
}
