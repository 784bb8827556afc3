package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Coverage lists what qtool and each target can do with every builtin op.
type Coverage struct {
	Ops []Support `json:"ops" doc:"every builtin op that qtool reads and writes, by name"`
}

// Support is one row of the coverage table.
type Support struct {
	Kind        string   `json:"op" doc:"the kind of op"`
	Runnable    bool     `json:"runnable" doc:"whether qtool has a kernel for it"`
	Int8        bool     `json:"int8" doc:"whether LiteRT has a form with int8 activations"`
	Int16       bool     `json:"int16" doc:"whether LiteRT has a form with int16 activations"`
	Dynamic     bool     `json:"dynamic" doc:"whether LiteRT has a form with float activations and integer weights"`
	PerChannel  bool     `json:"per_channel" doc:"whether its weights may have a scale for each channel"`
	SameScale   bool     `json:"same_scale" doc:"whether its inputs and outputs share their scale and zero point"`
	FixedOutput bool     `json:"fixed_output" doc:"whether its output's scale and zero point are fixed"`
	Targets     []string `json:"targets" doc:"the embedded targets that run its int8 form without falling back"`
}

// Cover reads the coverage table from the op table, the kernel tables and the targets.
func Cover() Coverage {
	var c Coverage
	for _, row := range ops.All() {
		if row.Name == "CUSTOM" {
			continue
		}
		s := Support{
			Kind: row.Name, Runnable: runtime.Options{}.CanRun(&ir.Op{Kind: row.Name}),
			Int8: row.Has(ops.Int8), Int16: row.Has(ops.Int16), Dynamic: row.Has(ops.Hybrid), PerChannel: row.Has(ops.PerChannel),
			SameScale: row.Has(ops.SameScale), FixedOutput: row.Fixed != nil,
		}
		for _, name := range target.Names() {
			if t := target.Named(name); t.Embedded && s.Int8 && t.Has(row.Name, ir.Int8) {
				s.Targets = append(s.Targets, name)
			}
		}
		c.Ops = append(c.Ops, s)
	}
	slices.SortFunc(c.Ops, func(a, b Support) int { return cmp.Compare(a.Kind, b.Kind) })
	return c
}

func (c Coverage) rows() [][]string {
	when := func(holds bool, word string) string { return map[bool]string{true: word}[holds] }
	rows := [][]string{{"Op", "Runs", "int8", "int16", "Dynamic", "Scales", "int8 targets"}}
	for _, s := range c.Ops {
		scales := cmp.Or(when(s.PerChannel, "per channel"), when(s.SameScale, "shared"), when(s.FixedOutput, "fixed output"))
		rows = append(rows, []string{
			s.Kind, when(s.Runnable, "yes"), when(s.Int8, "yes"), when(s.Int16, "yes"), when(s.Dynamic, "yes"),
			when(s.Int8 || s.Int16, scales), strings.Join(s.Targets, ", "),
		})
	}
	return rows
}

func (c Coverage) String() string { return display.Table(c.rows()) }
