package dataset

// Index returns the [Sample.Index] of sample i, without reading it.
func (s *Set) Index(i int) int { return s.picks[i] }
