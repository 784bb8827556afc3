package drive

import (
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Ports is the function that a set feeds in a program, with the value behind each of the set's ports.
type Ports struct {
	Func            *ir.Func
	Inputs, Outputs []*ir.Value
}

// Find matches a set to a program as [Run] does when it has several.
func Find(set *dataset.Set, p *runtime.Program) (Ports, error) {
	e, err := match(set, p, false)
	if err != nil {
		return Ports{}, err
	}
	return Ports{e.f, pick(e.f.Inputs, e.inputs), pick(e.f.Outputs, e.outputs)}, nil
}

func pick(values []*ir.Value, positions []int) []*ir.Value {
	return lists.Map(positions, func(at int) *ir.Value { return values[at] })
}
