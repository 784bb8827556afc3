package calibrate

import (
	"math"
	"slices"
)

// negative is added to the magnitude of a bin to give the leading bits of its values, if they have their sign set.
const negative = 256 * octave

// tally is a histogram that is quick to count in: a page of bins for each sign and exponent that occurs.
type tally [2 * negative / octave]*[octave]int64

func (t *tally) add(leadingBits uint32, count int64) {
	page := t[leadingBits/octave]
	if page == nil {
		page = new([octave]int64)
		t[leadingBits/octave] = page
	}
	page[leadingBits%octave] += count
}

func (t *tally) addEach(values []uint32) {
	for _, bits := range values {
		t.add(bits>>binShift, 1)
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
func suitLanes(values int) bool { return values >= 1<<12 && values <= math.MaxInt32 }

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
	left -= l.drain(t, 0) + l.drain(t, negative)
	for bin := uint32(binOf(peak)); left > 0; bin-- {
		left -= l.drain(t, bin) + l.drain(t, negative+bin)
	}
}

func (l *lanes) drain(t *tally, leadingBits uint32) int64 {
	c := &l[leadingBits]
	count := int64(c[0] + c[1] + c[2] + c[3])
	if count > 0 {
		t.add(leadingBits, count)
		*c = [4]uint32{}
	}
	return count
}
