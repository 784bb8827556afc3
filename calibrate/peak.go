package calibrate

// LeastPeak is the greatest magnitude in the sample where that is least, to within a bin of a [Histogram].
func (v *ValueStats) LeastPeak() float32 {
	if v.peaks.Total() == 0 { // Statistics that a rewrite derived know only of all samples together.
		return max(v.Max, -v.Min)
	}
	return v.peaks.Quantile(0)
}
