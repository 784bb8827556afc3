package score

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

const (
	// groupGap is how many times smaller than all larger columns a column must be to begin a group.
	groupGap = 8
	// A group is as good as zero if it stays under minGroupPeak, so probabilities alone never form groups.
	minGroupPeak = 1.0 / groupGap
	// A group of small columns is a few stragglers if it holds less than minGroupShare of the columns.
	minGroupShare = 1.0 / 8
)

// line holds the sums of one row or column, and its largest magnitude in the float model.
type line struct {
	Sums
	peak float64
}

func (l *line) add(other line) {
	l.Add(other.Sums)
	if other.peak > l.peak {
		l.peak = other.peak
	}
}

type axis struct {
	index   int
	lines   []line
	changed bool
}

// fit makes room for an axis of a sample's shape. One that the shape lacks has size 1.
func (a *axis) fit(shape ir.Shape, index int) {
	size := 1
	if index >= 0 {
		size = shape[index]
	}
	if size == 0 || size == len(a.lines) {
		return
	}
	*a = axis{index: index, lines: make([]line, size), changed: a.lines != nil}
}

// Group is columns of like size, in an output whose other columns are far larger or smaller.
type Group struct {
	Sums
	Axis int
	// Columns holds indices along the axis, in ascending order.
	Columns []int
	Peak    float64
}

// Columns gives the SQNR of each index of the last axis, or nil if that axis changed its size.
func (o *Output) Columns() []float64 {
	if o.columns.changed {
		return nil
	}
	sqnrs := make([]float64, len(o.columns.lines))
	for i, column := range o.columns.lines {
		sqnrs[i] = column.SQNR()
	}
	return sqnrs
}

// Groups divides an output such as boxes beside scores, the largest group first. Most outputs have no groups.
// Some detectors put their few columns ahead of their many anchors, so a shorter axis before the last is tried too.
func (o *Output) Groups() []Group {
	groups := o.columns.groups()
	if groups == nil && len(o.rows.lines) < len(o.columns.lines) {
		return o.rows.groups()
	}
	return groups
}

func (a *axis) groups() []Group {
	if a.changed {
		return nil
	}
	bySize := make([]int, len(a.lines))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(i, j int) int { return cmp.Compare(a.lines[j].peak, a.lines[i].peak) })
	var groups []Group
	for rank, i := range bySize {
		if peak := a.lines[i].peak; rank == 0 || groupGap*peak <= a.lines[bySize[rank-1]].peak && peak > minGroupPeak {
			groups = append(groups, Group{Axis: a.index, Peak: peak})
		}
		group := &groups[len(groups)-1]
		group.Add(a.lines[i].Sums)
		group.Columns = append(group.Columns, i)
	}
	groups = slices.DeleteFunc(groups, func(g Group) bool {
		slices.Sort(g.Columns)
		return g.Peak < a.lines[bySize[0]].peak && float64(len(g.Columns)) < minGroupShare*float64(len(a.lines))
	})
	if len(groups) < 2 {
		return nil
	}
	return groups
}
