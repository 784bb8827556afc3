package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/sweep"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/urfave/cli/v2"
)

// sweptFlags are those of quantize that hold for every point of a sweep.
var sweptFlags = []string{"target", "io", "input-type", "output-type", "effort"}

func init() {
	shared := slices.DeleteFunc(append([]cli.Flag{effortFlag}, recipeFlags...), func(flag cli.Flag) bool { return !slices.Contains(sweptFlags, flag.Names()[0]) })
	register(command{
		name: "sweep", args: "MODEL", summary: "try each scheme that a target runs, and show accuracy against flash, RAM and time",
		about: "Marks the choices that no other beats, and gives the flags of each for qtool quantize. It writes no model.",
		examples: []string{
			"qtool sweep model.tflite --data calibration.npz --eval test.npz --html sweep.html",
			"qtool sweep model.tflite --data calibration.npz --target micro",
		},
		flags: slices.Concat([]cli.Flag{
			samplesFlag("data", "calibrate on `SAMPLES`", true),
			samplesFlag("eval", "score on `SAMPLES`, in place of a quarter of --data", false),
		}, shared, []cli.Flag{
			taskFlag, &cli.StringFlag{Name: "html", Usage: "write a self-contained page with plots to `FILE`", TakesFile: true}, jsonFlag, quietFlag,
		}, dataFlags, runtimeFlags, modelFlags),
		result: sweep.Result{}, outputs: []string{"html"},
		run: runSweep,
	})
}

func runSweep(c *call) error {
	opts, err := c.quantizeOptions()
	if err != nil {
		return err
	}
	opts.Layers = false
	return c.withInputs(&opts, func(model *modelFile, data dataset.Data) error {
		points, err := quantize.Sweep(c.ctx, model.Module, data, opts)
		if err != nil {
			return c.blameOptions(err)
		}
		for i, p := range points {
			for _, name := range sweptFlags {
				if c.IsSet(name) && !strings.Contains(p.Flags, "--"+name) {
					points[i].Flags += fmt.Sprintf(" --%s %s", name, c.String(name))
				}
			}
		}
		result := sweep.Result{FloatBytes: model.bytes, ScoredOn: map[bool]string{true: "evaluation", false: "held-out"}[c.IsSet("eval")], Points: points}
		if c.IsSet("html") {
			err = c.writeFile(c.String("html"), func(w io.Writer) error { return result.WriteHTML(w, filepath.Base(c.Args().First())) })
		}
		if err != nil {
			return err
		}
		c.warn(data.Warnings()...)
		return c.print(result)
	})
}
