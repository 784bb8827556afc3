// Package transform says how a float rewrite that rests on statistics meets the pipeline. It first proposes where it
// could act, and then acts where it is told to. So a build can repeat the decisions of another on other samples: it gets
// the same graph, with numbers that fit its own statistics.
package transform

import (
	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// Options is what a recipe tells a transform.
type Options struct {
	// Allowed is asked about each op that the transform would bring in.
	Allowed graph.Allowed
	// Strength says how far to go, from 0 to 1.
	Strength float64
}

// Transform makes a proposal. Neither it nor the proposal changes m.
type Transform func(m *ir.Module, stats *calibrate.Stats, opts Options) Proposal

// Proposal is what a transform could do to one module.
type Proposal struct {
	// Sites holds the ID of a value for each choice that there is, and whether the statistics say that it pays.
	Sites map[int]bool
	// Apply, which is called once, takes those choices that are true in chosen.
	Apply func(chosen map[int]bool) Result
}

// Result is a transformed module. If nothing changed, it holds the module and the statistics that were given.
type Result struct {
	Module *ir.Module
	// Stats is derived from the given statistics.
	Stats *calibrate.Stats
	// Adopt, if not nil, makes better statistics out of some that were measured on Module.
	Adopt func(measured *calibrate.Stats) *calibrate.Stats
	// Spared lists the IDs of the results of added layers that no fitting may touch.
	Spared []int
}
