package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/urfave/cli/v2"
)

var optPasses = slices.Concat([]rewrite.Pass{{
	Name: "canonicalize", Summary: fmt.Sprintf("the next %d in order, as quantize and calibrate run them", len(rewrite.Canonical)),
	Run: rewrite.Canonicalize,
}}, rewrite.Canonical, rewrite.State)

func init() {
	rows := lists.Map(optPasses, func(pass rewrite.Pass) []string { return []string{"    " + pass.Name, pass.Summary} })
	register(command{
		name: "opt", summary: "convert between .tflite and IR text, and run passes", args: "MODEL",
		about: "A file whose name ends in .qir is IR text. With no pass, the model is converted, with a warning for anything that\n" +
			"cannot be kept. The passes are:\n\n" +
			display.Table(rows),
		examples: []string{
			"qtool opt model.tflite -o model.qir",
			"qtool opt model.qir --pass canonicalize -o simple.tflite",
		},
		flags: append([]cli.Flag{
			outputFlag("write the model to `FILE`"),
			&cli.StringSliceFlag{Name: "pass", Usage: "run the passes `A,B` in that order"},
			jsonFlag, quietFlag,
		}, modelFlags...),
		result: optResult{}, outputs: []string{"output"},
		run: runOpt,
	})
}

type optResult struct {
	Output    string   `json:"output" doc:"the file that was written"`
	OpsBefore int      `json:"ops_before" doc:"how many ops the model had, in all its functions"`
	OpsAfter  int      `json:"ops_after" doc:"how many it has now"`
	Warnings  []string `json:"warnings" doc:"what the model held that the file does not"`
}

func (r optResult) String() string {
	return fmt.Sprintf("Wrote %s: %s, from %d.", r.Output, display.Count(r.OpsAfter, "op"), r.OpsBefore)
}

func runOpt(c *call) error {
	passes, err := passesNamed(c.StringSlice("pass"))
	if err != nil {
		return err
	}
	m, err := c.readModelOrText(c.Args().Get(0))
	if err != nil {
		return err
	}
	result := optResult{Output: c.String("output"), OpsBefore: len(graph.Ops(m.Module))}
	if err := rewrite.Run(m.Module, passes, nil); err != nil {
		return fmt.Errorf("%s: %w", c.Args().Get(0), err)
	}
	result.OpsAfter = len(graph.Ops(m.Module))
	if err := c.writeModel(result.Output, m); err != nil {
		return err
	}
	result.Warnings = m.Lost
	c.warn(m.Lost...)
	return c.print(result)
}

// passesNamed looks up lists of names that commas separate.
func passesNamed(given []string) ([]rewrite.Pass, error) {
	known := lists.Map(optPasses, func(pass rewrite.Pass) string { return pass.Name })
	var passes []rewrite.Pass
	for _, list := range given {
		for name := range strings.SplitSeq(list, ",") {
			i := slices.Index(known, strings.TrimSpace(name))
			if i < 0 {
				return nil, usageError("unknown pass %q%s\nThe passes are: %s.", name, suggest.Hint(name, known), strings.Join(known, ", "))
			}
			passes = append(passes, optPasses[i])
		}
	}
	return passes, nil
}
