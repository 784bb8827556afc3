package inspect

import (
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
)

const manualHead = `# Ops

qtool reads and writes every builtin op below, and custom ops with their options. [The interpreter](interpreter.md) tells of
StableHLO, custom and Flex ops. "qtool ops" prints this table, and "UPDATE=1 go test ./cmd/qtool/internal/inspect" rewrites this page.

- **Runs**: qtool has a kernel, so it can calibrate and compare through the op.
- **int8**, **int16**, **Dynamic**: TensorFlow 2.19 and later LiteRT releases have a correct kernel for those activations,
  or for float activations with integer weights. Any other op is replaced by an equivalent, or stays float.
- **Scales**: the weights may have one per channel, or inputs and outputs share one, or the output's is fixed.
- **int8 targets**: the [embedded targets](targets.md) that run the int8 form without falling back to a CPU.

`

func TestManualIsCurrent(t *testing.T) {
	rows := Cover().rows()
	page := strings.ReplaceAll(manualHead, `"`, "`")
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		page += "| " + strings.Join(row, " | ") + " |\n"
	}
	golden.File(t, "../../../../docs/ops.md", page)
}
