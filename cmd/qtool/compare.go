package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{
		name: "compare", args: "FLOAT QUANTIZED", summary: "measure a quantized model, from any tool, against its float original",
		about: "Runs both models on the samples and scores each output. With labels it also gives each model's accuracy.",
		examples: []string{
			"qtool compare model.tflite model_int8.tflite --data test.npz",
			"qtool compare model.tflite model_int8.tflite --data test.npz --max-drop 1",
		},
		flags: slices.Concat([]cli.Flag{
			samplesFlag("data", "compare on `SAMPLES`", true),
			&cli.Float64Flag{Name: "max-drop", Usage: "exit with status 3 if top-1 or mean IoU falls by more than `POINTS`", DefaultText: "none"},
			&cli.Float64Flag{Name: "min-sqnr", Usage: "exit with status 3 if an output or group of columns is under `DB`", DefaultText: "none"},
			jsonFlag, quietFlag,
		}, dataFlags, runtimeFlags),
		result: comparison{},
		run:    runCompare,
	})
}

type comparison struct {
	FloatBytes     int `json:"float_bytes" doc:"the size of the float file"`
	QuantizedBytes int `json:"quantized_bytes" doc:"the size of the quantized file"`
	*compare.Report
}

func (r comparison) String() string {
	return fmt.Sprintf("Size %s -> %s, compared on %s\n\n%v",
		display.Bytes(r.FloatBytes), display.Bytes(r.QuantizedBytes), display.Count(r.Samples, "sample"), r.Report)
}

func runCompare(c *call) error {
	float, floatBytes, err := readSized(c.Args().Get(0))
	if err != nil {
		return err
	}
	quantized, quantizedBytes, err := readSized(c.Args().Get(1))
	if err != nil {
		return err
	}
	data, err := c.openData(float, "data")
	if err != nil {
		return err
	}
	defer data.Close()
	report, err := compare.Run(c.ctx, float, quantized, data, compare.Options{Runtime: c.runtimeOptions()})
	if err != nil {
		return err
	}
	c.warn(report.Warnings...)
	if err := c.print(comparison{floatBytes, quantizedBytes, report}); err != nil {
		return err
	}
	return c.checkGates(report)
}

func readSized(path string) (m *ir.Module, bytes int, err error) {
	if m, err = tflite.ReadFile(path); err != nil {
		return nil, 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	return m, int(info.Size()), nil
}

// checkGates holds a report to --max-drop and --min-sqnr.
func (c *call) checkGates(report *compare.Report) error {
	const rounding = 1e-9 // A drop of exactly the limit passes.
	switch drop, known := report.Drop(); {
	case c.IsSet("max-drop") && !known:
		return fmt.Errorf("--max-drop needs classes or masks as labels, and the samples have none that fit; add them, or use --min-sqnr")
	case c.IsSet("max-drop") && !(drop <= c.Float64("max-drop")+rounding):
		return missedError("accuracy fell by %.2f points, and --max-drop allows %g", drop, c.Float64("max-drop"))
	case c.IsSet("min-sqnr") && !(report.WorstSQNR() >= c.Float64("min-sqnr")):
		return missedError("the worst SQNR is %.2f dB, and --min-sqnr asks for %g", report.WorstSQNR(), c.Float64("min-sqnr"))
	}
	return nil
}
