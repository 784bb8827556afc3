package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/ir"
)

// String lists each op with its precision, and how it reads and makes each value, with the reasons.
func (p *Plan) String() string {
	var text strings.Builder
	line := func(verb string, v *ir.Value, f Format, planned bool) {
		if planned {
			fmt.Fprintf(&text, "    %s %q as %s: %s\n", verb, v.Name, f, f.Reason)
		}
	}
	made := func(verb string, values []*ir.Value) {
		for _, v := range values {
			f, planned := p.Produced[v]
			line(verb, v, f, planned)
		}
	}
	read := func(verb string, values []*ir.Value, use Use) {
		for use.Index = range values {
			f, planned := p.Consumed[use]
			line(verb, values[use.Index], f, planned)
		}
	}
	guards := p.GuardsByOp()
	for _, f := range p.Module.Funcs {
		fmt.Fprintf(&text, "function %q\n", f.Name)
		made("takes", f.Inputs)
		for _, op := range f.Ops {
			if decision, ok := p.Ops[op]; ok {
				fmt.Fprintln(&text, strings.TrimSuffix(fmt.Sprintf("  %s in %s: %s", op, decision.Precision, decision.Reason), ": "))
			}
			if g, ok := guards[op]; ok {
				fmt.Fprintf(&text, "    guards %q by %s with %.4g: rounding could take it out of the op's domain\n", op.Inputs[g.Index].Name, g.Kind, g.Number)
			}
			if _, ok := p.Lookups[op]; ok {
				fmt.Fprintln(&text, "    becomes a table, which gives the result of its whole chain of ops")
			} else if kind := p.Respelled[op]; kind != "" {
				fmt.Fprintf(&text, "    becomes %s: its tolerance is finer than a step\n", kind)
			}
			read("reads", op.Inputs, Use{Op: op})
			made("keeps", slices.DeleteFunc(slices.Concat(op.Inputs, op.Intermediates), func(v *ir.Value) bool {
				return v == nil || !v.State && !slices.Contains(op.Intermediates, v)
			}))
			made("makes", op.Outputs)
		}
		read("returns", f.Outputs, Use{Func: f})
	}
	return text.String()
}

func (f Format) String() string {
	switch {
	case f.Quant == nil:
		return f.DType.String()
	case len(f.Quant.Scales) > 1:
		return fmt.Sprintf("%s, %d scales from %.4g to %.4g", f.DType, len(f.Quant.Scales), slices.Min(f.Quant.Scales), slices.Max(f.Quant.Scales))
	}
	return fmt.Sprintf("%s, scale %.4g, zero point %d", f.DType, f.Quant.Scales[0], f.Quant.ZeroPoints[0])
}
