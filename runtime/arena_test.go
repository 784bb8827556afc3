package runtime

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFreeListNeverOverlapsAndReusesAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var space freeList
	var live []gap
	peak, held := 0, 0
	for range 5000 {
		if len(live) > random.IntN(20) {
			i := random.IntN(len(live))
			space.release(live[i].start, live[i].end-live[i].start)
			held, live = held-(live[i].end-live[i].start), slices.Delete(live, i, i+1)
			continue
		}
		size := random.IntN(100)
		start := space.take(size)
		if slices.ContainsFunc(live, func(g gap) bool { return max(g.start, start) < min(g.end, start+size) }) || start+size > space.size {
			t.Fatalf("got %d bytes at %d of %d, beside %v", size, start, space.size, live)
		}
		live, held = append(live, gap{start, start + size}), held+size
		peak = max(peak, held)
	}
	for _, g := range live {
		space.release(g.start, g.end-g.start)
	}
	if !slices.Equal(space.gaps, []gap{{0, space.size}}) || space.size > 2*peak {
		t.Errorf("an arena of %d bytes, for a peak of %d, ends with the gaps %v", space.size, peak, space.gaps)
	}
}
