package calibrate

import (
	"math"
	"slices"
)

// negative is added to the magnitude of a bin to give the leading bits of its values, if they have their sign set.
const negative = 256 * octave

// tally is a histogram that is quick to count in: a page of bins for each sign and exponent that occurs.
type tally [2 * negative / octave]*[octave]int64

func (t *tally) page(i uint32) *[octave]int64 {
	if t[i] == nil {
		t[i] = new([octave]int64)
	}
	return t[i]
}

func (t *tally) addEach(values []uint32) {
	for _, bits := range values {
		t.page(bits >> binShift / octave)[bits>>binShift%octave]++
	}
}

// histogram leaves out what is not finite.
func (t *tally) histogram() Histogram {
	var h Histogram
	for exponent, page := range slices.Backward(t[negative/octave:][:infiniteBin/octave]) {
		for i := octave - 1; page != nil && i >= 0; i-- {
			h.extend(-(exponent*octave + i), page[i])
		}
	}
	for exponent, page := range t[:infiniteBin/octave] {
		for i := 0; page != nil && i < octave; i++ {
			h.extend(exponent*octave+i, page[i])
		}
	}
	return h
}

// lanes counts a large tensor over twice as fast as a tally does. Neighbouring elements often fall in one bin,
// and with counters of their own they need not wait for each other. It is empty between uses.
type lanes [2 * negative][4]uint32

// suitLanes reports whether so many values save more time than emptying the lanes costs, and overflow none.
func suitLanes(values int) bool { return values >= 1<<11 && values <= math.MaxInt32 }

// count adds finite values, whose greatest magnitude is peak, to a tally.
func (l *lanes) count(t *tally, values []uint32, peak float32) {
	left := int64(len(values) &^ 3)
	for i := 0; i+4 <= len(values); i += 4 {
		four := (*[4]uint32)(values[i : i+4])
		l[four[0]>>binShift][0]++
		l[four[1]>>binShift][1]++
		l[four[2]>>binShift][2]++
		l[four[3]>>binShift][3]++
	}
	t.addEach(values[left:])
	// Nearly all values are zero or within a few octaves of the peak.
	left -= l.drain(t, 0) + l.drain(t, negative/octave)
	for page := uint32(binOf(peak)) / octave; left > 0; page-- {
		left -= l.drain(t, page) + l.drain(t, negative/octave+page)
	}
}

// drain moves a page's counts to the tally, and returns their sum.
func (l *lanes) drain(t *tally, page uint32) (sum int64) {
	from := (*[octave][4]uint32)(l[page*octave:])
	if *from == [octave][4]uint32{} {
		return 0
	}
	to := t.page(page)
	for i := range from {
		count := int64(from[i][0] + from[i][1] + from[i][2] + from[i][3])
		to[i], sum = to[i]+count, sum+count
	}
	clear(from[:])
	return sum
}
