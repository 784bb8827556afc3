package plan

import (
	"math"

	"github.com/qtool-dev/qtool/calibrate"
)

// withHeadroom extends each end of an observed range that was not cut, for the values that other samples will bring.
//
// If the tail falls off exponentially over a length t, then one value in n lies beyond the greatest of n, by t on
// average. The squared error of clipping and rounding together is least with t·ln(12·255²·t/(width·n)) more.
// Half of that is given, since most tails fall off faster.
func withHeadroom(span Span, stats *calibrate.ValueStats) Span {
	count := float64(stats.Histogram.Total())
	inTail := min(count/4, 32)
	if inTail < 2 {
		return span
	}
	beyond := func(end float64, extreme float32, share float64) float64 {
		tail := math.Abs(end-float64(stats.Histogram.Quantile(share))) / math.Log(inTail)
		if end != float64(extreme) || end == 0 || tail == 0 {
			return 0
		}
		return min(tail*math.Log(max(12*255*255*tail/(span.width()*count), 1))/2, math.Abs(end))
	}
	return Span{span.Lo - beyond(min(span.Lo, 0), stats.Min, inTail/count), span.Hi + beyond(max(span.Hi, 0), stats.Max, 1-inTail/count)}
}
