package compare

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
)

// Samples that are scaled wrongly drive both models alike, so no figure shows them. This file looks for other signs.

const (
	// leastAnswers is the fewest independent samples whose answers say anything.
	leastAnswers = 8
	// nearlyAll is the share of the samples from which an answer counts as always given.
	nearlyAll = 0.9
	// certain is the probability of an answer that leaves no doubt.
	certain = 0.9999
)

// answerTally counts the float model's answers in one output.
type answerTally struct {
	// classes counts the highest scores of an output that is one row, and sure those that are certain.
	classes map[int]int
	sure    int
	first   *uint32
	varies  bool
}

func (t *answerTally) add(want metric.Result) {
	if !t.varies {
		sum := crc32.ChecksumIEEE(want.Data)
		t.first, t.varies = &sum, t.first != nil && *t.first != sum
	}
	if len(want.Values) < 2 || len(want.Values) != want.Width() {
		return
	}
	if t.classes == nil {
		t.classes = map[int]int{}
	}
	highest := slices.Max(want.Values)
	t.classes[slices.Index(want.Values, highest)]++
	if highest >= certain && metric.Probabilities(want.Values, want.Width()) {
		t.sure++
	}
}

// commonest is the class that was chosen most, and how often.
func (t *answerTally) commonest() (class, count int) {
	for _, c := range slices.Sorted(maps.Keys(t.classes)) {
		if t.classes[c] > count {
			class, count = c, t.classes[c]
		}
	}
	return class, count
}

// isImage reports whether a shape has two sides and 1, 3 or 4 channels, first or last.
func isImage(shape ir.Shape) bool {
	channels := []int{1, 3, 4}
	return len(shape) == 4 && (slices.Contains(channels, shape[3]) || slices.Contains(channels, shape[1]))
}

const fixScaling = "prepare the samples as in training: scale arrays before you save them, and images with --normalize"

func (t *tally) scalingDoubts(outputs []Output) (doubts []string) {
	samples := t.set.Len()
	enough, overconfident := len(t.set.Sequences()) >= leastAnswers, false
	for i, output := range t.outputs {
		overconfident = overconfident || enough && float64(output.answers.sure) >= nearlyAll*float64(samples)
		class, count := output.answers.commonest()
		if enough && outputs[i].classifies && float64(count) >= nearlyAll*float64(samples) && !t.task.expects(class, count) {
			doubts = append(doubts, fmt.Sprintf("the float model's answer hardly varies: it is class %d on %d of %d samples, "+
				"so the figures say little; unless the samples are all of that class, %s", class, count, samples, fixScaling))
		}
	}
	if enough && len(doubts) == 0 && !slices.ContainsFunc(t.outputs, func(o *outputTally) bool { return o.answers.varies }) {
		doubts = append(doubts, fmt.Sprintf("the float model's answer never varies on %d samples, so the figures say little; %s", samples, fixScaling))
	}
	for _, in := range t.inputs {
		switch lo, hi, known := pixelRange(in.normalization); {
		case known && conflicts(in.Input, lo, hi):
			doubts = append(doubts, fmt.Sprintf("the model's metadata has input %q span %s, but these samples span %s; %s",
				in.Name, display.Span(lo, hi), display.Span(in.Min, in.Max), fixScaling))
		case !known && overconfident && in.pixels && in.Max > 1:
			doubts = append(doubts, fmt.Sprintf("input %q gets whole numbers from %s, and the float model is certain of nearly every answer, "+
				"as it would be if it were trained on smaller values; unless it takes raw pixels, %s", in.Name, display.Span(in.Min, in.Max), fixScaling))
		}
	}
	return doubts
}

// pixelRange is what a normalization makes of the values from 0 to 255.
func pixelRange(n ir.Normalization) (lo, hi float32, known bool) {
	var ends []float32
	for c := range max(len(n.Mean), len(n.Std)) {
		if len(n.Mean) == 0 || len(n.Std) == 0 || !(n.Std[c%len(n.Std)] > 0) {
			return 0, 0, false
		}
		mean, std := n.Mean[c%len(n.Mean)], n.Std[c%len(n.Std)]
		ends = append(ends, (0-mean)/std, (255-mean)/std)
	}
	if ends == nil {
		return 0, 0, false
	}
	return slices.Min(ends), slices.Max(ends), true
}

// conflicts allows for the overshoot of resizing. Pictures may be dull, so samples that merely span too little must
// also fit one of the usual ranges, 0..1 and −1..1, where that is no more than half the right one.
func conflicts(in Input, lo, hi float32) bool {
	const overshoot = 0.2
	fits := func(from, to float32) bool { return in.Min >= from && in.Max <= to && 2*(to-from) <= 1.01*(hi-lo) }
	return in.Min < lo-overshoot*(hi-lo) || in.Max > hi+overshoot*(hi-lo) || fits(0, 1) || fits(-1, 1) ||
		in.Max-in.Min < leastFilled*(hi-lo)
}
