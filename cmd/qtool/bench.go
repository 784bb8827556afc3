package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/bench"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/urfave/cli/v2"
)

const benchCaveat = "These are times of qtool's interpreter on this computer. They do not predict a device's."

func init() {
	register(command{
		name: "bench", args: "MODEL", summary: "time a model, as a whole and op by op",
		about:    "Runs one sample again and again on one thread.\n" + benchCaveat,
		examples: []string{"qtool bench model_int8.tflite", "qtool bench model.tflite --data test.npz --runs 100 --json"},
		flags: slices.Concat([]cli.Flag{
			samplesFlag("data", "time the first of `SAMPLES`, not a random one", false),
			countFlag("runs", "time `N` runs", "as many as take half a second"),
			jsonFlag, quietFlag,
		}, dataFlags, runtimeFlags, modelFlags),
		result: benchResult{},
		run:    runBench,
	})
}

type benchResult struct {
	InstructionSet string         `json:"instruction_set" doc:"that of the kernels"`
	Signatures     []bench.Timing `json:"signatures" doc:"the times of each signature"`
}

func runBench(c *call) error {
	program, err := c.compile(c.Args().First())
	if err != nil {
		return err
	}
	if !c.IsSet("data") {
		if err := c.Set("data", "random"); err != nil {
			return err
		}
	}
	data, err := c.openCalls(program.Module())
	if err != nil {
		return err
	}
	defer data.Close()
	result := benchResult{InstructionSet: fmt.Sprint(simd.Active())}
	for _, set := range data {
		timing, err := bench.Measure(c.ctx, program, set, c.Int("runs"))
		if err != nil {
			return err
		}
		result.Signatures = append(result.Signatures, timing)
	}
	return c.print(result)
}

func (r benchResult) String() string {
	var text strings.Builder
	for _, t := range r.Signatures {
		fmt.Fprintf(&text, "%s: %s ms (median of %s; fastest %s ms) on one thread, with %s kernels\n\n%s\n%s\n",
			display.Name(cmp.Or(t.Signature, "Latency")), display.Number(t.MedianMS), display.Count(t.Runs, "run"),
			display.Number(t.FastestMS), r.InstructionSet, profileTable("Ops", byKind(t.Ops)), profileTable("Output", t.Ops))
	}
	return text.String() + benchCaveat
}

// byKind sums the ops of each kind, and puts their number in place of a name.
func byKind(ops []bench.OpTiming) []bench.OpTiming {
	total, count := map[string]float64{}, map[string]int{}
	for _, op := range ops {
		total[op.Kind] += op.MeanMS
		count[op.Kind]++
	}
	var kinds []bench.OpTiming
	for kind, ms := range total {
		kinds = append(kinds, bench.OpTiming{Kind: kind, Name: strconv.Itoa(count[kind]), MeanMS: ms})
	}
	return kinds
}

// profileTable shows the ten slowest entries.
func profileTable(nameHeading string, ops []bench.OpTiming) string {
	total := lists.Sum(ops, func(op bench.OpTiming) float64 { return op.MeanMS })
	slowest := slices.SortedStableFunc(slices.Values(ops), func(a, b bench.OpTiming) int {
		return cmp.Or(cmp.Compare(b.MeanMS, a.MeanMS), cmp.Compare(a.Kind, b.Kind))
	})
	rows := [][]string{{"Kind", "ms", "Share", nameHeading}}
	for _, op := range slowest[:min(len(slowest), 10)] {
		rows = append(rows, []string{op.Kind, display.Number(op.MeanMS), display.Percent(op.MeanMS / cmp.Or(total, 1)), display.Short(op.Name, 60)})
	}
	return display.Table(rows)
}
