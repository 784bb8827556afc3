package drive

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// entry is the function of a program that a set feeds.
type entry struct {
	program *runtime.Program
	f       *ir.Func
	// inputs and outputs give the function's position for each port of the set.
	inputs, outputs []int
	feedBack        []dataset.FeedBack
	// origins holds, by the function's inputs, the normalization that was folded into the model, if the samples
	// are for one that does not have it folded in.
	origins []*ir.Origin
}

func match(set *dataset.Set, p *runtime.Program, alone bool) (*entry, error) {
	want, entries := set.Signature, p.Module().Entries()
	at := slices.IndexFunc(entries, func(s ir.Signature) bool { return s.Key == want.Key })
	if at < 0 && len(entries) > 1 {
		return nil, fmt.Errorf("a model has no signature %q; the models must have the same signatures", want.Key)
	}
	have := entries[max(at, 0)]
	e := &entry{program: p, f: have.Func, feedBack: set.FeedBack}
	var ok bool
	if e.inputs, ok = matchPorts(want.Inputs, want.Func.Inputs, have.Inputs, have.Func.Inputs); !ok {
		return nil, fmt.Errorf("one model has the inputs %q and another %q; they must be the same", graph.PortNames(want.Inputs), graph.PortNames(have.Inputs))
	}
	e.origins = make([]*ir.Origin, len(e.f.Inputs))
	for port, at := range e.inputs {
		if want.Func.Inputs[want.Inputs[port].Index].Origin == nil {
			e.origins[at] = e.f.Inputs[at].Origin
		}
	}
	if e.outputs, ok = matchPorts(want.Outputs, want.Func.Outputs, have.Outputs, have.Func.Outputs); ok {
		return e, nil
	}
	if !alone || len(set.FeedBack) > 0 {
		return nil, fmt.Errorf("one model has the outputs %q and another %q; they must be the same", graph.PortNames(want.Outputs), graph.PortNames(have.Outputs))
	}
	for _, port := range have.Outputs {
		e.outputs = append(e.outputs, port.Index)
	}
	return e, nil
}

// matchPorts pairs ports by their names, or else by their tensors' names, or else by their place in the function.
func matchPorts(want []ir.Port, wantValues []*ir.Value, have []ir.Port, haveValues []*ir.Value) (positions []int, ok bool) {
	if len(want) != len(have) {
		return nil, false
	}
	for _, key := range []func(ir.Port, []*ir.Value) any{
		func(p ir.Port, _ []*ir.Value) any { return p.Name },
		func(p ir.Port, values []*ir.Value) any { return values[p.Index].Name },
		func(p ir.Port, _ []*ir.Value) any { return p.Index },
	} {
		unused := map[any]int{}
		for _, p := range have {
			unused[key(p, haveValues)] = p.Index
		}
		positions = positions[:0]
		for _, p := range want {
			if position, found := unused[key(p, wantValues)]; found {
				positions = append(positions, position)
				delete(unused, key(p, wantValues))
			}
		}
		if len(positions) == len(want) {
			return positions, true
		}
	}
	return nil, false
}
