package calibrate

import (
	"cmp"
	"slices"
)

// ranked is how many samples are remembered at each end of a value's range.
const ranked = 16

// sampleID is a sample's set, by position in Stats.sets, and its index in the user's data.
type sampleID struct{ set, index int }

func (a sampleID) compare(b sampleID) int {
	return cmp.Or(cmp.Compare(a.set, b.set), cmp.Compare(a.index, b.index))
}

type extreme struct {
	value  float32
	sample sampleID
}

// before breaks ties by sample, so that the order of arrival does not matter.
func (a extreme) before(b extreme) int {
	return cmp.Or(cmp.Compare(b.value, a.value), a.sample.compare(b.sample))
}

// ranking holds the greatest extremes, the greatest first.
type ranking []extreme

// with may change r in place.
func (r ranking) with(e extreme) ranking {
	if len(r) == ranked {
		if r[ranked-1].before(e) <= 0 {
			return r
		}
		r = r[:ranked-1]
	}
	at, _ := slices.BinarySearchFunc(r, e, extreme.before)
	return slices.Insert(r, at, e)
}

func (r ranking) plus(other ranking) ranking {
	sum := slices.Clone(r)
	for _, e := range other {
		sum = sum.with(e)
	}
	return sum
}
