package matrix

import (
	"unsafe"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// maxDotRows is how many rows multiply the weights where they lie, one at a time. More are worth a tile.
const maxDotRows = 2

// dotCost is how much longer a multiply-add takes in a dot product, which waits for memory, than in a tile.
const dotCost = 4

// partsPerThread is enough that threads end at about the same time, even if one starts late.
const partsPerThread = 8

// form is the arithmetic of a layer, for one mix of element types.
type form[T simd.Lane] interface {
	// ReadInput and ReadWeights fill dst with lanes, from an operand's element start on.
	ReadInput(dst []T, start int)
	ReadWeights(dst []T, start int)
	// Multiply computes a tile of panel p.
	Multiply(out []byte, t *simd.Tile[T], p int, w *workspace)
	// Dot computes count channels of one row, from the given one on. Their weights begin at the element weights.
	Dot(out []byte, x []T, weights, channel, count int, w *workspace)
	// Abilities reports whether Dot can be used, and whether Multiply needs the workspace's sums.
	Abilities() (dots, sums bool)
}

// runner is the plan of a layer's computation. A part of that is one band of one batch, for one share of the panels.
type runner[T simd.Lane] struct {
	*layer
	form   form[T]
	panels []panel
	plans  []*sweep
	// kept holds the packed weights of each sweep, unless they are packed as they are used.
	kept [][][]T
	dots bool
	// bands counts those of all the sweeps of a batch.
	bands int
	// Share i has the panels from shares[i] up to shares[i+1].
	shares []int
}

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
		s.firstBand = r.bands
		r.plans, r.bands = append(r.plans, s), r.bands+(axes[0].steps+s.full.steps-1)/s.full.steps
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
	cost := r.plans[0].depth
	if r.dots {
		cost *= dotCost
	}
	threads := l.threads(cost)
	r.planShares(threads)
	return kernels.Divide(l, threads, l.batches*r.bands*(len(r.shares)-1), func() func(int) { return r.newWorker(need).do }), nil
}

// planShares cuts the panels if the bands are too few for the threads. Panels that overlap stay together.
func (r *runner[T]) planShares(threads int) {
	count := 1
	if threads > 1 {
		count = max(threads*partsPerThread/(r.batches*r.bands), 1)
	}
	r.shares = []int{0}
	for i := 1; i < len(r.panels); i++ {
		if before := r.panels[i-1]; i*count >= len(r.shares)*len(r.panels) && r.panels[i].channel == before.channel+before.count {
			r.shares = append(r.shares, i)
		}
	}
	r.shares = append(r.shares, len(r.panels))
}

func asBytes[T ir.Element](elements []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*int(unsafe.Sizeof(*new(T))))
}
