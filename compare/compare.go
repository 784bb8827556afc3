package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Options says how to compare. The zero value is ready to use.
type Options struct {
	Runtime runtime.Options
	// Layers also measures each layer on some of the samples, and draws findings from that.
	Layers bool
	// Effort is the effort with which qtool made the quantized model, if that is known. Findings do not suggest it again.
	Effort string
	// Task is one of [Tasks]. If it is empty, the task is told from the outputs, the labels and the metadata.
	Task string
	// Metric, if not nil, starts a metric of the user's own, which then leads the report. It is called for each model.
	Metric func() Accumulator
}

// Run compares two models on the data, which was opened for the float one.
// Where a model ends in custom ops that cannot run, their inputs are compared in place of their outputs.
// A language model with a cache is compared by its logits, on texts.
// Outputs that qtool split in the quantized model are compared part by part.
func Run(ctx context.Context, float, quantized *ir.Module, data dataset.Data, opts Options) (*Report, error) {
	reports, err := RunAll(ctx, float, []*ir.Module{quantized}, data, opts)
	if err != nil {
		return nil, err
	}
	return reports[0], nil
}

// RunAll gives a report for each candidate, and runs the float model only once for them all.
// The candidates must have the same outputs.
func RunAll(ctx context.Context, float *ir.Module, candidates []*ir.Module, data dataset.Data, opts Options) ([]*Report, error) {
	if len(data) == 0 {
		return nil, errors.New("there are no samples to compare the models on")
	}
	if opts.Task != "" && !slices.Contains(Tasks(), opts.Task) {
		return nil, fmt.Errorf("there is no task %q%s; the tasks are %s", opts.Task, suggest.Hint(opts.Task, Tasks()), strings.Join(Tasks(), ", "))
	}
	var programs []*runtime.Program
	for i, m := range append([]*ir.Module{splitLike(float, candidates)}, candidates...) {
		p, err := language.Compile(ctx, rewrite.CutUnknownTail(m, opts.Runtime.CanRun), data, opts.Runtime)
		if err != nil {
			return nil, fmt.Errorf("%s model: %w", []string{"float", "quantized"}[min(i, 1)], err)
		}
		programs = append(programs, p)
	}
	quantized := graph.RequireFloat(float) != nil
	reports := make([]*Report, len(candidates))
	for i := range reports {
		reports[i] = &Report{}
		if quantized {
			reports[i].Warnings = []string{"the first model is quantized, but is taken for the truth; the float model comes first"}
		}
	}
	if changed := programs[0].Module(); changed != float {
		data = drive.Rebind(data, changed)
	}
	for _, set := range data {
		prefix := ""
		if len(data) > 1 {
			prefix = set.Signature.Key + "/"
		}
		if err := runSet(ctx, set, prefix, programs, reports, opts); err != nil {
			return nil, err
		}
	}
	for _, r := range reports {
		if r.UnfitLabels != "" {
			r.Warnings = append(r.Warnings, r.UnfitLabels)
		}
		r.Judge(Budget{})
	}
	return reports, nil
}

// runSet adds one signature's figures to the reports. The first program is the float one.
func runSet(ctx context.Context, set *dataset.Set, prefix string, programs []*runtime.Program, reports []*Report, opts Options) error {
	tallies := make([]*tally, len(reports))
	for i := range tallies {
		var err error
		if tallies[i], err = newTally(set, prefix, opts.Task, programs[0], programs[i+1]); err != nil {
			return err
		}
	}
	watch := func(instances []*runtime.Instance) func(drive.Result) error {
		for i, t := range tallies {
			t.nonFinite.watch(instances[i+1])
		}
		return nil
	}
	var own ownTally
	if opts.Metric != nil {
		own = lists.Map(programs, func(*runtime.Program) Accumulator { return opts.Metric() })
	}
	// Sums are made in the order of the samples, so that their rounding does not depend on the threads.
	err := drive.Run(ctx, set, programs, drive.Job{Stage: "comparing", Start: watch, Ordered: func(r drive.Result) error {
		want := lists.Map(r.Outputs[0], metric.ResultOf)
		for i, t := range tallies {
			t.add(r.Index, r.Sample, want, lists.Map(r.Outputs[i+1], metric.ResultOf))
		}
		return own.add(set, r.Sample, r.Outputs)
	}})
	if err != nil {
		return err
	}
	for i, t := range tallies {
		if err := t.finish(ctx, reports[i], programs[0], programs[i+1], opts); err != nil {
			return err
		}
	}
	return own.report(reports, strings.TrimSuffix(prefix, "/"))
}
