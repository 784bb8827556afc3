package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Finding is an op that breaks one of a target's rules.
type Finding struct {
	Function int    `json:"function" doc:"the index of the op's function"`
	Index    int    `json:"index" doc:"the op's place in its function"`
	Kind     string `json:"op" doc:"the kind of op, or the name of a custom op"`
	Output   string `json:"name" doc:"the name of the op's first output"`
	Refused  bool   `json:"refused" doc:"true if the model cannot run; false if the op falls back to the CPU"`
	Rule     string `json:"rule" doc:"the rule that the op breaks"`
	Fix      string `json:"fix" doc:"what to do about it"`
}

// Effect says what happens to the op.
func (f Finding) Effect() string {
	if f.Refused {
		return "is refused"
	}
	return "falls back to the CPU"
}

func (f Finding) String() string {
	return fmt.Sprintf("%s %s: %s; %s", strings.TrimSuffix(fmt.Sprintf("%s %q", f.Kind, f.Output), ` ""`), f.Effect(), f.Rule, f.Fix)
}

// rule is a condition on the listed kinds of op, or on all if none is listed.
type rule struct {
	kinds     string
	holds     func(op *ir.Op) bool
	text, fix string
}

// Check lists the ops that the target would refuse or leave to the CPU, each with the first rule that it breaks.
func (t *Target) Check(m *ir.Module) []Finding {
	var findings []Finding
	called := lists.Set(graph.Reachable(m.Funcs[0])...)
	for i, f := range m.Funcs {
		for j, op := range t.asLoaded(f) {
			broken, refused := t.judge(op)
			if broken == nil && !called[f] {
				broken, refused = firstBroken(t.uncalled, op), true
			}
			if broken == nil {
				continue
			}
			finding := Finding{Function: i, Index: j, Kind: kind(op), Refused: refused, Rule: broken.text, Fix: broken.fix}
			if len(op.Outputs) > 0 {
				finding.Output = op.Outputs[0].Name
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

func (t *Target) asLoaded(f *ir.Func) []*ir.Op {
	if t.loaded == nil {
		return f.Ops
	}
	return t.loaded(f)
}

func kind(op *ir.Op) string { return cmp.Or(op.Custom, op.Kind) }

// judge returns the rule that an op breaks, if any, and whether that stops the model from running.
func (t *Target) judge(op *ir.Op) (broken *rule, refused bool) {
	if slices.Contains(t.customs, op.Custom) {
		return nil, false
	}
	if broken = firstBroken(t.fatal, op); broken != nil {
		return broken, true
	}
	if dtype := activationType(op); t.kernels != nil && !t.Has(kind(op), dtype) {
		broken = t.missingKernel(op, dtype)
	} else {
		broken = firstBroken(t.rules, op)
	}
	if broken == nil || t.host == nil {
		return broken, broken != nil
	}
	if onHost, refused := t.host.judge(op); refused {
		return onHost, true
	}
	return broken, false
}

func firstBroken(rules []rule, op *ir.Op) *rule {
	for i, r := range rules {
		if (r.kinds == "" || slices.Contains(strings.Fields(r.kinds), op.Kind)) && !r.holds(op) {
			return &rules[i]
		}
	}
	return nil
}

// Remedy is the fix of a finding whose op has a type that the target lacks, and could have another.
func (t *Target) Remedy() string { return "quantize the float model with --target " + t.Name }

func (t *Target) missingKernel(op *ir.Op, dtype ir.DType) *rule {
	requantize := t.Remedy()
	x, types := data(op), t.kernels[kind(op)]
	switch text := fmt.Sprintf("%s runs it in %v, not in %s", t.Name, types, dtype); {
	case types == nil && (slices.Contains(t.legalized, op.Kind) && !slices.Contains(strings.Fields(indexedBy32Bits), op.Kind) || t.respellings[op.Kind] != nil):
		return &rule{text: t.Name + " has no such op", fix: requantize + ", which replaces its usual forms"}
	case types == nil && op.Kind == "DEQUANTIZE":
		return &rule{text: t.Name + " has no such op", fix: requantize}
	case types == nil:
		return &rule{text: t.Name + " has no such op", fix: "replace it in the source model, or cut it off with qtool extract"}
	case x != nil && x.Quant != nil, dtype == ir.Float16, dtype == ir.Float32 && ops.Named(op.Kind).Has(ops.Int8):
		return &rule{text: text, fix: requantize}
	default:
		return &rule{text: text, fix: "use one of those types in the source model, or " + inApp}
	}
}

// activationType is the type of an op's first Data operand, or else of its first output. It is int8 if it has neither.
func activationType(op *ir.Op) ir.DType {
	switch x := data(op); {
	case x != nil:
		return x.DType
	case len(op.Outputs) > 0:
		return op.Outputs[0].DType
	}
	return ir.Int8
}

func data(op *ir.Op) *ir.Value    { return graph.Operand(op, ops.Data) }
func weights(op *ir.Op) *ir.Value { return graph.Operand(op, ops.Weights) }
