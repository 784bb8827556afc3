package calibrate

import (
	"maps"
	"slices"
)

// Outlier is a sample far outside the rest.
type Outlier struct {
	// Signature is the key of the signature that the sample fed, and Index its position in the user's data.
	Signature string
	Index     int
}

const (
	// outlierGap is the least factor between the peak of an outlier and those of all ordinary samples.
	outlierGap = 8
	// At most one sample in outlierRarity can be an outlier.
	outlierRarity = 16
)

// Outliers returns the few samples, in order, that stand apart in a model input or in half of all values.
//
// Samples stand apart in a value if their greatest magnitude is at least 8 times that of every other sample,
// and that factor also exceeds the one from the median sample to the greatest of the others. The second rule lets
// heavy tails pass, such as those of loudness. At most 15 samples, and one in 16, stand apart in one value.
func (s *Stats) Outliers() []Outlier {
	var outliers []Outlier
	for _, id := range s.outliers() {
		outliers = append(outliers, Outlier{s.sets[id.set].Signature, id.index})
	}
	return outliers
}

func (s *Stats) outliers() []sampleID {
	// Only the values that a set reached have a vote on its samples.
	votes, voters := map[sampleID]int{}, make([]int, len(s.sets))
	for id, v := range s.values {
		if len(v.highest) == 0 {
			continue
		}
		voters[v.highest[0].sample.set]++
		for _, sample := range v.apart() {
			votes[sample]++
			if slices.Contains(s.sets[sample.set].Inputs, id) {
				votes[sample] += len(s.values)
			}
		}
	}
	maps.DeleteFunc(votes, func(sample sampleID, n int) bool { return 2*n < voters[sample.set] })
	return slices.SortedFunc(maps.Keys(votes), sampleID.compare)
}

func (v *ValueStats) apart() []sampleID {
	// The samples with the greatest magnitudes are among those that are ranked at either end.
	var peaks []extreme
	for _, e := range slices.SortedFunc(slices.Values(slices.Concat(v.highest, v.lowest)), extreme.before) {
		if !slices.ContainsFunc(peaks, func(p extreme) bool { return p.sample == e.sample }) {
			peaks = append(peaks, e)
		}
	}
	median := v.peaks.Quantile(0.5)
	for n := min(ranked-1, len(peaks)-1, int(v.peaks.Total()/outlierRarity)); n > 0 && median > 0; n-- {
		if rest := peaks[n].value; rest > 0 && peaks[n-1].value/rest >= max(outlierGap, rest/median) {
			samples := make([]sampleID, n)
			for i := range samples {
				samples[i] = peaks[i].sample
			}
			return samples
		}
	}
	return nil
}

// WithoutOutliers returns statistics whose Min and Max are those of all samples but the [Stats.Outliers],
// or s itself if there are none. Histograms and the ranges of channels are only cut to the new range;
// to have them exact, measure the other samples again. A value that only outliers reached keeps its statistics.
func (s *Stats) WithoutOutliers() *Stats {
	outliers := s.outliers()
	if len(outliers) == 0 {
		return s
	}
	without := func(r ranking) ranking {
		return slices.DeleteFunc(slices.Clone(r), func(e extreme) bool { return slices.Contains(outliers, e.sample) })
	}
	rest := *s
	rest.values = maps.Clone(s.values)
	for id, v := range s.values {
		cut := *v
		if cut.highest, cut.lowest = without(v.highest), without(v.lowest); len(cut.highest) > 0 && len(cut.lowest) > 0 {
			cut.narrow()
			rest.values[id] = &cut
		}
	}
	return &rest
}

// narrow cuts everything to the range of the ranked samples.
func (v *ValueStats) narrow() {
	v.findRange()
	all := v.Histogram.Total()
	v.Histogram, v.peaks = v.Histogram.within(v.Min, v.Max), v.peaks.within(0, max(v.Max, -v.Min))
	v.Count -= all - v.Histogram.Total()
	v.ChannelMin, v.ChannelMax = slices.Clone(v.ChannelMin), slices.Clone(v.ChannelMax)
	for c := range v.ChannelMin {
		if v.ChannelMin[c] <= v.ChannelMax[c] {
			v.ChannelMin[c], v.ChannelMax[c] = min(max(v.ChannelMin[c], v.Min), v.Max), min(max(v.ChannelMax[c], v.Min), v.Max)
		}
	}
}
