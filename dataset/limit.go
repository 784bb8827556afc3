package dataset

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
)

// limited returns at most limit samples, in their order: the first of an ordered set, and otherwise
// a seeded choice that takes from each class in turn.
func (s *Set) limited(limit int) *Set {
	if limit <= 0 || limit >= s.Len() {
		return s
	}
	if s.ordered {
		return s.Subset(lists.Below(limit))
	}
	shuffled := rand.New(rand.NewPCG(1, 0)).Perm(s.Len())
	if s.Labelled() {
		turn, taken := make([]int, s.Len()), map[int]int{}
		for _, i := range shuffled {
			p, row := s.locate(i)
			turn[i] = taken[p.labels[row]]
			taken[p.labels[row]]++
		}
		slices.SortStableFunc(shuffled, func(a, b int) int { return cmp.Compare(turn[a], turn[b]) })
	}
	slices.Sort(shuffled[:limit])
	return s.Subset(shuffled[:limit])
}
