package rewrite

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/qtool-dev/qtool/tflite"
)

// Extract returns, as a model with one signature, the ops that compute the values named to from those named from.
// A name is that of a tensor or of a signature's port. With no to, the model ends at the outputs that the from
// values reach. Its inputs are the from values, and then the function's own inputs that are still needed.
func Extract(ctx context.Context, m *ir.Module, from, to []string) (*ir.Module, error) {
	m = m.Clone()
	f, values, err := findValues(m, slices.Concat(from, to))
	if err != nil {
		return nil, err
	}
	inputs, outputs := values[:len(from)], values[len(from):]
	if len(to) == 0 {
		outputs = outputsReached(f, inputs)
	}
	part := graph.Between(f, inputs, outputs)
	read := graph.Link(&ir.Func{Ops: part}).Uses
	for i, v := range inputs {
		switch {
		case v.Const() || v.State:
			return nil, fmt.Errorf("%q is a constant or a state tensor; want a value that is computed or an input", from[i])
		case slices.Index(inputs, v) < i:
			return nil, fmt.Errorf("%q is given twice as a start", from[i])
		case len(read[v]) == 0:
			return nil, fmt.Errorf("nothing between the start and the end reads %q; start at a value that the end is computed from", from[i])
		}
	}
	if len(part) == 0 {
		return nil, fmt.Errorf("no op computes %q; end at the output of an op", to)
	}
	refreshSizes(ctx, m, inputs)
	slice, originals := graph.Outline(part, inputs, outputs)
	nameMainSignature(slice)
	for _, s := range m.Signatures {
		if s.Func == f {
			keepPortNames(slice.Signatures[0].Inputs, originals, s.Inputs, f.Inputs)
			keepPortNames(slice.Signatures[0].Outputs, outputs, s.Outputs, f.Outputs)
			break
		}
	}
	slice.Metadata, slice.Files, slice.Lost = m.Metadata, m.Files, m.Lost
	tflite.ChangePorts(slice, PortsAmong(originals, m.Funcs[0].Inputs), PortsAmong(outputs, m.Funcs[0].Outputs))
	return slice, ir.Verify(slice)
}

// refreshSizes gives dimensions that may change the default sizes that they really have, if a slice starts at one.
// A model that cannot run keeps those that it declares, which are valid too.
func refreshSizes(ctx context.Context, m *ir.Module, starts []*ir.Value) {
	if !slices.ContainsFunc(starts, func(v *ir.Value) bool { return v.Dynamic != nil }) {
		return
	}
	shapes, _ := ObserveShapes(ctx, m, runtime.Options{})
	fits := func(declared, seen int) bool { return declared == seen || declared == -1 && seen > 0 }
	for _, v := range m.Values() {
		if seen := shapes[v.ID]; len(seen) == 1 && slices.EqualFunc(v.Dynamic, seen[0], fits) && v.Dynamic != nil && v.Origin == nil {
			v.Shape = seen[0]
		}
	}
}

// findValues looks names up in the first function that has them all.
func findValues(m *ir.Module, names []string) (*ir.Func, []*ir.Value, error) {
	var known []string
	for _, f := range m.Funcs {
		named := valuesByName(m, f)
		known = slices.AppendSeq(known, maps.Keys(named))
		if slices.ContainsFunc(names, func(name string) bool { return named[name] == nil }) {
			continue
		}
		var values []*ir.Value
		for _, name := range names {
			if len(named[name]) > 1 {
				return nil, nil, fmt.Errorf("%d values are named %q; give one a name of its own in the text that \"qtool opt\" writes",
					len(named[name]), name)
			}
			values = append(values, named[name][0])
		}
		return f, values, nil
	}
	slices.Sort(known)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, nil, fmt.Errorf("no value is named %q%s\n\"qtool inspect --ir\" shows the names", name, suggest.Hint(name, slices.Compact(known)))
		}
	}
	return nil, nil, fmt.Errorf("the values %q lie in different functions; name values of one", names)
}

func valuesByName(m *ir.Module, f *ir.Func) map[string][]*ir.Value {
	named := map[string][]*ir.Value{}
	for _, v := range f.Values() {
		named[v.Name] = append(named[v.Name], v)
	}
	addPorts := func(ports []ir.Port, values []*ir.Value) {
		for _, port := range ports {
			if named[port.Name] == nil {
				named[port.Name] = []*ir.Value{values[port.Index]}
			}
		}
	}
	for _, s := range m.Signatures {
		if s.Func == f {
			addPorts(s.Inputs, f.Inputs)
			addPorts(s.Outputs, f.Outputs)
		}
	}
	return named
}

func outputsReached(f *ir.Func, from []*ir.Value) []*ir.Value {
	reached := lists.Set(from...)
	for _, op := range f.Ops {
		if slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return reached[v] }) {
			for _, v := range op.Outputs {
				reached[v] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(f.Outputs), func(v *ir.Value) bool { return len(from) > 0 && !reached[v] })
}

// keepPortNames gives the ports of a slice the names that their values had in the whole model's signature,
// so that the same sample files fit.
func keepPortNames(ports []ir.Port, values []*ir.Value, oldPorts []ir.Port, oldValues []*ir.Value) {
	for _, old := range oldPorts {
		i := slices.Index(values, oldValues[old.Index])
		if i >= 0 && !slices.ContainsFunc(ports, func(port ir.Port) bool { return port.Name == old.Name }) {
			ports[i].Name = old.Name
		}
	}
}
