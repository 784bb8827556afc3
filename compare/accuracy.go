package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
)

const (
	// A model is near chance if it wins less than nearChance of the way from guessing to a full score.
	nearChance = 0.1
	// enoughForChance is the fewest samples on which that is worth a warning.
	enoughForChance = 20
)

// attempt adds up one reading of one output.
type attempt struct {
	metric.Reading
	output  int
	classes int
	sums    []metric.Paired // one for each metric
	byClass map[int]metric.Paired
}

// accuracyTally holds the attempts that have fitted every sample so far.
type accuracyTally struct {
	attempts []*attempt
	labelled bool
}

func newAccuracyTally(outputs int) accuracyTally {
	var t accuracyTally
	for output := range outputs {
		for _, r := range metric.Readings {
			t.attempts = append(t.attempts, &attempt{
				Reading: r, output: output, sums: make([]metric.Paired, len(r.Figures)), byClass: map[int]metric.Paired{},
			})
		}
	}
	return t
}

func (t *accuracyTally) add(truth *dataset.Sample, want, got []metric.Result) {
	t.labelled = t.labelled || truth.Label >= 0 || truth.Target.Data != nil
	t.attempts = slices.DeleteFunc(t.attempts, func(a *attempt) bool { return !a.add(truth, want[a.output], got[a.output]) })
}

func (a *attempt) add(truth *dataset.Sample, want, got metric.Result) (fits bool) {
	float, classes := a.Grade(truth, want)
	quantized, _ := a.Grade(truth, got)
	if float == nil || quantized == nil {
		return false
	}
	a.classes = classes
	for i := range a.sums {
		a.sums[i].Add(float[i], quantized[i])
	}
	if a.figure(0).Guesses > 0 {
		class := a.byClass[truth.Label]
		class.Add(float[0], quantized[0])
		a.byClass[truth.Label] = class
	}
	return true
}

func (a *attempt) figure(i int) metric.Figure { return metric.Figures[a.Figures[i]] }

// loss is lower the better the reading suits the float model.
func (a *attempt) loss() float64 {
	if a.figure(0).Error {
		return a.sums[0].Float
	}
	return -a.sums[0].Float
}

// report adds the best attempt to r. Its outputs are the signature's, and names are those of the classes.
func (t *accuracyTally) report(r *Report, outputs []Output, names []string) {
	if len(t.attempts) == 0 {
		if t.labelled {
			r.Warnings = append(r.Warnings, "the labels fit no output, so accuracy is not measured: they must be class "+
				"indices below the number of scores (see --label-offset), masks, or values of an output's size")
		}
		return
	}
	best := slices.MinFunc(t.attempts, func(a, b *attempt) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.loss(), b.loss()))
	})
	output := &outputs[best.output]
	output.classifies = output.classifies || best.figure(0).Guesses > 0
	for i := range best.Figures {
		if i == 0 || best.classes > best.figure(i).Guesses {
			r.Metrics = append(r.Metrics, best.metric(i, output.Name))
		}
	}
	for _, label := range slices.Sorted(maps.Keys(best.byClass)) {
		sums := best.byClass[label]
		percent := 100 / float64(sums.Count)
		class := Class{Output: output.Name, Label: label, Samples: sums.Count}
		class.Float, class.Quantized = percent*sums.Float, percent*sums.Quantized
		if len(names) == best.classes && label < len(names) {
			class.Name = names[label]
		}
		r.Classes = append(r.Classes, class)
	}
	if m := best.metric(0, output.Name); !best.figure(0).Error && best.sums[0].Count >= enoughForChance && m.nearChance() {
		r.Warnings = append(r.Warnings, m.chanceText())
	}
}

func (a *attempt) metric(i int, output string) Metric {
	figure, sums, chance, unit := a.figure(i), a.sums[i], 0.0, 100.0
	if a.classes > 0 {
		chance = 100 * float64(figure.Guesses) / float64(a.classes)
	}
	if figure.Error {
		unit = 1
	}
	low, high := sums.Interval(figure.Guesses > 0)
	n := float64(sums.Count)
	return Metric{
		Name: a.Figures[i], Output: output, Float: unit * sums.Float / n, Quantized: unit * sums.Quantized / n,
		Low: unit * low, High: unit * high, Chance: chance,
	}
}

// nearChance reports whether the float model does little better than guessing.
func (m Metric) nearChance() bool { return m.Float < m.Chance+nearChance*(100-m.Chance) }

func (m Metric) chanceText() string {
	text := "the float model scores " + display.Percent(m.Float/100)
	if m.Chance > 0 {
		text += " where guessing scores " + display.Percent(m.Chance/100)
	}
	return text + ", so the samples or labels are probably not what it was trained on: " +
		"check --normalize (or --mean and --std), --bgr, the order of the classes and --label-offset"
}

// expects reports whether the labels bear out most of so many answers of one class.
func (t *accuracyTally) expects(class, answers int) bool {
	return slices.ContainsFunc(t.attempts, func(a *attempt) bool { return 2*a.byClass[class].Count > answers })
}
