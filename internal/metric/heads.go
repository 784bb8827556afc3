package metric

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
)

var selecting = regexp.MustCompile(`^(NON_MAX_SUPPRESSION|TOPK|TFLite_Detection_PostProcess)`)

// found is a box that a detector gives, in the detector's own units.
type found struct {
	dataset.Box
	score float32
}

// head is a way to read a detector's outputs.
type head struct {
	about   string
	outputs []int
	likely  bool
	// decode lists the detections, the best first.
	decode func(outputs []Result) []found
}

// headFinder returns nil unless the float model's outputs for a sample look like a kind of head.
type headFinder func(m *Model, p Pair) *head

func isWhole(x float32) bool { return x >= 0 && x == float32(int32(x)) }

func all(values []float32, holds func(float32) bool) bool {
	return !slices.ContainsFunc(values, func(x float32) bool { return !holds(x) })
}

func bestFirst(boxes []found) []found {
	slices.SortStableFunc(boxes, func(a, b found) int { return cmp.Compare(b.score, a.score) })
	return boxes
}

func foundAt(left, top, right, bottom, score, class float32) found {
	return found{dataset.Box{Class: int(math.Round(float64(class))), Left: float64(left), Top: float64(top), Right: float64(right), Bottom: float64(bottom)}, score}
}

// asRows reads rows of four corners, a score and a class. Rows with no score are padding.
func asRows(m *Model, p Pair) *head {
	at := slices.IndexFunc(p.Float, func(r Result) bool { return IsReal(r.Type) && len(r.Shape) > 1 && r.Width() == 6 })
	if at < 0 {
		return nil
	}
	for row := range slices.Chunk(p.Float[at].Values, 6) {
		if !Probabilities(row[4:5], 1) || !isWhole(row[5]) && row[4] > 0 {
			return nil
		}
	}
	return &head{"rows of box, score and class", []int{at}, m.Selects, func(outputs []Result) (boxes []found) {
		for row := range slices.Chunk(outputs[at].Values, 6) {
			if len(row) == 6 && row[4] > 0 {
				boxes = append(boxes, foundAt(row[0], row[1], row[2], row[3], row[4], row[5]))
			}
		}
		return bestFirst(boxes)
	}}
}

// asParts reads the outputs of the post-process op and its like: boxes with y first, classes, scores, and perhaps a count.
func asParts(m *Model, p Pair) *head {
	corners := slices.IndexFunc(p.Float, func(r Result) bool { return len(r.Shape) > 1 && r.Width() == boxColumns })
	if corners < 0 || len(p.Float) > 4 {
		return nil
	}
	parts := slices.DeleteFunc(lists.Below(len(p.Float)), func(i int) bool {
		return i == corners || boxColumns*len(p.Float[i].Values) != len(p.Float[corners].Values) || len(p.Float[i].Shape) < len(p.Float[corners].Shape)-1
	})
	if len(parts) != 2 {
		return nil
	}
	classes, scores := parts[0], parts[1]
	if !all(p.Float[classes].Values, isWhole) || !all(p.Float[scores].Values, func(x float32) bool { return x <= 1 }) ||
		strings.Contains(strings.ToLower(m.Outputs[classes].Name), "score") {
		classes, scores = scores, classes
	}
	if !all(p.Float[classes].Values, isWhole) {
		return nil
	}
	return &head{"boxes, classes and scores", lists.Below(len(p.Float)), m.Selects, func(outputs []Result) (boxes []found) {
		for i, score := range outputs[scores].Values[:min(len(outputs[scores].Values), len(outputs[classes].Values), len(outputs[corners].Values)/boxColumns)] {
			if box := outputs[corners].Values[boxColumns*i:]; score > 0 {
				boxes = append(boxes, foundAt(box[1], box[0], box[3], box[2], score, outputs[classes].Values[i]))
			}
		}
		return bestFirst(boxes)
	}}
}
