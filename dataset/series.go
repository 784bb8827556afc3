package dataset

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// series is the arrays NAME/0, NAME/1 and so on, or those of one .npy file. Each is a sample of its own shape, or a batch.
type series []*npy.Array

func openSeries(members []func() (*npy.Array, error)) (column, error) {
	s := make(series, len(members))
	for i, open := range members {
		var err error
		if s[i], err = open(); err != nil {
			return nil, fmt.Errorf("sample %d: %w", i, err)
		}
	}
	return s, nil
}

func (s series) Len() int { return len(s) }

func (s series) Row(i int, buffer []byte) (ir.Tensor, error) { return s[i].AsRow().Row(0, buffer) }

// samplesFor takes the arrays as samples of an input, or else as batches of them.
func (s series) samplesFor(in input) (column, error) {
	misfit := slices.IndexFunc(s, func(a *npy.Array) bool { return !in.fits(a.Shape) })
	if misfit < 0 {
		return s, nil
	}
	noBatch := func(a *npy.Array) bool { return !in.takesRowsOf(a) }
	if i := slices.IndexFunc(s, func(a *npy.Array) bool { return noBatch(a) && !in.fits(a.Shape) }); i >= 0 {
		return nil, fmt.Errorf("at index %d, %w", i, in.shapeError(s[i].Shape))
	}
	batches := slices.Clone(s)
	for i, a := range s {
		if noBatch(a) {
			batches[i] = a.AsRow()
		}
	}
	return batches.unbatched(), nil
}

func (in input) takesRowsOf(a *npy.Array) bool { return len(a.Shape) > 0 && in.fits(a.Shape[1:]) }

// unbatched returns the column of all the arrays' rows.
func (s series) unbatched() column {
	ends, total := make([]int, len(s)), 0
	for i, array := range s {
		total += min(array.Len(), array.Shape.Elements())
		ends[i] = total
	}
	return computed{total, func(row int, buffer []byte) (ir.Tensor, error) {
		i, _ := slices.BinarySearch(ends, row+1)
		return s[i].Row(row-ends[i]+s[i].Len(), buffer)
	}}
}

// splitBatches makes a sample of each row, where whole batches fit because the model leaves its batch size open.
// An open first axis is something else, such as time or the nodes of a graph, if the inputs and labels disagree on its
// size, if no output or label has it, or if it is the only axis of some numbers.
func (p *part) splitBatches(f *ir.Func) {
	opensFirst := func(v *ir.Value) bool { return len(v.Dynamic) > 0 && v.Dynamic[0] < 0 }
	var first series
	hasRows := false
	for i, feed := range p.feeds {
		if feed == nil {
			continue
		}
		s, _ := feed.(series)
		if first == nil {
			first = s
		}
		in := p.inputs[i]
		batchOf := func(a, b *npy.Array) bool {
			shape, _ := in.fit(a.Shape)
			return in.takesRowsOf(a) && a.Len() == b.Len() && shape[0] == a.Len()
		}
		if s == nil || !opensFirst(in.Value) || !slices.EqualFunc(s, first, batchOf) {
			return
		}
		hasRows = hasRows || len(graph.Pattern(in.Value)) > 1 || in.DType == ir.String
	}
	oneLabelEach := false
	if labels, ok := p.targets.(series); ok {
		oneLabelEach = !slices.EqualFunc(labels, first, func(a, b *npy.Array) bool { return a.Len() == b.Len() })
	} else if p.targets != nil {
		oneLabelEach = p.targets.Len() == first.Len()
	}
	if !hasRows || oneLabelEach || p.targets == nil && !slices.ContainsFunc(f.Outputs, opensFirst) {
		return
	}
	for i, feed := range p.feeds {
		if s, ok := feed.(series); ok {
			p.feeds[i] = s.unbatched()
		}
	}
}
