package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
)

// enoughForChance is the fewest samples on which a score near chance is worth a warning.
const enoughForChance = 20

// Tasks lists the names that [Options.Task] takes.
func Tasks() []string { return lists.Map(metric.Tasks, func(t metric.Task) string { return t.Name }) }

// attempt reads a signature's outputs in one way.
type attempt struct {
	metric.Metric
	task    metric.Task
	changes []Change
	// reading is set once all samples are in.
	reading metric.Reading
}

// taskTally holds the attempts that have fitted every sample so far.
type taskTally struct {
	model    *metric.Model
	attempts []*attempt
	// labels describes those of the first sample that has any.
	labels string
}

func newTaskTally(model *metric.Model) taskTally {
	t := taskTally{model: model}
	for _, task := range metric.Tasks {
		if model.Task == "" || model.Task == task.Name {
			t.attempts = append(t.attempts, lists.Map(task.Start(model), func(m metric.Metric) *attempt { return &attempt{Metric: m, task: task} })...)
		}
	}
	return t
}

// add takes a sample, and its change by SQNR.
func (t *taskTally) add(p metric.Pair, change Change) {
	switch truth := p.Truth; {
	case t.labels != "":
	case len(truth.Boxes) > 0:
		t.labels = "boxes"
	case truth.Label >= 0:
		t.labels = fmt.Sprint("classes such as ", truth.Label)
	case truth.Target.Data != nil:
		t.labels = fmt.Sprint("values of the shape ", truth.Target.Shape)
	}
	t.attempts = slices.DeleteFunc(t.attempts, func(a *attempt) bool {
		loss, fits := a.Add(p)
		if change.loss = loss; change.SQNR < metric.MaxSQNR || loss > 0 {
			a.changes = worstChanges(a.changes, change)
		}
		return !fits
	})
}

// standing is lower the better an attempt suits the model: the labels bear it out, the outputs suggest it, the labels
// at least fit it, or nothing speaks against it.
func (a *attempt) standing() int {
	r := a.reading
	graded := len(r.Labelled) > 0
	return slices.Index([]bool{
		graded && !r.Labelled[0].NearChance() && a.task.Name != metric.Regression, graded && a.task.Name == metric.Regression,
		r.Likely && a.task.Name != metric.Regression, graded, r.Likely, true,
	}, true)
}

// choose takes, among the best attempts of the first task, the one on which the float model does best.
func (t *taskTally) choose() (*attempt, error) {
	if len(t.attempts) == 0 && t.model.Task != "" {
		return nil, fmt.Errorf("the model's outputs cannot be read for the task %s; docs/tasks.md says what each task takes", t.model.Task)
	} else if len(t.attempts) == 0 {
		return &attempt{task: metric.TaskNamed(metric.Regression)}, nil
	}
	for _, a := range t.attempts {
		a.reading = a.Reading()
	}
	loss := func(a *attempt) float64 {
		if len(a.reading.Labelled) == 0 {
			return 0
		}
		score := a.reading.Labelled[0]
		if metric.Figures[score.Name].Lower {
			return score.Float
		}
		return -score.Float
	}
	order := Tasks()
	return slices.MinFunc(t.attempts, func(a, b *attempt) int {
		return cmp.Or(a.standing()-b.standing(), slices.Index(order, a.task.Name)-slices.Index(order, b.task.Name), cmp.Compare(loss(a), loss(b)),
			len(b.reading.AgainstFloat)-len(a.reading.AgainstFloat))
	}), nil
}

// report adds an attempt to r. The outputs are the signature's.
func (t *taskTally) report(r *Report, a *attempt, outputs []Output) {
	reading, name := a.reading, ""
	for _, i := range reading.Outputs {
		outputs[i].ByTask = len(reading.AgainstFloat) > 0 && !reading.Valued
		outputs[i].classifies = outputs[i].classifies || a.task.Name == "classification"
		name = cmp.Or(name, outputs[i].Name)
		if v := reading.Variation; v != nil && v.SQNR < outputs[i].WorstSQNR() {
			outputs[i].Variation = &Variation{v.SQNR, v.Low, v.High}
		}
	}
	if about := reading.About; r.Task == "" {
		if r.Task, r.Reading = a.task.Name, about; !reading.Valued && len(reading.Outputs) == 1 && len(outputs) > 1 {
			r.Reading = fmt.Sprintf("%s in %q", about, display.Short(name, nameWidth))
		}
	}
	metricOf := func(s metric.Score) Metric {
		return Metric{s.Name, name, s.Float, s.Quantized, s.Low, s.High, s.Chance, metric.Figures[s.Name].Lower, false}
	}
	labelled := lists.Map(reading.Labelled, metricOf)
	r.Metrics, r.AgainstFloat = append(r.Metrics, labelled...), append(r.AgainstFloat, lists.Map(reading.AgainstFloat, metricOf)...)
	for _, label := range slices.Sorted(maps.Keys(reading.ByClass)) {
		sums := reading.ByClass[label]
		class := Class{name, label, "", sums.Count, 100 * sums.Float / float64(sums.Count), 100 * sums.Quantized / float64(sums.Count)}
		if names := t.model.Names; len(names) == reading.Classes && label < len(names) {
			class.Name = names[label]
		}
		r.Classes = append(r.Classes, class)
	}
	if reading.Doubt != "" {
		r.Warnings = append(r.Warnings, reading.Doubt)
	}
	graded := slices.IndexFunc(t.attempts, func(a *attempt) bool { return len(a.reading.Labelled) > 0 })
	switch {
	case len(labelled) > 0 && labelled[0].nearChance() && (t.model.Len() >= enoughForChance || a.task.Misleading):
		r.Warnings = append(r.Warnings, labelled[0].chanceText())
	case t.labels == "" || len(labelled) > 0:
	case graded >= 0:
		r.Warnings = append(r.Warnings, fmt.Sprintf("the labels are not used: they would suit the task %s, but %s",
			t.attempts[graded].task.Name, metricOf(t.attempts[graded].reading.Labelled[0]).chanceText()))
	default:
		r.UnfitLabels = fmt.Sprintf("the labels fit no task: they are %s, but the model was taken for %s, whose labels are %s; "+
			"mend them (see --label-offset), leave them out, or name another task with --task", t.labels, a.task.Name, a.task.Labels)
	}
}

// expects reports whether the labels bear out most of so many answers of one class.
func (t *taskTally) expects(class, answers int) bool {
	return slices.ContainsFunc(t.attempts, func(a *attempt) bool { return 2*a.reading.ByClass[class].Count > answers })
}
