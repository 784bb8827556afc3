package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/search"
)

// worthTelling is the share of size, time or RAM from which a gain is shown with its cost.
const worthTelling = 0.1

// limits names the op that stands in the way of a limit which no file met.
func (v *Verdict) limits(run Run) {
	const unmet = "%s allows %d bytes, and the nearest file found was written, which takes %d: "
	remedy := "raise the limit, or make the model smaller"
	if run.Asked.Activations != ir.Int8 || run.Asked.Input != ir.Int8 && run.Asked.Target.Embedded {
		remedy = "try --scheme int8 with --io int8, " + remedy
	}
	if c := run.Cost; run.MaxRAM > 0 && c.ArenaBytes > run.MaxRAM {
		v.Missed = append(v.Missed, fmt.Sprintf(unmet+"its RAM is at its peak in %v; %s", "--max-ram", run.MaxRAM, c.ArenaBytes, c.Peak, remedy))
	}
	if run.MaxFlash > 0 && run.Cost.FlashBytes > run.MaxFlash {
		largest, bytes := cost.Op{}, -1
		for _, op := range graph.Ops(run.Final.Written) {
			held := lists.Sum(op.Inputs, func(v *ir.Value) int {
				if !v.Const() {
					return 0
				}
				return len(v.Data)
			})
			if held > bytes && len(op.Outputs) > 0 {
				largest, bytes = cost.Op{Kind: op.Kind, Name: op.Outputs[0].Name}, held
			}
		}
		v.Missed = append(v.Missed, fmt.Sprintf(unmet+"%v has the most constants, %s; %s",
			"--max-flash", run.MaxFlash, run.Cost.FlashBytes, largest, display.Bytes(max(bytes, 0)), remedy))
	}
}

// trade shows both sides of the last choice between accuracy and cost that the search made, and how to get the other.
func (v *Verdict) trade(run Run) {
	var cheaper []search.Trial
	for _, t := range run.Compared {
		whole := t.Recipe.Methods == 0 || t.Recipe.Uses(recipe.Fitting) == run.Best.Recipe.Uses(recipe.Fitting) // Trials of edges are not.
		if whole && search.Dearer(run.Best.Cost, t.Cost, worthTelling) {
			cheaper = append(cheaper, t)
		}
	}
	if run.Unwidened != nil && run.Final.Recipe.SchemeName != run.Asked.SchemeName {
		v.note("The scheme dynamic is the cheapest way to meet the budget on this target. `--full-integer` keeps to integer ops.")
	}
	if output := run.Final.Recipe.Output; output != run.Asked.Output {
		v.noteForApps("The outputs are %s, since int8 ones lose too much for the budget; `--output-type int8` forbids that.", output)
	}
	switch {
	case run.Damaged != nil && run.Damaged != run.Winner:
		v.mended(run)
	case run.Unwidened != nil && search.Dearer(run.Winner.Cost, run.Unwidened.Cost, worthTelling):
		v.noteOther("Without the budget", run.Unwidened.Score, run.Winner.Score)
	case run.Unlimited != nil:
		v.noteOther("Without --max-ram and --max-flash", run.Unlimited.Score, run.Winner.Score)
	case cheaper != nil && !run.HasBudget() && !run.HasLimits():
		other, flags := slices.MaxFunc(cheaper, func(a, b search.Trial) int { return cmp.Compare(a.Decibels(), b.Decibels()) }), "--effort fast"
		if other.Recipe.Methods != 0 {
			dropped := (run.Best.Recipe.Methods | run.Without) &^ other.Recipe.Methods
			flags = "--without " + strings.Join(dropped.Names(), ",")
		}
		if flags != "--without " {
			v.noteOther("With `"+flags+"`", other.Score, run.Best.Score)
		}
	}
	const slower = 1.25 // Less is within the error of the estimates.
	if c := run.Cost; c.Time > slower*c.FloatTime && c.FloatTime > 0 {
		v.note("This file is probably slower than the float one. `qtool sweep` compares the schemes.")
	}
}

func (v *Verdict) mended(run Run) {
	subject, what, fitted := "Int8", "widened the ops that lost most", run.Damaged.Recipe.Uses(recipe.Fitting)
	if !fitted {
		subject = "Plain int8"
	}
	if !run.Final.Recipe.Calibrated() {
		what = "took the scheme dynamic, whose layers round their inputs as they run"
	}
	v.note("%s damaged this model, with %s on held-out samples. So qtool %s. `--scheme int8` forbids that.",
		subject, display.Decibels(run.Damaged.Report.WorstSQNR()), what)
	if fitted {
		v.noteOther("In int8", run.Damaged.Score, run.Winner.Score)
	}
}

func (v *Verdict) noteOther(how string, other, chosen search.Score) {
	var changes []string
	for _, part := range []struct {
		name          string
		other, chosen float64
	}{
		{"flash", float64(other.Cost.FlashBytes), float64(chosen.Cost.FlashBytes)},
		{"RAM", float64(other.Cost.ArenaBytes), float64(chosen.Cost.ArenaBytes)},
		{"time", other.Cost.Time, chosen.Cost.Time},
	} {
		const negligible = 0.02
		switch ratio := part.other / part.chosen; {
		case ratio < 1-negligible:
			changes = append(changes, fmt.Sprintf("%.0f%% less %s", 100*(1-ratio), part.name))
		case ratio > 1+negligible:
			changes = append(changes, fmt.Sprintf("%.0f%% more %s", 100*(ratio-1), part.name))
		}
	}
	accuracy := fmt.Sprintf("it has %s in place of %s", display.Decibels(other.Report.WorstSQNR()), display.Decibels(chosen.Report.WorstSQNR()))
	if a, b := other.Report.AgainstFloat, chosen.Report.AgainstFloat; chosen.ByTask && len(a) > 0 && len(b) > 0 {
		f := metric.Figures[a[0].Name]
		accuracy = fmt.Sprintf("its %s is %s in place of %s", f.Title, f.Format(a[0].Quantized), f.Format(b[0].Quantized))
	}
	if changes != nil {
		v.note("%s the file takes about %s, and on the held-out samples %s.", how, strings.Join(changes, ", "), accuracy)
	}
}
