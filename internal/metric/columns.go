package metric

import (
	"cmp"
	"slices"
)

const (
	// groupGap is how many times smaller than all larger columns a column must be to begin a group.
	groupGap = 8
	// A group is as good as zero if it stays under minGroupPeak, so probabilities alone never form groups.
	minGroupPeak = 1.0 / groupGap
	// A group of small columns is a few stragglers if it holds less than minGroupShare of the columns.
	minGroupShare = 1.0 / 8
)

// Group is columns of like size, in an output whose other columns are far larger or smaller.
type Group struct {
	Estimate
	Axis int
	// Columns holds indices along the axis, in ascending order.
	Columns []int
	Peak    float64

	variation *Estimate
}

// Columns gives the SQNR of each index of the last axis, or nil if that axis changed its size.
func (o *Output) Columns() []float64 {
	if o.columns.changed {
		return nil
	}
	sqnrs := make([]float64, o.columns.size)
	for i, column := range o.columns.totals() {
		sqnrs[i] = column.SQNR()
	}
	return sqnrs
}

// Groups divides an output such as boxes beside scores, the largest group first. Most outputs have no groups.
// Some detectors put their few columns ahead of their many anchors, so a shorter axis before the last is tried too.
func (o *Output) Groups() []Group {
	groups := o.columns.groups()
	if groups == nil && o.rows.size < o.columns.size {
		return o.rows.groups()
	}
	return groups
}

func (a *axis) groups() []Group {
	if a.changed {
		return nil
	}
	lines, bySize := a.totals(), a.indices()
	slices.SortStableFunc(bySize, func(i, j int) int { return cmp.Compare(lines[j].peak, lines[i].peak) })
	var groups []Group
	for rank, i := range bySize {
		if peak := lines[i].peak; rank == 0 || groupGap*peak <= lines[bySize[rank-1]].peak && peak > minGroupPeak {
			groups = append(groups, Group{Axis: a.index, Peak: peak})
		}
		group := &groups[len(groups)-1]
		group.Columns = append(group.Columns, i)
	}
	groups = slices.DeleteFunc(groups, func(g Group) bool {
		slices.Sort(g.Columns)
		return g.Peak < lines[bySize[0]].peak && float64(len(g.Columns)) < minGroupShare*float64(len(lines))
	})
	if len(groups) < 2 {
		return nil
	}
	for i, g := range groups {
		groups[i].Estimate, groups[i].variation = estimate(a.sums(g.Columns, nil)), a.variation(g.Columns)
	}
	return groups
}
