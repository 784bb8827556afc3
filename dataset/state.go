package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// feedBack resolves OUTPUT=INPUT in every set that has both.
func feedBack(sets []*Set, pair string) error {
	from, to, _ := strings.Cut(pair, "=")
	var outputs, inputs []string
	found := false
	for _, s := range sets {
		sig := s.Signature
		outputs, inputs = append(outputs, graph.PortNames(sig.Outputs)...), append(inputs, graph.PortNames(sig.Inputs)...)
		link := FeedBack{findPort(sig.Outputs, sig.Func.Outputs, from), findPort(sig.Inputs, sig.Func.Inputs, to)}
		if link.Output < 0 || link.Input < 0 {
			continue
		}
		out, in := input{Value: sig.Func.Outputs[sig.Outputs[link.Output].Index], port: from}, s.inputs()[link.Input]
		if _, fits := in.fit(out.Shape); out.dtype() != in.dtype() || !fits && !slices.Contains(graph.Pattern(out.Value), -1) {
			return fmt.Errorf("--feed-back %s: output %s does not fit input %s", pair, out, in)
		}
		if in.fedBack {
			return fmt.Errorf("--feed-back %s: input %q is fed back twice", pair, to)
		}
		s.FeedBack, found = append(s.FeedBack, link), true
	}
	if !found {
		return fmt.Errorf("--feed-back %s: want OUTPUT=INPUT, with one of the outputs %s and one of the inputs %s", pair, quoted(outputs), quoted(inputs))
	}
	return nil
}

// findPort gives the position of the port with that name, or else with a tensor of that name, or -1.
func findPort(ports []ir.Port, values []*ir.Value, name string) int {
	if i := slices.Index(graph.PortNames(ports), name); i >= 0 {
		return i
	}
	return slices.IndexFunc(ports, func(p ir.Port) bool { return values[p.Index].Name == name })
}

func (s *Set) inputs() []input {
	inputs := lists.Map(s.Signature.Inputs, func(p ir.Port) input {
		return input{Value: s.Signature.Func.Inputs[p.Index], port: p.Name, position: p.Index}
	})
	for _, link := range s.FeedBack {
		inputs[link.Input].fedBack = true
	}
	return inputs
}

// assignsVariable reports whether a call of f can change a resource variable, other than to initialize it.
func assignsVariable(f *ir.Func, seen map[*ir.Func]bool) bool {
	if seen[f] {
		return false
	}
	seen[f] = true
	return slices.ContainsFunc(f.Ops, func(op *ir.Op) bool {
		return op.Kind == "ASSIGN_VARIABLE" ||
			op.Kind != "CALL_ONCE" && slices.ContainsFunc(op.Calls, func(called *ir.Func) bool { return assignsVariable(called, seen) })
	})
}

// divide finds the sequences of an ordered set. Each file is one, unless every file holds a single sample.
func (s *Set) divide() {
	oneStream := s.Len() == len(s.parts)
	for i := range s.Len() {
		_, row := s.locate(i)
		if i == 0 || row == 0 && !oneStream || i-s.starts[len(s.starts)-1] == s.SequenceLength {
			s.starts = append(s.starts, i)
		}
	}
	for i := 1; oneStream && i < len(s.parts); i++ {
		if a, b := s.parts[i-1].path, s.parts[i].path; len(a) > len(b) && digits.ReplaceAllString(a, "") == digits.ReplaceAllString(b, "") {
			s.store.notef("files are sorted as text, so %s runs before %s; pad their numbers with zeros", a, b)
			return
		}
	}
}
