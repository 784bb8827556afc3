package drive

import (
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// Count is the number of samples in all sets.
func Count(data dataset.Data) (n int) {
	return lists.Sum(data, func(set *dataset.Set) int { return set.Len() })
}

// Where returns the samples that keep passes, by their sets and positions. A set left empty is left out.
func Where(data dataset.Data, keep func(set *dataset.Set, i int) bool) (kept dataset.Data) {
	for _, set := range data {
		var indices []int
		for i := range set.Len() {
			if keep(set, i) {
				indices = append(indices, i)
			}
		}
		if len(indices) > 0 {
			kept = append(kept, set.Subset(indices))
		}
	}
	return kept
}

// Spread returns at most n samples of each set: the first of a stream, and otherwise an even spread.
func Spread(data dataset.Data, n int) dataset.Data {
	return Where(data, func(set *dataset.Set, i int) bool {
		if set.Ordered() {
			return i < n
		}
		return i*n%set.Len() < n
	})
}

// Rebind returns the samples for a module with the same inputs, whose outputs may be split or cut short of its last ops.
// A set stays as it is if the module lacks its signature, or an output that it feeds back.
func Rebind(data dataset.Data, m *ir.Module) dataset.Data {
	data, entries := slices.Clone(data), m.Entries()
	for k, set := range data {
		at := slices.IndexFunc(entries, func(s ir.Signature) bool { return s.Key == set.Signature.Key })
		if at < 0 {
			continue
		}
		changed := *set
		changed.Signature, changed.FeedBack = entries[at], slices.Clone(set.FeedBack)
		for i, link := range set.FeedBack {
			changed.FeedBack[i].Output = slices.Index(graph.PortNames(entries[at].Outputs), set.Signature.Outputs[link.Output].Name)
		}
		if !slices.ContainsFunc(changed.FeedBack, func(link dataset.FeedBack) bool { return link.Output < 0 }) {
			data[k] = &changed
		}
	}
	return data
}
