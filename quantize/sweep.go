package quantize

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/search"
)

// Point is one way to quantize a model, with what it keeps and what it takes.
type Point struct {
	Flags    string          `json:"flags" doc:"the flags of qtool quantize that give it"`
	Scheme   string          `json:"scheme" doc:"its scheme"`
	Unbeaten bool            `json:"unbeaten" doc:"whether no other is as good in accuracy, flash, RAM and time, and better in one"`
	Grade    string          `json:"grade" doc:"good, unsure, damaged, badly damaged, or missed if the target refuses it"`
	SQNR     float64         `json:"sqnr" doc:"its worst SQNR, in dB"`
	Metric   *compare.Metric `json:"metric,omitempty" doc:"the task's figure, which --max-drop would bound"`
	ByTask   bool            `json:"by_task" doc:"whether the task's figure without labels ranks it, in place of SQNR"`
	Samples  int             `json:"samples" doc:"how many samples it was scored on"`
	Cost     cost.Estimate   `json:"cost" doc:"what it takes on the target"`
	Missed   []string        `json:"missed" doc:"the target rules and checks that it does not meet"`

	decibels float64
}

// way is a row of a sweep.
type way struct {
	flags                 string
	scheme, effort        string
	weightBits, blockSize int
	without               []string
}

var ways = []way{
	{flags: "--scheme int8", scheme: "int8"},
	{flags: "--scheme int8 --without equalize", scheme: "int8", without: []string{"equalize"}},
	{flags: "--scheme int8 --effort fast", scheme: "int8", effort: "fast"},
	{flags: "--scheme int4", scheme: "int4"},
	{flags: "--scheme int16x8", scheme: "int16x8"},
	{flags: "--scheme dynamic", scheme: "dynamic"},
	{flags: "--scheme dynamic --weight-bits 4", scheme: "dynamic", weightBits: 4},
	{flags: "--scheme dynamic --weight-bits 4 --block-size 32", scheme: "dynamic", weightBits: 4, blockSize: 32},
	{flags: "--scheme weight-only", scheme: "weight-only"},
	{flags: "--scheme float16", scheme: "float16"},
}

// Sweep quantizes a model in each scheme that the options' target and ports allow, and measures no graph twice.
// All are scored on [Options.Eval] or, without that, on a quarter of the data which none is fitted on.
// A point's flags are those that it adds to the options.
func Sweep(ctx context.Context, model *ir.Module, data dataset.Data, opts Options) (points []Point, err error) {
	if len(opts.Eval) == 0 {
		if data, opts.Eval = search.Spare(data); drive.Count(opts.Eval) < 2 {
			return nil, optionError("a sweep needs samples to score on: give at least %d with --data, or others with --eval", search.LeastToDivide)
		}
	}
	opts.sweep = pipeline.Memo{}
	var results []*Result
	// Runtimes for language models take no integer activations, and calibrating those token by token is slow.
	tried := slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return language.Texts(model, data) != nil && recipe.Schemes[w.scheme].Calibrated() })
	for i, w := range tried {
		o := w.options(opts)
		idle := w.without != nil && !slices.Contains(results[0].Methods, w.without[0]) || w.effort != "" && w.effort == opts.Effort
		if i > 0 && (idle || o.Recipe.check() != nil) {
			continue
		}
		result, err := Run(ctx, model, data, o)
		if err != nil {
			return nil, fmt.Errorf("with %s: %w", w.flags, err)
		}
		if !slices.ContainsFunc(results, func(r *Result) bool { return bytes.Equal(r.Model, result.Model) }) {
			results, points = append(results, result), append(points, pointOf(w, model, result))
		}
	}
	for i, p := range points {
		points[i].Unbeaten = p.Missed == nil && !slices.ContainsFunc(points, func(other Point) bool { return other.beats(p) })
	}
	return points, nil
}

func (w way) options(o Options) Options {
	o.Recipe.Scheme, o.Recipe.WeightBits, o.Recipe.BlockSize = w.scheme, w.weightBits, w.blockSize
	o.Effort, o.Without = cmp.Or(w.effort, o.Effort), slices.Concat(o.Without, w.without)
	if report := o.Runtime.Progress; report != nil {
		o.Runtime.Progress = func(stage string, done, total int) {
			report(strings.TrimPrefix(w.flags, "--scheme ")+": "+stage, done, total)
		}
	}
	return o
}

func pointOf(w way, model *ir.Module, r *Result) Point {
	score := search.Score{Report: r.Accuracy, ByTask: !metric.RanksBySQNR(model, r.Accuracy.Task)}
	p := Point{
		Flags: w.flags, Scheme: r.Scheme, Grade: r.Accuracy.Grade, SQNR: r.Accuracy.WorstSQNR(), ByTask: score.ByTask,
		Samples: r.Accuracy.Samples, Cost: r.Cost, Missed: r.Missed, decibels: score.Decibels(),
	}
	if m, known := r.Accuracy.Budgeted(); known && m.Name != "relative_error" { // That one only repeats the SQNR.
		p.Metric = &m
	}
	return p
}

func (p Point) beats(other Point) bool {
	leads := []int{
		cmp.Compare(p.decibels, other.decibels), cmp.Compare(other.Cost.FlashBytes, p.Cost.FlashBytes),
		cmp.Compare(other.Cost.ArenaBytes, p.Cost.ArenaBytes), cmp.Compare(other.Cost.Time, p.Cost.Time),
	}
	return p.Missed == nil && slices.Min(leads) >= 0 && slices.Max(leads) > 0
}
