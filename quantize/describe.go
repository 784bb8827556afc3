package quantize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/search"
)

// describe says what the search chose, and what that did to each op.
func describe(asked Recipe, outcome search.Outcome) *Result {
	b := outcome.Final
	r := &Result{
		Recipe: asked.settledBy(b), Plan: b.Plan.String(), Weights: countWeights(b.Quantized),
		Scheme: b.Recipe.SchemeName, Target: b.Recipe.Target.Name, Methods: b.Recipe.Methods.Names(),
	}
	if b.Stats != nil {
		r.Samples = b.Stats.Samples()
	}
	for _, c := range b.Plan.Computations() {
		if r.Ops++; c.Precision != b.Recipe.Activations {
			r.Exceptions = append(r.Exceptions, Exception{c.Kind, c.Name, c.Precision, c.Reason, c.Dynamic})
		}
	}
	if best := outcome.Best; best != nil {
		r.widened = outcome.Winner != best
		r.Guard = &Guard{Samples: best.Report.Samples, SQNR: best.Report.WorstSQNR(), MinMaxSQNR: outcome.MinMax, ByTask: best.ByTask}
		for _, t := range outcome.Compared {
			r.Guard.Trials = append(r.Guard.Trials, Trial{
				t.Recipe.Methods.Names(), t.Recipe.Equalization, cmp.Or(t.Recipe.Ranges, "auto"),
				t.Cost.FlashBytes, t.Report.WorstSQNR(), t.Cost.ArenaBytes, t.Cost.Time,
			})
		}
	}
	if outcome.Unwidened != nil {
		r.describeWidening(outcome.Unwidened, outcome.Winner)
	}
	return r
}

func (r *Result) refuseFloat() error {
	floats := slices.DeleteFunc(slices.Clone(r.Exceptions), func(e Exception) bool { return e.Precision != ir.Float32 })
	if !r.Recipe.FullInteger || len(floats) == 0 {
		return nil
	}
	return fmt.Errorf("--full-integer cannot be met, as these ops would stay float; change the model, or drop the flag:\n%s",
		strings.TrimRight(tableOfOps(floats), "\n"))
}

// countWeights tallies the real-valued constants of two or more axes, from the narrowest type up, and shared ones once.
func countWeights(m *ir.Module) (tally []Weights) {
	for _, dtype := range []ir.DType{ir.Int4, ir.Int8, ir.Int16, ir.Float16, ir.Float32} {
		tally = append(tally, Weights{Type: dtype})
	}
	counted := map[memory.Region]bool{}
	for _, v := range m.Values() {
		if counted[memory.RegionOf(v.Data)] {
			continue
		}
		counted[memory.RegionOf(v.Data)] = true
		at := slices.IndexFunc(tally, func(w Weights) bool { return w.Type == v.DType })
		if at >= 0 && v.Const() && len(v.Shape) > 1 && (v.Quant != nil || v.DType == ir.Float16 || v.DType == ir.Float32) {
			tally[at].Count += v.Shape.Elements()
		}
	}
	return slices.DeleteFunc(tally, func(w Weights) bool { return w.Count == 0 })
}

// describeWidening compares two plans, whose graphs may differ in what methods made.
func (r *Result) describeWidening(before, after *search.Candidate) {
	w, all, sizes := &Widening{Bytes: after.Cost.FlashBytes - before.Cost.FlashBytes}, 0.0, executor.SizesOf(after.Float, after.Stats)
	earlier := map[int]plan.Computation{}
	for _, c := range before.Plan.Computations() {
		if c.Op != nil && len(c.Op.Outputs) > 0 {
			earlier[c.Op.Outputs[0].ID] = c
		}
	}
	for _, c := range after.Plan.Computations() {
		if c.Op == nil || len(c.Op.Outputs) == 0 {
			continue
		}
		all += sizes.MultiplyAdds(c.Op)
		was, narrowest, operand := after.Recipe.Activations, after.Recipe.Weights, narrowestOperand(after.Plan, c.Op)
		if old := earlier[c.Op.Outputs[0].ID]; old.Kind == c.Kind {
			was, narrowest = old.Precision, narrowestOperand(before.Plan, old.Op)
		}
		if c.Precision.Bits()+operand.Bits() <= was.Bits()+narrowest.Bits() {
			continue
		}
		widened := Exception{c.Kind, c.Name, c.Precision, search.Widened, c.Dynamic}
		if c.Precision == was {
			widened.Precision, widened.Reason = operand, "its weights were "+search.Widened
			r.widerWeights = append(r.widerWeights, c.Name)
		}
		w.Ops, w.MultiplyAdds = append(w.Ops, widened), w.MultiplyAdds+sizes.MultiplyAdds(c.Op)
	}
	r.Widening, w.MultiplyAdds = w, w.MultiplyAdds/max(all, 1)
}

func narrowestOperand(p *plan.Plan, op *ir.Op) ir.DType {
	narrowest := ir.Float32
	for i := range op.Inputs {
		if format := p.Consumed[plan.Use{Op: op, Index: i}]; format.DType.Bits() < narrowest.Bits() {
			narrowest = format.DType
		}
	}
	return narrowest
}
