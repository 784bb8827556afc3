package target

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// The figures are from firmware on QEMU: the least arena in which AllocateTensors succeeds on a Cortex-M4 with CMSIS-NN,
// on one with the portable kernels and on a Cortex-M55, and the instructions of one call on the first.
func TestCostAgainstFirmware(t *testing.T) {
	for path, want := range map[string]struct{ cmsis, portable, helium, instructions int }{
		"../../testdata/fashion/model.tflite": {22032, 23200, 22032, 7050720},
		"../../testdata/stream/model.qir":     {2408, 2344, 2408, 5695},
		"testdata/cortex/attention.qir":       {3888, 3840, 3888, 259410},
		"testdata/cortex/int16.qir":           {18212, 18164, 18212, 1972775},
		"testdata/cortex/int4.qir":            {9220, 9204, 17588, 1700110},
		"testdata/cortex/int8.qir":            {9220, 9172, 17588, 1275705},
		"testdata/cortex/upsample.qir":        {4148, 7860, 4148, 540270},
	} {
		m := readModule(t, path)
		cost, least := micro.Cost(m, 0, nil), want.cmsis
		if cost.ArenaBytes < least || 100*cost.ArenaBytes > 112*least {
			t.Errorf("%s: the arena is %d bytes; want %d, or up to 12%% more", path, cost.ArenaBytes, least)
		}
		if got := Arena(m); got < max(least, want.portable, want.helium) {
			t.Errorf("%s: the header's arena is %d bytes; want at least %d", path, got, max(least, want.portable, want.helium))
		}
		if math.Abs(cost.Time/float64(want.instructions)-1) > 0.25 {
			t.Errorf("%s: got %.0f instructions; want %d within 25%%", path, cost.Time, want.instructions)
		}
	}
}

func readModule(t *testing.T, path string) *ir.Module {
	t.Helper()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if filepath.Ext(path) == ".qir" {
		return golden.Parse(t, string(file))
	}
	m, err := tflite.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// The search chooses between these, so each must be near what was counted on QEMU.
func TestSpellingsOfAGlobalPool(t *testing.T) {
	for op, want := range map[string]float64{
		"AVERAGE_POOL_2D(x, filter_height=25, filter_width=5, stride_h=1, stride_w=1, padding=VALID)":                             51120,
		"DEPTHWISE_CONV_2D(x, int8[1,25,5,64]<1>{1}, int32[64]<1>{0}, depth_multiplier=1, stride_h=1, stride_w=1, padding=VALID)": 67215,
		"MEAN(x, int32[2]{1, 2}, keep_dims=true)": 1037755,
	} {
		m := golden.Parse(t, "func f(x: int8[1,25,5,64]<1>) { y: int8[1,1,1,64]<1> = "+op+" }")
		if got := cortexInstructions(m.Funcs[0].Ops[0]); math.Abs(got/want-1) > 0.1 {
			t.Errorf("%s takes %.0f instructions; want %.0f within 10%%", op, got, want)
		}
	}
}

func TestNonsenseOperandsHaveACost(t *testing.T) {
	for _, text := range []string{"int8[]<1>{1}", "int4[0,3]<1>{}", "int32[2]{-9, 9}", "int16[1,1,1,2]<1>{1}", "float32[1,1,1,1,1,2]{1}"} {
		v := golden.Parse(t, "func f() { return "+text+" }").Funcs[0].Outputs[0]
		for _, row := range ops.All() {
			op := &ir.Op{Kind: row.Name}
			for _, operand := range row.Operands {
				op.Inputs = append(op.Inputs, map[bool]*ir.Value{false: v}[operand.Optional])
			}
			for range row.MinOutputs {
				op.Outputs = append(op.Outputs, &ir.Value{Tensor: ir.Tensor{Type: v.Type}})
			}
			m := &ir.Module{Funcs: []*ir.Func{{Ops: []*ir.Op{op, {Kind: "CUSTOM", Custom: row.Name}}}}}
			if cost := micro.Cost(m, 0, nil); cost.ArenaBytes <= 0 || !(cost.Time > 0 && cost.FloatTime > 0) {
				t.Errorf("%s on %s costs %+v", row.Name, text, cost)
			}
		}
	}
}
