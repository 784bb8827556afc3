package rewrite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// Split tells how an output was divided: joining the Parts along Axis gives it back, apart from its shape.
type Split struct {
	Signature, Output string
	Parts             []string
	Axis              int
}

// SplitOutputs replaces each chosen output that a CONCATENATION makes, perhaps under reshapes and transposes,
// with one output for each part, named OUTPUT_0, OUTPUT_1 and so on. The first part takes the output's position,
// and the others come last. Parts may be new values, so statistics are taken afterwards.
func SplitOutputs(m *ir.Module, chosen func(output *ir.Value) bool) []Split {
	var splits []Split
	done, outputs := map[*ir.Func]bool{}, PortsAmong(m.Funcs[0].Outputs, m.Funcs[0].Outputs)
	for _, entry := range m.Entries() {
		if done[entry.Func] {
			continue
		}
		done[entry.Func] = true
		for _, port := range entry.Outputs {
			if y := entry.Func.Outputs[port.Index]; graph.IsFloat(y) && chosen(y) {
				s := splitter{f: entry.Func, Links: graph.Link(entry.Func)}
				if parts, axis := s.split(y); len(parts) > 1 {
					splits = append(splits, Split{entry.Key, port.Name, s.replace(m, port, parts), axis})
					if entry.Func == m.Funcs[0] {
						outputs = withParts(outputs, port.Index, parts, axis)
					}
				}
				graph.Prune(entry.Func)
			}
		}
	}
	if slices.ContainsFunc(outputs, func(output tflite.PortChange) bool { return output.Sizes != nil }) {
		tflite.ChangePorts(m, nil, outputs)
	}
	graph.Number(m)
	return splits
}

// withParts lists an output's parts where [splitter.replace] puts them.
func withParts(outputs []tflite.PortChange, whole int, parts []*ir.Value, axis int) []tflite.PortChange {
	sizes := make([]int, len(parts))
	for i, part := range parts {
		sizes[i] = part.Shape[axis]
		if change := (tflite.PortChange{From: whole, Sizes: sizes, Axis: axis, Part: i}); i == 0 {
			outputs[whole] = change
		} else {
			outputs = append(outputs, change)
		}
	}
	return outputs
}

type splitter struct {
	graph.Links
	f      *ir.Func
	visits int
}

// maxVisits bounds the search for the parts of one output, which doubles with each join of a value to itself.
const maxVisits = 4096

// split prefers the last axis, which is where detectors join boxes to scores.
func (s *splitter) split(y *ir.Value) (parts []*ir.Value, axis int) {
	for axis := len(y.Shape) - 1; axis >= 0; axis-- {
		if parts := s.parts(y, axis); len(parts) > 1 {
			return parts, axis
		}
	}
	if reshape := s.Source(y, Reshapes...); reshape != nil {
		return s.split(reshape.Inputs[0])
	}
	return nil, 0
}

// parts returns values that make v when they are joined along the axis, adding the ops that they need.
func (s *splitter) parts(v *ir.Value, axis int) []*ir.Value {
	op, whole := s.Source(v, append([]string{"CONCATENATION", "TRANSPOSE"}, Reshapes...)...), []*ir.Value{v}
	if s.visits++; op == nil || axis < 0 || axis >= len(v.Shape) || s.visits > maxVisits {
		return whole
	}
	var parts []*ir.Value
	switch x := op.Inputs[0]; {
	case op.Kind == "CONCATENATION" && (op.Int("axis")+len(v.Shape))%len(v.Shape) == axis:
		for _, x := range op.Inputs {
			parts = append(parts, s.parts(x, axis)...)
		}
	case op.Kind == "CONCATENATION":
		parts = s.joinAlike(op, axis)
	case op.Kind == "TRANSPOSE":
		if order := graph.ConstantInts(op.Inputs[1]); len(order) == len(v.Shape) {
			parts = s.moveEach(op, axis, order[axis], func(*ir.Value) *ir.Value { return op.Inputs[1] })
		}
	case len(v.Dynamic) == 0 || !slices.Contains(v.Dynamic[1:], -1):
		for from := range x.Shape {
			if parts == nil && x.Shape[from] == v.Shape[axis] && x.Shape[from:].Elements() == v.Shape[axis:].Elements() {
				parts = s.moveEach(&ir.Op{Kind: "RESHAPE", Inputs: op.Inputs, Outputs: op.Outputs}, axis, from, shapeOperand)
			}
		}
	}
	if len(parts) < 2 || slices.ContainsFunc(parts, func(part *ir.Value) bool { return len(part.Shape) != len(v.Shape) }) {
		return whole
	}
	return parts
}

func shapeOperand(v *ir.Value) *ir.Value { return graph.Indices(v, "shape", graph.Pattern(v)...) }

// moveEach repeats an op that takes axis from to axis to, for each part of its operand.
func (s *splitter) moveEach(op *ir.Op, to, from int, parameter func(result *ir.Value) *ir.Value) []*ir.Value {
	parts := s.parts(op.Inputs[0], from)
	if len(parts) < 2 {
		return nil
	}
	for i, part := range parts {
		parts[i] = piece(op.Outputs[0], i, to, part.Shape[from])
		s.f.Ops = append(s.f.Ops, &ir.Op{Kind: op.Kind, Inputs: []*ir.Value{part, parameter(parts[i])}, Outputs: []*ir.Value{parts[i]}})
	}
	return parts
}

// joinAlike repeats a CONCATENATION along another axis for each part, if all its operands divide alike.
func (s *splitter) joinAlike(op *ir.Op, axis int) []*ir.Value {
	var divided [][]*ir.Value
	sameWidth := func(a, b *ir.Value) bool { return a.Shape[axis] == b.Shape[axis] }
	for _, x := range op.Inputs {
		parts := s.parts(x, axis)
		if divided = append(divided, parts); len(parts) < 2 || !slices.EqualFunc(parts, divided[0], sameWidth) {
			return nil
		}
	}
	var joined []*ir.Value
	for i, first := range divided[0] {
		join := &ir.Op{Kind: op.Kind, Options: ir.Options{"axis": op.Int("axis")}}
		for _, parts := range divided {
			join.Inputs = append(join.Inputs, parts[i])
		}
		join.Outputs = []*ir.Value{piece(op.Outputs[0], i, axis, first.Shape[axis])}
		joined, s.f.Ops = append(joined, join.Outputs[0]), append(s.f.Ops, join)
	}
	return joined
}

func piece(whole *ir.Value, index, axis, size int) *ir.Value {
	return graph.Reshaped(graph.Like(whole, whole, fmt.Sprint("part_", index)), func(shape ir.Shape) ir.Shape {
		shape[axis] = size
		return shape
	})
}

// replace makes the parts outputs in place of the port, and returns their names.
func (s *splitter) replace(m *ir.Module, port ir.Port, parts []*ir.Value) []string {
	taken := map[string]bool{}
	for _, entry := range m.Entries() {
		for _, other := range entry.Outputs {
			taken[other.Name] = true
		}
	}
	var names []string
	var ports []ir.Port
	for i, part := range parts {
		if part.Const() || slices.Contains(s.f.Inputs, part) || slices.Contains(s.f.Outputs, part) {
			s.f.Ops = append(s.f.Ops, graph.Copy(part, graph.Like(part, part, "copy")))
			part = s.f.Ops[len(s.f.Ops)-1].Outputs[0]
		}
		part.Name = graph.FreeName(fmt.Sprintf("%s_%d", port.Name, i), taken)
		index := port.Index
		if i > 0 {
			index, s.f.Outputs = len(s.f.Outputs), append(s.f.Outputs, nil)
		}
		s.f.Outputs[index] = part
		names, ports = append(names, part.Name), append(ports, ir.Port{Name: part.Name, Index: index})
	}
	for i, signature := range m.Signatures {
		if at := slices.Index(signature.Outputs, port); signature.Func == s.f && at >= 0 {
			m.Signatures[i].Outputs = slices.Replace(slices.Clone(signature.Outputs), at, at+1, ports...)
		}
	}
	return names
}
