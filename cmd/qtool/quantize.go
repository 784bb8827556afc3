package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/cmd/qtool/internal/checkpoint"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{
		name: "quantize", args: "MODEL", summary: "calibrate and quantize a float model, and say what was lost",
		about: "Runs the samples through the model, writes a quantized model, reads it back, runs it and prints a verdict.",
		examples: []string{
			"qtool quantize model.tflite --data calibration.npz --eval test.npz -o model_int8.tflite",
			"qtool quantize model.tflite --data photos/train --normalize 0..1 --io uint8 -o model_int8.tflite",
			"qtool quantize model.tflite --data calibration.npz --target micro --max-ram 64KiB --c-array model.h -o model_int8.tflite",
			"qtool quantize model.tflite --scheme dynamic -o model_dynamic.tflite",
			"qtool quantize model.litertlm --data text.txt --weight-bits 4 --block-size 32 -o model_int4.litertlm",
		},
		flags: slices.Concat([]cli.Flag{
			samplesFlag("data", "calibrate on `SAMPLES`", false),
			outputFlag("write the quantized model to `FILE`"),
			samplesFlag("eval", "report accuracy on `SAMPLES`, which steer no choice", false),
			effortFlag,
			&cli.StringSliceFlag{Name: "without", Usage: "do not use these `METHODS`: " + strings.Join(quantize.Methods(), ", ")},
			&cli.Float64Flag{Name: "max-drop", Usage: "widen ops until the task's figure loses at most `POINTS`, or percent if lower is better", DefaultText: "none"},
			&cli.Float64Flag{Name: "min-sqnr", Usage: "widen ops until every output has at least `DB`", DefaultText: "none"},
			sizeFlag("max-ram", "drop methods until the arena takes at most `SIZE`, in bytes or as 256kB or 1MiB"),
			sizeFlag("max-flash", "drop methods and narrow weights until the file takes at most `SIZE`"),
			taskFlag, metricFlag,
			&cli.StringFlag{Name: "restore-state", Usage: "start the variables at the checkpoint in `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "stats", Usage: "take ranges from `FILE`, which qtool calibrate wrote", TakesFile: true},
		}, recipeFlags, []cli.Flag{
			&cli.StringFlag{Name: "plan", Usage: "write how each value is stored, and why, to `FILE`", TakesFile: true},
			choiceFlag("dump-after", "print the graph to standard error after `PASS`", append([]string{""}, quantize.Passes()...)...),
			&cli.StringFlag{Name: "c-array", Usage: "write the model with its op resolver, arena size, scales, class names and a self-test to the C++ header `FILE`", TakesFile: true},
			htmlFlag, jsonFlag, quietFlag,
		}, dataFlags, runtimeFlags, modelFlags),
		result: verdict{}, outputs: []string{"output", "plan", "save-recipe", "c-array", "html"},
		run: runQuantize,
	})
}

type verdict struct {
	Output     string          `json:"output" doc:"the file that was written"`
	FloatBytes int             `json:"float_bytes" doc:"the size of the float file"`
	Passed     bool            `json:"passed" doc:"whether missed is empty, so that the exit status is 0"`
	Sections   []sectionResult `json:"sections,omitempty" doc:"for a bundle: what became of each model in it"`
	*quantize.Result
}

func (v verdict) String() string {
	return fmt.Sprintf("Wrote %s: %s -> %s (%.0f%%)\n%v%s",
		display.Name(v.Output), display.Bytes(v.FloatBytes), display.Bytes(v.Bytes), 100*float64(v.Bytes)/float64(v.FloatBytes), v.Result, tableOfSections(v.Sections))
}

func runQuantize(c *call) error {
	opts, err := c.quantizeOptions()
	if err != nil {
		return err
	}
	dumped := false
	opts.AfterPass = func(pass string, m *ir.Module) {
		if pass == c.String("dump-after") {
			dumped = true
			c.bar.clear()
			fmt.Fprint(os.Stderr, display.Text(ir.FormatBrief(m)))
		}
	}
	return c.withInputs(&opts, func(model *modelFile, data dataset.Data) error {
		v := verdict{Output: c.String("output"), FloatBytes: model.bytes}
		bundled, err := model.goesInBundle(v.Output)
		if bundled {
			v.FloatBytes = model.fileBytes
			v.Sections, err = c.quantizeOthers(model, &opts)
		}
		if err != nil {
			return err
		}
		if v.Result, err = quantize.Run(c.ctx, model.Module, data, opts); err != nil {
			return c.blameOptions(err)
		}
		if c.IsSet("dump-after") && !dumped {
			c.warn("--dump-after printed nothing: the recipe had no use for the pass " + c.String("dump-after"))
		}
		write, err := v.settle(model, parseSize(c.String("max-flash")))
		if err != nil {
			return err
		}
		return c.deliver(v, write, data)
	})
}

// withInputs holds the model and the samples open while work runs. Those for evaluation go into the options.
func (c *call) withInputs(opts *quantize.Options, work func(model *modelFile, data dataset.Data) error) error {
	model, err := c.readModel(c.Args().First())
	if err != nil {
		return err
	}
	data, err := c.openData(model.Module, "data")
	if err != nil {
		return err
	}
	defer data.Close()
	if opts.Eval, err = c.openData(model.Module, "eval"); err != nil {
		return err
	}
	defer opts.Eval.Close()
	return work(model, data)
}

// blameOptions makes a usage error of one in the options, and names the model in any other.
func (c *call) blameOptions(err error) error {
	if _, wrong := errors.AsType[quantize.OptionError](err); wrong {
		return usageError("%v", err)
	}
	return fmt.Errorf("%s: %w", c.Args().First(), err)
}

func (c *call) quantizeOptions() (opts quantize.Options, err error) {
	opts = quantize.Options{Effort: c.String("effort"), Layers: c.IsSet("html"), Runtime: c.runtimeOptions(), Task: c.String("task"), Metric: c.ownMetric()}
	opts.Without = commaList(strings.Join(c.StringSlice("without"), ","))
	opts.MaxDrop, opts.MinSQNR = c.budget().MaxDrop, c.budget().MinSQNR
	opts.MaxRAM, opts.MaxFlash = parseSize(c.String("max-ram")), parseSize(c.String("max-flash"))
	if c.IsSet("html") && !c.IsSet("data") && !c.IsSet("eval") {
		return opts, usageError("--html needs samples to report on: give --eval")
	}
	if opts.Recipe, err = c.recipe(); err == nil && c.IsSet("stats") {
		opts.Stats, err = calibrate.ReadFile(c.String("stats"))
	}
	if err == nil && c.IsSet("restore-state") {
		opts.InitialState, err = checkpoint.ReadFile(c.String("restore-state"))
	}
	return opts, err
}

// settle returns what writes the output, and gives the verdict the sizes that it will have.
func (v *verdict) settle(model *modelFile, maxFlash int) (write func(io.Writer) error, err error) {
	alone, err := model.replaceModel(v.Model)
	if err != nil {
		return nil, err
	}
	write = func(w io.Writer) error {
		_, err := w.Write(alone)
		return err
	}
	if v.Sections != nil {
		write = model.bundle.Write
	} else if model.bundle != nil {
		v.Warnings = append(v.Warnings, fmt.Sprintf("%s holds only the model %s; for the whole bundle, give it the bundle's extension", v.Output, model.section.Name))
	}
	for i, s := range v.Sections {
		v.Sections[i].Bytes = len(model.bundle.Model(s.Name).Data)
	}
	if v.Bytes, err = inputfile.Size(write); maxFlash > 0 && v.Bytes > maxFlash && len(v.Missed) == 0 {
		v.Missed = []string{fmt.Sprintf("--max-flash allows %d bytes, and the bundle takes %d; give it a lower limit to aim for", maxFlash, v.Bytes)}
	}
	v.Passed = len(v.Missed) == 0
	return write, err
}

// deliver writes the model last, so that a failure leaves an earlier one in place.
func (c *call) deliver(v verdict, write func(io.Writer) error, data dataset.Data) error {
	for _, file := range []struct {
		flag string
		fill func(io.Writer) error
	}{
		{"c-array", func(w io.Writer) error {
			m, err := tflite.Read(v.Model)
			if err != nil {
				return err
			}
			return c.writeHeader(w, m, v.Model, data)
		}},
		{"html", func(w io.Writer) error {
			v.Accuracy.FileSizes, v.Accuracy.Cost = [2]int{v.FloatBytes, v.Bytes}, &v.Cost
			return v.Accuracy.WriteHTML(w, filepath.Base(v.Output), strings.Replace(v.String(), display.Wrap("", v.Accuracy.Verdict)+"\n", "", 1))
		}},
		{"plan", func(w io.Writer) error {
			_, err := io.WriteString(w, v.Plan)
			return err
		}},
		{"save-recipe", v.Recipe.Write},
	} {
		if c.IsSet(file.flag) {
			if err := c.writeFile(c.String(file.flag), file.fill); err != nil {
				return err
			}
		}
	}
	if err := c.writeFile(v.Output, write); err != nil {
		return err
	}
	c.warn(v.Warnings...)
	if err := c.print(v); err != nil || len(v.Missed) == 0 {
		return err
	}
	return missedError("%s", strings.Join(v.Missed, "\n"))
}
