package rewrite

import (
	"slices"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// PortsAmong tells where each port stood among the old ones, for [tflite.ChangePorts].
func PortsAmong(ports, old []*ir.Value) []tflite.PortChange {
	changes := make([]tflite.PortChange, len(ports))
	for i, v := range ports {
		if changes[i].From = i; i >= len(old) || old[i] != v { // A value may be an output twice.
			changes[i].From = slices.Index(old, v)
		}
	}
	return changes
}
