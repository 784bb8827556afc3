package metric

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
)

// boxColumns is how many coordinates a detector puts ahead of its scores.
const boxColumns = 4

var scoreWords = regexp.MustCompile(`(?i)logit|prob|score|class|softmax`)

// classification reads an output as a score for each class.
type classification struct {
	*Model
	output int
	// scoresOf gives nil if the output cannot be read this way.
	scoresOf func(Result) []float32
	about    string
	// plain says that the output is no more than those scores, and fromImage that the input is a picture.
	plain, fromImage bool
	classes          int
	logits, unfit    bool

	top1, top5, agreement, change Paired
	byClass                       map[int]Paired
	positives                     int
	binary                        ranking
}

func startClassification(m *Model) []Metric {
	var metrics []Metric
	for _, way := range []classification{
		{scoresOf: func(r Result) []float32 { return bestOfRows(r, 0) }, about: "class scores"},
		{scoresOf: func(r Result) []float32 { return bestOfRows(r, boxColumns) }, about: "class scores behind boxes"},
		{scoresOf: loneProbability, about: "the probability of one class"},
		{scoresOf: loneLogit, about: "the logit of one class"},
	} {
		metrics = append(metrics, each(func(m *Model, output int) Metric {
			c := way
			c.Model, c.output, c.byClass = m, output, map[int]Paired{}
			return &c
		})(m)...)
	}
	return append(metrics, each(func(m *Model, output int) Metric {
		return &classID{Model: m, output: output, byClass: map[int]Paired{}}
	})(m)...)
}

// bestOfRows gives each column from first on its highest score in any row. Only several rows may leave columns out.
func bestOfRows(r Result, first int) []float32 {
	width := r.Width()
	if width-first < 2 || len(r.Values) < width || first > 0 && r.isRow() {
		return nil
	}
	best := slices.Clone(r.Values[first:width])
	for row := range slices.Chunk(r.Values[width:], width) {
		for i, x := range row[first:] {
			if x > best[i] {
				best[i] = x
			}
		}
	}
	return best
}

func loneProbability(r Result) []float32 {
	if len(r.Values) != 1 {
		return nil
	}
	return []float32{1 - r.Values[0], r.Values[0]}
}

func loneLogit(r Result) []float32 {
	if len(r.Values) != 1 {
		return nil
	}
	return []float32{0, r.Values[0]}
}

func (c *classification) Add(p Pair) (float64, bool) {
	float, label := p.Float[c.output], p.Truth.Label
	if !IsReal(float.Type) || !float.isRow() && label < 0 {
		return 0, false
	}
	want, got := c.scoresOf(float), c.scoresOf(p.Quantized[c.output])
	if want == nil || len(got) != len(want) || len(float.Values) == 1 && want[0] != 0 && !Probabilities(want, 2) {
		return 0, false
	}
	width, _ := imageSize(p.Truth)
	c.classes, c.plain, c.fromImage = len(want), float.isRow(), width > 0
	c.logits = c.logits || !Probabilities(want, len(want))
	c.agreement.Add(1, Agreement(want, got))
	c.change.Add(0, largestChange(c.probabilities(want), c.probabilities(got)))
	if c.unfit = c.unfit || label < 0 || label >= len(want); !c.unfit {
		c.top1.Add(TopK(want, label, 1), TopK(got, label, 1))
		c.top5.Add(TopK(want, label, 5), TopK(got, label, 5))
		class := c.byClass[label]
		class.Add(TopK(want, label, 1), TopK(got, label, 1))
		c.byClass[label] = class
	}
	if len(want) == 2 && want[1] > want[0] {
		c.positives++
	}
	if len(want) == 2 && !c.unfit {
		c.binary.add(p.Fold, label == 1, want[1]-want[0], got[1]-got[0])
	}
	return 0, true
}

func (c *classification) probabilities(scores []float32) []float32 {
	if !c.logits {
		return scores
	}
	probabilities, _ := softmax(scores)
	return probabilities
}

func largestChange(want, got []float32) (largest float64) {
	for i, x := range want {
		largest = max(largest, math.Abs(float64(x-got[i])))
	}
	return largest
}

func (c *classification) Reading() Reading {
	port := c.Outputs[c.output]
	// Decoders add up logarithms, and so feel the far tail that no answer shows.
	r := Reading{Outputs: []int{c.output}, About: c.about, Classes: c.classes, Valued: port.Producer == "LOG_SOFTMAX"}
	// Encoders have widths that suit their hardware, so a long row of another width is a list of classes.
	named := port.named(scoreWords) || r.Valued || len(c.Names) == c.classes || c.fromImage && c.classes > 100 && c.classes%32 != 0
	if r.Likely = c.plain && named && !port.named(featureWords) && port.Producer != "LOGISTIC"; !c.logits {
		r.Likely = c.plain && (named || port.Producer == "LOGISTIC" || port.Errors.Distributions())
	}
	if c.plain {
		r.AgainstFloat = []Score{c.agreement.score("agreement"), c.change.score("probability_error")}
	}
	if n := c.agreement.Count; c.classes == 2 && port.Errors.columns.size == 1 && c.positives == 0 && n > 1 {
		r.Doubt = fmt.Sprintf("the float model says no to all %d samples, so they show nothing of what it should find; add some that it says yes to", n)
	}
	if c.unfit {
		return r
	}
	r.ByClass, r.Labelled = c.byClass, []Score{c.top1.score("top1")}
	r.Labelled[0].Chance = 100 / float64(c.classes)
	if c.classes > 5 {
		r.Labelled = append(r.Labelled, c.top5.score("top5"))
		r.Labelled[1].Chance = 500 / float64(c.classes)
	}
	// With one class in four or fewer, always giving the other scores well in top-1.
	if fewer := min(c.byClass[0].Count, c.byClass[1].Count); c.classes == 2 && fewer > 0 && 4*fewer <= c.top1.Count {
		c.binary.inverted = c.byClass[0].Count == fewer
		r.Labelled = append(c.binary.scores(), r.Labelled...)
	}
	return r
}

func (c *classification) Answer(_ *dataset.Sample, outputs []Result) Answer {
	scores := c.probabilities(c.scoresOf(outputs[c.output]))
	class := slices.Index(scores, slices.Max(scores))
	return Answer{Text: fmt.Sprintf("%s (%.2f)", c.className(class, c.classes), slices.Max(scores))}
}

// classID reads an output that is the chosen class itself.
type classID struct {
	*Model
	output          int
	unfit           bool
	top1, agreement Paired
	byClass         map[int]Paired
}

func (c *classID) Add(p Pair) (float64, bool) {
	want, got, label := p.Float[c.output], p.Quantized[c.output], p.Truth.Label
	if IsReal(want.Type) || len(want.Values) != 1 || len(got.Values) != 1 {
		return 0, false
	}
	hits := lists.Map([][]int{want.Ints(), got.Ints()}, func(id []int) float64 { return share(id[0] == label) })
	c.unfit = c.unfit || label < 0
	c.agreement.Add(1, share(want.Ints()[0] == got.Ints()[0]))
	c.top1.Add(hits[0], hits[1])
	class := c.byClass[label]
	class.Add(hits[0], hits[1])
	c.byClass[label] = class
	return 0, true
}

func (c *classID) Reading() Reading {
	r := Reading{Outputs: []int{c.output}, About: "the chosen class", Likely: len(c.Outputs) == 1, AgainstFloat: []Score{c.agreement.score("agreement")}}
	if !c.unfit {
		r.ByClass, r.Labelled = c.byClass, []Score{c.top1.score("top1")}
	}
	return r
}

func (c *classID) Answer(_ *dataset.Sample, outputs []Result) Answer {
	return Answer{Text: c.className(outputs[c.output].Ints()[0], 0)}
}

func share(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
