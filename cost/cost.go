// Package cost describes what a model takes on its device.
package cost

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
)

// Estimate is what a model takes on a target, at the input sizes that it declares.
type Estimate struct {
	Target       string  `json:"target" doc:"the target"`
	Device       string  `json:"device" doc:"the device that the estimates are for"`
	FlashBytes   int     `json:"flash_bytes" doc:"the size of the file"`
	ArenaBytes   int     `json:"arena_bytes" doc:"an estimate of the working memory"`
	Peak         *Op     `json:"peak,omitempty" doc:"the op during which most memory is in use"`
	MultiplyAdds int     `json:"multiply_adds" doc:"how many there are in one call, with each loop's body counted once"`
	Time         float64 `json:"time" doc:"an estimate of one call's time"`
	FloatTime    float64 `json:"float_time" doc:"the same estimate for the model in float"`
	TimeUnit     string  `json:"time_unit" doc:"seconds, instructions or cycles"`
	Accelerator  string  `json:"accelerator,omitempty" doc:"XNNPACK, GPU or NPU; absent if the target has none"`
	Partitions   int     `json:"partitions" doc:"into how many parts the accelerator's work is cut"`
	Off          []Op    `json:"off_accelerator" doc:"the ops that the accelerator does not take"`
}

// Op is an op of a model.
type Op struct {
	Kind string `json:"op" doc:"the kind of op, or the name of a custom op"`
	Name string `json:"name" doc:"the name of the op's first output"`
}

func (o Op) String() string {
	return fmt.Sprintf("%s %q", display.Name(o.Kind), display.Label(o.Name, 36))
}

// String gives the cost as a small table.
func (e Estimate) String() string {
	ram := display.Bytes(e.ArenaBytes)
	if e.Peak != nil {
		ram += fmt.Sprint(", at its peak in ", e.Peak)
	}
	time := fmt.Sprintf("%s for %s", display.Time(e.Time, e.TimeUnit), display.Large(float64(e.MultiplyAdds), "multiply-adds"))
	if ratio := display.Ratio(e.Time / e.FloatTime); ratio == "1" {
		time += "; the same as float"
	} else if e.FloatTime > 0 {
		time += "; " + ratio + " times that of float"
	}
	rows := [][]string{{"", "flash", display.Bytes(e.FlashBytes)}, {"", "RAM", ram}, {"", "time", time}}
	if e.Accelerator != "" {
		rows = append(rows, []string{"", e.Accelerator, e.placement()})
	}
	return fmt.Sprintf("Cost on %s (RAM and time are estimates, for %s):\n%s", e.Target, e.Device, display.Table(rows))
}

func (e Estimate) placement() string {
	if len(e.Off) == 0 {
		return "takes every op"
	}
	var kinds []string
	counts := map[string]int{}
	for _, op := range e.Off {
		if counts[op.Kind]++; counts[op.Kind] == 1 {
			kinds = append(kinds, op.Kind)
		}
	}
	slices.SortStableFunc(kinds, func(a, b string) int { return counts[b] - counts[a] })
	counted := lists.Map(kinds, func(kind string) string { return fmt.Sprint(counts[kind], " ", display.Short(kind, 30)) })
	return fmt.Sprintf("has %s, and leaves %s: %s", display.Count(e.Partitions, "partition"), display.Count(len(e.Off), "op"), display.List(counted, 3))
}
