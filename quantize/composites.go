package quantize

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

const keepingComposites = "keep-composites"

// keepComposites puts back the composites whose ops stay float, for which delegates have faster kernels.
func (j *job) keepComposites() error {
	return rewrite.Run(j.source, []rewrite.Pass{{Name: keepingComposites, Run: func(m *ir.Module) error {
		if len(composites(j.reference)) == 0 {
			return nil
		}
		kept, err := rewrite.WithComposites(j.reference, func(int) bool { return true })
		if err == nil && j.Recipe.calibrated() {
			kept, err = j.keepFloatComposites(kept)
		}
		if err == nil && kept != nil {
			*m = *kept
		}
		return err
	}}}, j.AfterPass)
}

// keepFloatComposites chooses, under an integer scheme, among the composites of whole. It returns nil if none is kept.
func (j *job) keepFloatComposites(whole *ir.Module) (*ir.Module, error) {
	r, remedy := j.Recipe, "--keep-float "+ops.Composite+" keeps them, in float"
	// The values that methods make are numbered in their order, so rules by number need the graph that they were made for.
	numbered := slices.ContainsFunc(r.Rules, func(rule Rule) bool { return rule.IDs != nil })
	named := map[*ir.Op]bool{}
	for _, rule := range r.Rules {
		if rule.namesComposites() {
			for _, op := range rule.covered(whole) {
				named[op] = true
			}
		}
	}
	possible := !r.integerOnly() && j.Stats == nil
	if r.integerOnly() {
		remedy = "a model in integers alone cannot keep them"
	} else if j.Stats != nil {
		remedy = "with --data in place of --stats, " + remedy
	}
	choices, keep := r.choices(whole), map[int]bool{}
	var implied []int
	var inlined []string
	for _, op := range composites(whole) {
		if !possible || len(op.Outputs) == 0 || numbered && !named[op] || !staysFloat(op, choices) {
			inlined = append(inlined, op.Text("name"))
		} else if keep[op.Outputs[0].ID] = true; !named[op] {
			implied = append(implied, op.Outputs[0].ID)
		}
	}
	if len(inlined) > 0 {
		j.note("Inlined %s (%s), to make the ops inside integer. Delegates no longer see them by name, which can be much slower; %s.",
			display.Count(len(inlined), "composite"), strings.Join(slices.Compact(slices.Sorted(slices.Values(inlined))), ", "), remedy)
	}
	if len(implied) > 0 { // So a saved recipe keeps the same ones.
		rule := Rule{Op: ops.Composite, IDs: implied, Precision: "float", Reason: "a composite of float ops is kept whole"}
		j.Recipe.Rules = append(slices.Clip(r.Rules), rule)
	}
	if len(keep) == 0 {
		return nil, nil
	}
	return rewrite.WithComposites(j.reference, func(number int) bool { return keep[number] })
}

// staysFloat reports whether nothing in a composite is to be integer, but for moves between float ops.
func staysFloat(composite *ir.Op, choices map[*ir.Op]plan.Choice) bool {
	floats, moves := false, false
	for _, op := range inside(composite) {
		switch row := ops.Named(op.Kind); {
		case !slices.ContainsFunc(slices.Concat(op.Inputs, op.Outputs), graph.IsFloat):
		case choices[op].Activations == ir.Float32 || !row.Has(ops.Int8) && !row.Has(ops.Int16):
			floats = true
		case len(op.Calls) > 0 || slices.Contains(plan.Rearrangers, op.Kind):
			moves = true
		default:
			return false
		}
	}
	return floats || !moves
}

func composites(m *ir.Module) []*ir.Op {
	return slices.DeleteFunc(graph.Ops(m), func(op *ir.Op) bool { return !rewrite.IsComposite(op) })
}

func inside(composite *ir.Op) []*ir.Op {
	return graph.Ops(&ir.Module{Funcs: graph.Reachable(composite.Calls...)})
}

func (r Rule) namesComposites() bool { return strings.EqualFold(r.Op, ops.Composite) }

// covered lists the ops of m that the rule applies to. Its patterns see the model as if composites were inlined,
// and a composite that it names by kind or by number stands for the ops inside too.
func (r Rule) covered(m *ir.Module) []*ir.Op {
	if len(composites(m)) == 0 {
		return r.match(m)
	}
	byNumber, byPattern := Rule{IDs: r.IDs}, Rule{Op: r.Op, Name: r.Name, From: r.From, Through: r.Through}
	if r.namesComposites() || r.Op+r.Name+r.From+r.Through == "" {
		return withInsides(r.match(m))
	}
	flat, twins := rewrite.Inlined(m)
	passes := map[*ir.Op]bool{}
	for _, op := range byPattern.match(flat) {
		passes[op] = true
	}
	return slices.DeleteFunc(withInsides(byNumber.match(m)), func(op *ir.Op) bool { return !passes[twins[op]] })
}

func withInsides(outer []*ir.Op) []*ir.Op {
	all := outer
	for _, op := range outer {
		if rewrite.IsComposite(op) {
			all = append(all, inside(op)...)
		}
	}
	return all
}
