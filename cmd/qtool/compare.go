package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{
		name: "compare", args: "FLOAT QUANTIZED", summary: "measure a quantized model, from any tool, against its float original",
		about: "Runs both models on the samples and scores each output. It judges them by their task, with labels or without.\n" +
			"--csv and --html imply --layers.",
		examples: []string{
			"qtool compare model.tflite model_int8.tflite --data test.npz",
			"qtool compare model.tflite model_int8.tflite --data test.npz --layers --html report.html",
			"qtool compare model.tflite model_int8.tflite --data test.npz --max-drop 1",
		},
		flags: slices.Concat([]cli.Flag{
			samplesFlag("data", "compare on `SAMPLES`", true),
			&cli.BoolFlag{Name: "layers", Usage: "measure each layer, and say what causes the loss", DisableDefaultText: true},
			&cli.Float64Flag{Name: "max-drop", Usage: "exit with status 3 if the task's figure loses more than `POINTS`, or percent if lower is better", DefaultText: "none"},
			&cli.Float64Flag{Name: "min-sqnr", Usage: "exit with status 3 if an output or group of columns is under `DB`", DefaultText: "none"},
			&cli.StringFlag{Name: "csv", Usage: "write the table of layers to `FILE`", TakesFile: true},
			taskFlag, metricFlag, htmlFlag, jsonFlag, quietFlag,
		}, dataFlags, runtimeFlags, modelFlags),
		result: comparison{}, outputs: []string{"csv", "html"},
		run: runCompare,
	})
}

type comparison struct {
	FloatBytes     int      `json:"float_bytes" doc:"the size of the float file"`
	QuantizedBytes int      `json:"quantized_bytes" doc:"the size of the quantized file"`
	Passed         bool     `json:"passed" doc:"whether missed is empty, so that the exit status is 0"`
	Missed         []string `json:"missed" doc:"how the quantized model fails --max-drop or --min-sqnr, or the check for NaN and infinity"`
	*compare.Report
}

func (r comparison) String() string {
	text := display.Wrap("", r.Verdict) + "\n" + r.figures()
	if r.LayerSamples > 0 {
		text += "\n" + r.Diagnosis()
	}
	return text
}

func (r comparison) figures() string {
	return fmt.Sprintf("Size %s -> %s, compared on %s\n%v",
		display.Bytes(r.FloatBytes), display.Bytes(r.QuantizedBytes), display.Count(r.Samples, "sample"), r.Report)
}

func runCompare(c *call) error {
	result, err := c.compareFiles(c.Args().Get(0), c.Args().Get(1))
	if err != nil {
		return err
	}
	if result.UnfitLabels != "" {
		return fmt.Errorf("%s: %s", strings.Join(c.StringSlice("data"), ", "), result.UnfitLabels)
	}
	result.FileSizes = [2]int{result.FloatBytes, result.QuantizedBytes}
	if result.Judge(c.budget()); c.IsSet("csv") {
		if err := c.writeFile(c.String("csv"), result.WriteCSV); err != nil {
			return err
		}
	}
	if c.IsSet("html") {
		title := filepath.Base(c.Args().Get(1)) + " against " + filepath.Base(c.Args().Get(0))
		if err := c.writeFile(c.String("html"), func(w io.Writer) error { return result.WriteHTML(w, title, result.figures()) }); err != nil {
			return err
		}
	}
	c.warn(result.Warnings...)
	shortfall := result.Shortfall(c.budget())
	if result.Passed = shortfall == ""; result.Passed {
		return c.print(result)
	}
	result.Missed = []string{shortfall}
	return cmp.Or(c.print(result), missedError("%s", shortfall))
}

func (c *call) compareFiles(floatPath, quantizedPath string) (result comparison, err error) {
	var files [2]*modelFile
	for i, path := range []string{floatPath, quantizedPath} {
		if files[i], err = c.readModel(path); err != nil {
			return result, err
		}
	}
	float, quantized := files[0].Module, files[1].Module
	result.FloatBytes, result.QuantizedBytes = files[0].fileBytes, files[1].fileBytes
	data, err := c.openData(float, "data")
	if err != nil {
		return result, err
	}
	defer data.Close()
	opts := compare.Options{Runtime: c.runtimeOptions(), Layers: c.Bool("layers") || c.IsSet("csv") || c.IsSet("html")}
	opts.Task, opts.Metric = c.String("task"), c.ownMetric()
	if result.Report, err = compare.Run(c.ctx, float, quantized, data, opts); err == nil && c.IsSet("html") {
		result.Cost = new(target.Named("litert").Cost(quantized, result.QuantizedBytes, float))
	}
	return result, err
}

// budget reads --max-drop and --min-sqnr.
func (c *call) budget() (budget compare.Budget) {
	read := func(flag string) *float64 { return new(c.Float64(flag)) }
	override(c, read, &budget.MaxDrop, "max-drop")
	override(c, read, &budget.MinSQNR, "min-sqnr")
	return budget
}
