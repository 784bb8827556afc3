package metric

import (
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// line holds the sums of one row or column, and the total, count and largest magnitude of its float values.
type line struct {
	Sums
	total, count, peak float64
}

func (l *line) add(other line) {
	l.Add(other.Sums)
	l.total, l.count = l.total+other.total, l.count+other.count
	if other.peak > l.peak {
		l.peak = other.peak
	}
}

// axis holds a line for each index of one axis, in each fold of the samples.
type axis struct {
	index, size int
	folds       [][]line
	changed     bool
}

// fit takes the size of an axis of a sample's shape. One that the shape lacks has size 1.
func (a *axis) fit(shape ir.Shape, index int) {
	size := 1
	if index >= 0 {
		size = shape[index]
	}
	if size != 0 && size != a.size {
		*a = axis{index: index, size: size, changed: a.size > 0}
	}
}

func (a *axis) lines(fold int) []line {
	for len(a.folds) <= fold {
		a.folds = append(a.folds, make([]line, a.size))
	}
	return a.folds[fold]
}

// totals gives each line over all folds.
func (a *axis) totals() []line {
	totals := make([]line, a.size)
	for _, lines := range a.folds {
		for i, l := range lines {
			totals[i].add(l)
		}
	}
	return totals
}

func (a *axis) indices() []int { return lists.Below(a.size) }

// sums adds up some lines in each fold. The signal of line i is taken about means[i], if there are means.
func (a *axis) sums(indices []int, means []float64) []Sums {
	sums := make([]Sums, len(a.folds))
	for fold, lines := range a.folds {
		for _, i := range indices {
			l := lines[i]
			if means != nil {
				l.Signal = max(l.Signal-means[i]*(2*l.total-means[i]*l.count), 0)
			}
			sums[fold].Add(l.Sums)
		}
	}
	return sums
}

// variation scores some lines about their own means. It is nil unless these hide a notable part of the error,
// and for lines that are constant as far as float32 can tell.
func (a *axis) variation(indices []int) *Estimate {
	const notable, constant = 0.8, 1e-12 // 1 dB, and ten times the precision of float32
	totals, means := a.totals(), make([]float64, a.size)
	var signal, varying float64
	for _, i := range indices {
		l := totals[i]
		means[i] = l.total / max(l.count, 1)
		signal, varying = signal+l.Signal, varying+(l.Signal-means[i]*l.total)*l.count/max(l.count-1, 1)
	}
	if !(varying > constant*signal && varying < notable*signal) {
		return nil
	}
	return new(estimate(a.sums(indices, means)))
}
