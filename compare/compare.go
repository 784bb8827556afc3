package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/rewrite"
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
}

// Run compares two models on the data, which was opened for the float one.
// Where a model ends in custom ops that cannot run, their inputs are compared in place of their outputs.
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
	var programs []*runtime.Program
	for i, m := range append([]*ir.Module{splitLike(float, candidates)}, candidates...) {
		p, err := runtime.Compile(rewrite.CutUnknownTail(m, opts.Runtime.CanRun), opts.Runtime)
		if err != nil {
			return nil, fmt.Errorf("%s model: %w", []string{"float", "quantized"}[min(i, 1)], err)
		}
		programs = append(programs, p)
	}
	quantized := slices.ContainsFunc(float.Values(), func(v *ir.Value) bool { return v.Quant != nil && !v.Const() })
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
	return reports, nil
}

// runSet adds one signature's figures to the reports. The first program is the float one.
func runSet(ctx context.Context, set *dataset.Set, prefix string, programs []*runtime.Program, reports []*Report, opts Options) error {
	tallies := make([]*tally, len(reports))
	for i := range tallies {
		var err error
		if tallies[i], err = newTally(set, prefix, programs[0], programs[i+1]); err != nil {
			return err
		}
	}
	watch := func(instances []*runtime.Instance) func(drive.Result) error {
		for i, t := range tallies {
			t.nonFinite.watch(instances[i+1])
		}
		return nil
	}
	// Sums are made in the order of the samples, so that their rounding does not depend on the threads.
	err := drive.Run(ctx, set, programs, drive.Job{Stage: "comparing", Start: watch, Ordered: func(r drive.Result) error {
		want := lists.Map(r.Outputs[0], metric.ResultOf)
		for i, t := range tallies {
			t.add(r.Index, r.Sample, want, lists.Map(r.Outputs[i+1], metric.ResultOf))
		}
		return nil
	}})
	if err != nil {
		return err
	}
	for i, t := range tallies {
		names, err := t.nonFinite.unlike(ctx, set, programs[0], programs[i+1])
		if err != nil {
			return err
		}
		if reports[i].NonFinite = append(reports[i].NonFinite, names...); opts.Layers {
			err := reports[i].addLayers(ctx, set, programs[0], programs[i+1], t.worstSQNR(), opts.Effort)
			if err := cmp.Or(err, t.addPictures()); err != nil {
				return err
			}
		}
		t.report(reports[i])
	}
	return nil
}
