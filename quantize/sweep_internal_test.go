package quantize

import (
	"testing"

	"github.com/qtool-dev/qtool/cost"
)

func TestPointBeatsOnlyWhatItMatchesInAll(t *testing.T) {
	point := func(decibels float64, flash, arena int, time float64, missed ...string) Point {
		return Point{decibels: decibels, Cost: cost.Estimate{FlashBytes: flash, ArenaBytes: arena, Time: time}, Missed: missed}
	}
	other := point(30, 10, 10, 10)
	for want, points := range map[bool][]Point{
		true:  {point(31, 10, 10, 10), point(30, 9, 10, 10), point(30, 10, 9, 10), point(30, 10, 10, 9)},
		false: {other, point(29, 1, 1, 1), point(40, 11, 1, 1), point(40, 1, 11, 1), point(40, 1, 1, 11), point(40, 1, 1, 1, "a rule")},
	} {
		for _, p := range points {
			if p.beats(other) != want {
				t.Errorf("%+v: want %t", p, want)
			}
		}
	}
}
