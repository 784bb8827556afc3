package graph

import (
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// Port is an input or output of an entry.
type Port struct {
	Signature, Name string
	Input           bool
	Value           *ir.Value
}

// Ports lists each entry's inputs, and then its outputs.
func Ports(m *ir.Module) (all []Port) {
	for _, entry := range m.Entries() {
		for _, port := range entry.Inputs {
			all = append(all, Port{entry.Key, port.Name, true, entry.Func.Inputs[port.Index]})
		}
		for _, port := range entry.Outputs {
			all = append(all, Port{entry.Key, port.Name, false, entry.Func.Outputs[port.Index]})
		}
	}
	return all
}

// Side is "input" or "output".
func (p Port) Side() string {
	if p.Input {
		return "input"
	}
	return "output"
}

// PortNames lists the names of some ports of a signature.
func PortNames(ports []ir.Port) []string {
	return lists.Map(ports, func(p ir.Port) string { return p.Name })
}
