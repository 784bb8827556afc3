package plan

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pointwise"
)

// A step is what has one precision: an op, a table for several, one value passing into or out of a call, all accesses of a variable,
// or a port of an entry. Only its float32 activations are listed.
type step struct {
	// kind is empty for a port.
	kind string
	ops  []*ir.Op
	ins  []operand
	outs []*ir.Value
	// tied says that all of ins and outs share their parameters.
	tied bool
	// port is the type that an entry's caller sees.
	port      ir.DType
	choice    Choice
	precision ir.DType
	reason    string
	// barred says that the step has no integer form here.
	barred bool
	// widened, if not empty, says why int8 will not do.
	widened string
	// chain is not nil if a table takes the place of ops.
	chain *pointwise.Chain
}

type operand struct {
	Use
	value *ir.Value
}

func operandOf(op *ir.Op, i int) operand { return operand{Use{Op: op, Index: i}, op.Inputs[i]} }

func resultOf(f *ir.Func, i int) operand { return operand{Use{Func: f, Index: i}, f.Outputs[i]} }

func (p *planner) findSteps() {
	combining := graph.Combining(p.Module)
	for _, f := range p.Module.Funcs {
		if combining[f] {
			continue
		}
		lookups := p.lookupsIn(f)
		for _, op := range f.Ops {
			switch s := lookups[op]; {
			case s != nil && op == s.ops[len(s.ops)-1]:
				p.add(s)
			case op.Kind == "WHILE":
				p.addLoop(op)
			case op.Kind == "IF":
				p.addBranches(op)
			case s == nil && op.Kind != "READ_VARIABLE" && op.Kind != "ASSIGN_VARIABLE":
				p.add(stepOf(op))
			}
		}
	}
	p.addVariables()
	p.addPorts()
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool {
		s.ins = slices.DeleteFunc(s.ins, func(in operand) bool { return !graph.IsFloat(in.value) })
		s.outs = slices.DeleteFunc(s.outs, func(v *ir.Value) bool { return !graph.IsFloat(v) })
		return len(s.ins)+len(s.outs) == 0 && (s.isPort() || !slices.ContainsFunc(s.ops[0].Inputs, graph.IsFloat) || s.tied)
	})
	for _, s := range p.steps {
		for _, in := range s.ins {
			p.consumers[in.value] = append(p.consumers[in.value], s)
		}
		for _, v := range s.outs {
			p.producer[v] = s
		}
	}
}

func (p *planner) add(s *step) { p.steps = append(p.steps, s) }

func stepOf(op *ir.Op) *step {
	row := ops.Named(op.Kind)
	s := &step{kind: op.Kind, ops: []*ir.Op{op}, outs: slices.Clone(op.Outputs), tied: row.Has(ops.SameScale)}
	for i, v := range op.Inputs {
		if role := row.Role(i); role == ops.Data || role == ops.Weights && !v.Const() {
			s.ins = append(s.ins, operandOf(op, i))
		}
	}
	return s
}

func (p *planner) addTie(op *ir.Op, ins []operand, outs ...*ir.Value) {
	p.add(&step{kind: op.Kind, ops: []*ir.Op{op}, ins: ins, outs: outs, tied: true})
}

func (p *planner) addLoop(op *ir.Op) {
	condition, body := op.Calls[0], op.Calls[1]
	for i := range op.Inputs {
		p.addTie(op, []operand{operandOf(op, i), resultOf(body, i)}, body.Inputs[i], condition.Inputs[i], op.Outputs[i])
	}
}

func (p *planner) addBranches(op *ir.Op) {
	then, otherwise := op.Calls[0], op.Calls[1]
	for i := range then.Inputs {
		p.addTie(op, []operand{operandOf(op, i+1)}, then.Inputs[i], otherwise.Inputs[i])
	}
	for i, v := range op.Outputs {
		p.addTie(op, []operand{resultOf(then, i), resultOf(otherwise, i)}, v)
	}
}

func (p *planner) addVariables() {
	for _, variable := range graph.Variables(p.Module) {
		s := &step{kind: "READ_VARIABLE", tied: true}
		for _, handle := range variable.Handles {
			for _, use := range p.Uses[handle] {
				switch op := use.Op; {
				case op != nil && op.Kind == "READ_VARIABLE":
					s.ops, s.outs = append(s.ops, op), append(s.outs, op.Outputs[0])
				case op != nil && op.Kind == "ASSIGN_VARIABLE":
					s.ops, s.ins = append(s.ops, op), append(s.ins, operandOf(op, 1))
				}
			}
		}
		if len(s.outs) == 0 {
			s.bar("nothing reads the variable")
		}
		p.add(s)
	}
}

// addPorts covers the main function too, which a runtime can invoke although no signature names it.
func (p *planner) addPorts() {
	for _, f := range graph.Roots(p.Module) {
		for _, v := range f.Inputs {
			p.add(&step{outs: []*ir.Value{v}, port: p.Input})
		}
		for i := range f.Outputs {
			p.add(&step{ins: []operand{resultOf(f, i)}, port: p.Output})
		}
	}
}

func (s *step) bar(reason string) { s.barred, s.precision, s.reason = true, ir.Float32, reason }

func (s *step) isPort() bool { return s.kind == "" }

// isCrossing reports whether the step is a value's way through a call or a variable.
func (s *step) isCrossing() bool { return s.tied && !s.has(ops.SameScale) }

func (s *step) isOp() bool { return !s.isPort() && !s.isCrossing() }

func (s *step) has(traits ops.Traits) bool { return ops.Named(s.kind).Has(traits) }

// weights returns the first Weights operand of the step's op, or nil.
func (s *step) weights() *ir.Value { return s.operand(ops.Weights) }

func (s *step) operand(role ops.Role) *ir.Value {
	if s.isPort() || ops.Named(s.kind).Find(role) < 0 {
		return nil
	}
	return s.ops[0].Input(ops.Named(s.kind).Find(role))
}

// atPort turns int8 into the uint8 of the same real values, where the caller asked for that.
func (s *step) atPort(f Format) Format {
	if s.port == ir.Uint8 {
		f.DType, f.Quant = ir.Uint8, ir.PerTensor(f.Quant.Scales[0], f.Quant.ZeroPoints[0]+128)
	}
	return f
}
