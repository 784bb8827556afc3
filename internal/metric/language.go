package metric

import (
	"math"
	"regexp"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

var (
	maskWords     = regexp.MustCompile(`(?i)mask`)
	notTokenWords = regexp.MustCompile(`(?i)mask|pos|type|segment`)
	hiddenWords   = regexp.MustCompile(`(?i)hidden|embed|feature`)
)

// language reads an output as the logits of the next token, at each position of a text.
type language struct {
	*Model
	output int
	used   folds
	// positions counts those that are no padding, and predictions those of them whose next token is known.
	positions, predictions, divergence, same byFold
	surprise                                 [2]byFold
	probabilities                            bool
	// centered holds the errors of logits less their mean, which no probability feels.
	centered [Folds]Sums
	// reach is the greatest token, as a share of the vocabulary.
	reach float64
}

func startLanguage(m *Model) []Metric {
	return each(func(m *Model, output int) Metric {
		return &language{Model: m, output: output, probabilities: m.Outputs[output].Producer == "SOFTMAX"}
	})(m)
}

// text finds the tokens, and which of them are no padding. alone is false if another input could hold the tokens.
func (l *language) text(sample *dataset.Sample, length int) (tokens, kept []int, alone bool) {
	alone, kept = true, slices.Repeat([]int{1}, length)
	for i, t := range sample.Inputs {
		switch name := l.Signature.Inputs[i].Name; {
		case t.Shape.Elements() != length || t.DType == ir.String:
		case maskWords.MatchString(name):
			kept = t.Ints()
		case !IsReal(t.Type) && !notTokenWords.MatchString(name):
			tokens, alone = t.Ints(), tokens == nil
		}
	}
	return tokens, kept, alone
}

func (l *language) Add(p Pair) (float64, bool) {
	want, got := p.Float[l.output], p.Quantized[l.output]
	if !IsReal(want.Type) || len(want.Shape) < 2 || len(want.Values) == 0 || len(got.Values) != len(want.Values) {
		return 0, false
	}
	size := want.Width()
	tokens, kept, alone := l.text(p.Truth, len(want.Values)/size)
	if tokens == nil || len(tokens) < 2 && l.Task == "" || slices.Min(tokens) < 0 || slices.Max(tokens) >= size {
		return 0, false
	}
	l.used[p.Fold], l.reach = true, max(l.reach, float64(slices.Max(tokens)+1)/float64(size))
	loss := 0.0
	for i := range tokens {
		// The last position has no next token to be scored on, so where the others have, it counts for no figure.
		predicts := alone && i+1 < len(tokens) && kept[i+1] != 0
		if kept[i] == 0 || alone && len(tokens) > 1 && !predicts {
			continue
		}
		rows := [2][]float32{l.logits(want, i), l.logits(got, i)}
		divergence, normalizers := Divergence(rows[0], rows[1])
		l.centered[p.Fold].Add(Between(lessMean(rows[0]), lessMean(rows[1])))
		loss += divergence
		l.positions[p.Fold]++
		l.divergence[p.Fold] += max(divergence, 0)
		l.same[p.Fold] += Agreement(rows[0], rows[1])
		if predicts {
			l.predictions[p.Fold]++
			l.surprise[0][p.Fold] += normalizers[0] - float64(rows[0][tokens[i+1]])
			l.surprise[1][p.Fold] += normalizers[1] - float64(rows[1][tokens[i+1]])
		}
	}
	return loss, true
}

// Divergence is the KL divergence of one row of logits from another. It also returns what softmax divides each by, as logarithms.
func Divergence(want, got []float32) (divergence float64, normalizers [2]float64) {
	var probabilities []float32
	probabilities, normalizers[0] = softmax(want)
	_, normalizers[1] = softmax(got)
	divergence = normalizers[1] - normalizers[0]
	for k, probability := range probabilities {
		if probability > 0 {
			divergence += float64(probability) * float64(want[k]-got[k])
		}
	}
	return divergence, normalizers
}

func (l *language) logits(r Result, position int) []float32 {
	row := r.Values[position*r.Width():][:r.Width()]
	if !l.probabilities {
		return row
	}
	const leastProbability = 1e-9 // A rounded probability of 0 would make every figure infinite.
	return lists.Map(row, func(p float32) float32 { return float32(math.Log(max(float64(p), leastProbability))) })
}

func lessMean(row []float32) []float32 {
	var sum [1]float32
	vec.Sum(sum[:], row, len(row), 1)
	centered := make([]float32, len(row))
	vec.Affine(sum[0]/float32(len(row)), 1).Apply(centered, row)
	return centered
}

// softmax also returns the logarithm of the sum of the exponentials.
func softmax(logits []float32) (probabilities []float32, normalizer float64) {
	_, top, _ := vec.FiniteRange(logits)
	probabilities = make([]float32, len(logits))
	vec.Affine(top, 1).Apply(probabilities, logits)
	vec.Exp.Apply(probabilities, probabilities)
	sum := 0.0
	for _, x := range probabilities {
		sum += float64(x)
	}
	vec.Affine(0, float32(1/sum)).Apply(probabilities, probabilities)
	return probabilities, float64(top) + math.Log(sum)
}

func (l *language) Reading() Reading {
	port := l.Outputs[l.output]
	r := Reading{Outputs: []int{l.output}, About: "the logits of the next token"}
	// Hidden states can be wider than a small vocabulary, but then the tokens fill little of that width.
	r.Likely = port.named(scoreWords) || l.probabilities || !port.named(hiddenWords) && l.reach > 0.5
	if l.positions.without(-1) == 0 {
		return r
	}
	if !l.probabilities {
		r.Variation = new(estimate(slices.DeleteFunc(slices.Clone(l.centered[:]), func(s Sums) bool { return s == Sums{} })))
	}
	r.AgainstFloat = []Score{
		l.used.jackknife("kl", func(model, left int) float64 {
			return float64(model) * l.divergence.without(left) / l.positions.without(left)
		}),
		l.used.jackknife("same_token", func(model, left int) float64 {
			return 100 * []float64{1, l.same.without(left) / l.positions.without(left)}[model]
		}),
	}
	if l.predictions.without(-1) > 0 && (r.Likely || l.Task != "") {
		r.Labelled = []Score{l.used.jackknife("perplexity", func(model, left int) float64 {
			return math.Exp(l.surprise[model].without(left) / l.predictions.without(left))
		})}
	}
	return r
}

func (l *language) Answer(truth *dataset.Sample, outputs []Result) (a Answer) {
	r := outputs[l.output]
	tokens, kept, _ := l.text(truth, len(r.Values)/r.Width())
	for i, token := range tokens {
		if row := r.Values[i*r.Width():][:r.Width()]; kept[i] != 0 {
			a.Tokens, a.Next = append(a.Tokens, token), append(a.Next, slices.Index(row, slices.Max(row)))
		}
	}
	return a
}
