package metric

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
)

// multiLabel reads an output as a probability or a logit for each of several classes that may hold together.
type multiLabel struct {
	*Model
	output            int
	logits, unfit     bool
	decided, values   int
	several           bool
	agreement, change Paired
	ranking
}

func newMultiLabel(m *Model, output int) Metric { return &multiLabel{Model: m, output: output} }

func (l *multiLabel) probabilities(r Result) []float32 {
	if !l.logits {
		return r.Values
	}
	return lists.Map(r.Values, func(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) })
}

func (l *multiLabel) Add(p Pair) (float64, bool) {
	float, labels := p.Float[l.output], p.Truth.Target.Floats()
	if !IsReal(float.Type) || !float.isRow() || len(float.Values) < 2 || len(p.Quantized[l.output].Values) != len(float.Values) {
		return 0, false
	}
	l.logits = l.logits || !Probabilities(float.Values, 1)
	want, got := l.probabilities(float), l.probabilities(p.Quantized[l.output])
	l.unfit = l.unfit || len(labels) != len(want) || slices.ContainsFunc(labels, func(x float32) bool { return x != 0 && x != 1 })
	l.several = l.several || p.Truth.Label < 0
	both, either := 0.0, 0.0
	for i, x := range want {
		if l.values++; x < 0.1 || x > 0.9 {
			l.decided++
		}
		both, either = both+share(x > 0.5 && got[i] > 0.5), either+share(x > 0.5 || got[i] > 0.5)
		if !l.unfit {
			l.add(p.Fold, labels[i] == 1, x-0.5, got[i]-0.5)
		}
	}
	l.agreement.Add(1, (both+share(either == 0))/max(either, 1))
	l.change.Add(0, largestChange(want, got))
	return 0, true
}

func (l *multiLabel) Reading() Reading {
	port := l.Outputs[l.output]
	r := Reading{Outputs: []int{l.output}, About: "a score for each label", AgainstFloat: []Score{l.agreement.score("agreement"), l.change.score("probability_error")}}
	// Sigmoids also give shares and gains, which lie between the ends.
	r.Likely = port.Producer == "LOGISTIC" && (5*l.decided >= 4*l.values || port.named(scoreWords))
	if !l.unfit && (l.several || l.Task == "multi-label") {
		r.Labelled = l.scores()
	}
	return r
}

func (l *multiLabel) Answer(_ *dataset.Sample, outputs []Result) Answer {
	var names []string
	for class, p := range l.probabilities(outputs[l.output]) {
		if p > 0.5 {
			names = append(names, l.className(class, len(outputs[l.output].Values)))
		}
	}
	return Answer{Text: cmp.Or(strings.Join(names, ", "), "none")}
}

// ranking holds the yes-or-no decisions of both models, as margins that are positive for yes.
type ranking struct {
	decisions [2][]decision
	used      folds
	// inverted says that the class to be found is that of no.
	inverted bool
}

type decision struct {
	margin float32
	fold   uint8
	truth  bool
}

func (r *ranking) add(fold int, truth bool, margins ...float32) {
	r.used[fold] = true
	for model, margin := range margins {
		r.decisions[model] = append(r.decisions[model], decision{margin, uint8(fold), truth})
	}
}

// scores gives F1 and the area under the ROC curve, over all decisions together.
func (r *ranking) scores() []Score {
	for _, decisions := range r.decisions {
		slices.SortFunc(decisions, func(a, b decision) int { return cmp.Compare(a.margin, b.margin) })
	}
	f1, auc := r.used.jackknife("f1", r.f1), r.used.jackknife("auc", r.auc)
	if auc.Chance = 50; !Finite(auc.Float) {
		return nil
	}
	return []Score{f1, auc}
}

func (r *ranking) f1(model, without int) float64 {
	var right, yes float64
	for _, d := range r.decisions[model] {
		if said, truth := d.margin > 0 != r.inverted, d.truth != r.inverted; int(d.fold) != without {
			right, yes = right+share(said && truth), yes+share(said)+share(truth)
		}
	}
	return 100 * 2 * right / yes
}

// auc is the chance that a true yes has a higher margin than a true no. Ties count half.
func (r *ranking) auc(model, without int) float64 {
	var wins, yes, no, tiedYes, tiedNo float64
	for i, d := range r.decisions[model] {
		if int(d.fold) != without {
			tiedYes, tiedNo = tiedYes+share(d.truth), tiedNo+share(!d.truth)
		}
		if next := r.decisions[model][i+1:]; len(next) == 0 || next[0].margin != d.margin {
			wins, yes, no, tiedYes, tiedNo = wins+tiedYes*(no+tiedNo/2), yes+tiedYes, no+tiedNo, 0, 0
		}
	}
	return 100 * wins / (yes * no)
}
