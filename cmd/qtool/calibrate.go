package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{
		name: "calibrate", args: "MODEL", summary: "measure a float model's values on samples, for quantize --stats",
		about: "Writes the ranges and histograms of every float value. To spread the work over machines, give each\n" +
			"the same model and data and its own --shard, and join the results with \"qtool merge\".",
		examples: []string{
			"qtool calibrate model.tflite --data calibration.npz -o stats.json",
			"qtool calibrate model.tflite --data calibration.npz --shard 1/2 -o stats1.json",
			"qtool calibrate model.tflite --data calibration.npz --shard 2/2 -o stats2.json",
		},
		flags: slices.Concat([]cli.Flag{
			samplesFlag("data", "calibrate on `SAMPLES`", true),
			outputFlag("write the statistics to `FILE`, as JSON"),
			&cli.StringFlag{Name: "shard", Usage: "measure only part `K/N` of the samples, with K from 1 to N"},
			jsonFlag, quietFlag,
		}, dataFlags, runtimeFlags, modelFlags),
		result: statsResult{}, outputs: []string{"output"},
		run: runCalibrate,
	})
}

func runCalibrate(c *call) (err error) {
	opts := calibrate.Options{Runtime: c.runtimeOptions()}
	if c.IsSet("shard") {
		if opts.Shard, opts.Shards, err = parseShard(c.String("shard")); err != nil {
			return err
		}
	}
	m, err := c.readModel(c.Args().First())
	if err != nil {
		return err
	}
	data, err := c.openCalls(m.Module)
	if err != nil {
		return err
	}
	defer data.Close()
	c.warn(data.Warnings()...)
	stats, err := calibrate.Run(c.ctx, m.Module, data, opts)
	if err != nil {
		return err
	}
	return c.writeStats(stats)
}

func parseShard(text string) (k, n int, err error) {
	part, whole, _ := strings.Cut(text, "/")
	k, errK := strconv.Atoi(part)
	n, errN := strconv.Atoi(whole)
	if cmp.Or(errK, errN) != nil || k < 1 || k > n {
		return 0, 0, usageError("--shard takes K/N with K from 1 to N, such as 3/8, not %q", text)
	}
	return k, n, nil
}

type statsResult struct {
	Samples       int             `json:"samples" doc:"how many samples were measured"`
	Values        int             `json:"values" doc:"how many values have statistics"`
	Shards        int             `json:"shards" doc:"how many shards there are, or 0 if none is missing"`
	ShardsPresent []int           `json:"shards_present" doc:"those that the file holds"`
	Outliers      []sampleInStats `json:"outliers" doc:"the samples far outside the rest, once no shard is missing"`
}

type sampleInStats struct {
	Signature string `json:"signature" doc:"the signature that it fed"`
	Index     int    `json:"index" doc:"its position in the data, from 0"`
}

func (r statsResult) String() string {
	text := fmt.Sprintf("Statistics of %s on %s", display.Count(r.Values, "value"), display.Count(r.Samples, "sample"))
	if r.Shards > 0 {
		text += fmt.Sprintf(", from %d of %d shards", len(r.ShardsPresent), r.Shards)
	}
	for _, o := range r.Outliers {
		text += fmt.Sprintf("\nSample %d is far outside the rest", o.Index)
		if o.Signature != "" {
			text += fmt.Sprintf(" of signature %q", o.Signature)
		}
	}
	return text
}

// writeStats ends a command whose output is statistics.
func (c *call) writeStats(stats *calibrate.Stats) error {
	if err := c.writeFile(c.String("output"), stats.Write); err != nil {
		return err
	}
	result := statsResult{Samples: stats.Samples(), Values: stats.Values()}
	if result.ShardsPresent, result.Shards = stats.Shards(); result.Shards == 0 {
		result.Outliers = lists.Map(stats.Outliers(), func(o calibrate.Outlier) sampleInStats { return sampleInStats(o) })
	}
	return c.print(result)
}
