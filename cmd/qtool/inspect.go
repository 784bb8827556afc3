package main

import (
	"github.com/qtool-dev/qtool/cmd/qtool/internal/inspect"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{
		name: "inspect", args: "MODEL", summary: "show a model's signatures, ops and quantization, and its fit and cost on a target",
		about: "Works on a file from any tool, and needs no samples. It also lists the quantization rules that the model breaks.",
		examples: []string{
			"qtool inspect model.tflite",
			"qtool inspect model_int8.tflite --target micro",
			"qtool inspect model_int8.tflite --ir",
		},
		flags: append([]cli.Flag{
			choiceFlag("target", "give the cost on `TARGET`, list the ops that it refuses or leaves to the CPU, and exit with status 3 if there are any",
				append([]string{""}, target.Names()...)...),
			&cli.BoolFlag{Name: "ir", Usage: "print the graph as text instead, without its long constants", DisableDefaultText: true},
			jsonFlag,
		}, modelFlags...),
		result: inspect.Summary{},
		run:    runInspect,
	})
}

func runInspect(c *call) error {
	if c.Bool("ir") && (c.Bool("json") || c.IsSet("target")) {
		return usageError("--ir prints the graph alone; leave out --json and --target")
	}
	m, err := c.readModel(c.Args().First())
	if err != nil {
		return err
	}
	if c.Bool("ir") {
		return printText(ir.FormatBrief(m.Module))
	}
	summary := inspect.Summarize(m.Module, m.bytes, target.Named(c.String("target")))
	if m.bundle != nil {
		summary.Section, summary.Sections = m.section.Name, m.bundle.Names()
	}
	if err := c.print(summary); err != nil {
		return err
	}
	if fit := summary.Target; fit != nil && len(fit.Findings) > 0 {
		return missedError("%s has %s that the target %s does not take", c.Args().First(), display.Count(len(fit.Findings), "op"), fit.Name)
	}
	return nil
}
