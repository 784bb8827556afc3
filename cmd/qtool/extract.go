package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
)

func init() {
	register(command{
		name: "extract", summary: "write a slice of a graph as a model", args: "MODEL",
		about: "The slice holds the ops that compute the --to values from the --from values. Each is the name of a tensor or of\n" +
			"a signature's input or output. Inputs of the model that the slice still needs stay inputs.\n" +
			"A file whose name ends in .qir is IR text.",
		examples: []string{
			"qtool extract detector.tflite --to features -o backbone.tflite",
			"qtool extract detector.tflite --from features --to boxes --to scores -o head.tflite",
		},
		flags: append([]cli.Flag{
			outputFlag("write the slice to `FILE`"),
			&cli.StringSliceFlag{Name: "from", Usage: "start at `VALUE`", DefaultText: "the model's inputs"},
			&cli.StringSliceFlag{Name: "to", Usage: "end at `VALUE`", DefaultText: "the outputs that the start reaches"},
			jsonFlag, quietFlag,
		}, modelFlags...),
		result: extractResult{}, outputs: []string{"output"},
		run: runExtract,
	})
}

type extractResult struct {
	Output   string   `json:"output" doc:"the file that was written"`
	Ops      int      `json:"ops" doc:"how many ops the slice has, in all its functions"`
	Inputs   []string `json:"inputs" doc:"the names of its inputs"`
	Outputs  []string `json:"outputs" doc:"the names of its outputs"`
	Warnings []string `json:"warnings" doc:"what the model held that the file does not"`
}

func (r extractResult) String() string {
	return fmt.Sprintf("Wrote %s: %s, from %q to %q.", r.Output, display.Count(r.Ops, "op"), r.Inputs, r.Outputs)
}

func runExtract(c *call) error {
	from, to := c.StringSlice("from"), c.StringSlice("to")
	if len(from)+len(to) == 0 {
		return usageError("say where the slice starts with --from, where it ends with --to, or both")
	}
	m, err := c.readModelOrText(c.Args().Get(0))
	if err != nil {
		return err
	}
	slice, err := rewrite.Extract(c.ctx, m.Module, from, to)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Args().Get(0), err)
	}
	if err := c.writeModel(c.String("output"), &modelFile{Module: slice}); err != nil {
		return err
	}
	inputs, outputs := graph.PortNames(slice.Signatures[0].Inputs), graph.PortNames(slice.Signatures[0].Outputs)
	c.warn(slice.Lost...)
	return c.print(extractResult{c.String("output"), len(graph.Ops(slice)), inputs, outputs, slice.Lost})
}
