package tensorlist_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

var limits = runtime.Options{Limits: runtime.Limits{TensorBytes: 1 << 16}}

// run gives the result y of some ops. They may read the lists "unset", with two items, and "half", whose second is {1, 2}.
func run(t *testing.T, ops string) string {
	m := golden.Parse(t, `func main(given: variant[]) {
		unset: variant[] = CUSTOM(int32[1]{-1}, int32[]{2}, custom=FlexTensorListReserve)
		half: variant[] = CUSTOM(unset, int32[]{1}, float32[2]{1, 2}, custom=FlexTensorListSetItem)
		`+strings.ReplaceAll(ops, "@", "custom=FlexTensorList")+` return y }`)
	program, err := runtime.Compile(m, limits)
	if err != nil {
		t.Fatal(err)
	}
	results, err := program.NewInstance().Run(t.Context(), m.Funcs[0], []ir.Tensor{{Type: ir.Type{DType: ir.Variant}}})
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(results[0].Shape, results[0].Floats())
}

func TestLists(t *testing.T) {
	for ops, want := range map[string]string{
		"y: float32[] = CUSTOM(half, int32[]{-1}, @Stack)":                            "[2,2] [0 0 1 2]",
		"y: float32[] = CUSTOM(unset, int32[1]{1}, @Stack)":                           "[2,1] [0 0]",
		"y: float32[] = CUSTOM(half, int32[]{0}, int32[]{-1}, @GetItem)":              "[2] [0 0]",
		"y: float32[] = CUSTOM(half, int32[3]{1, 0, 1}, int32[]{-1}, @Gather)":        "[3,2] [1 2 0 0 1 2]",
		"x: float32[], y: int64[] = CUSTOM(half, int32[1]{2}, int64[0]{}, @ConcatV2)": "[2] [2 2]",
		"y: int32[] = CUSTOM(half, @Length)":                                          "[] [2]",

		"y: float32[] = CUSTOM(unset, int32[]{-1}, @Stack)":                 "no item that would tell the shape",
		"y: float32[] = CUSTOM(half, int32[1]{3}, @Stack)":                  "both the shapes [3] and [2]",
		"y: int8[] = CUSTOM(half, int32[]{-1}, @Stack)":                     "so it is not int8",
		"y: float32[] = CUSTOM(half, int32[]{2}, int32[]{-1}, @GetItem)":    "index 2 is out of range for a list of 2",
		"y: variant[] = CUSTOM(half, int32[]{2}, float32[2]{0}, @SetItem)":  "index 2 is out of range for a list of 2",
		"y: variant[] = CUSTOM(half, float32[1,2]{0}, @PushBack)":           "both the shapes [?] and [1,2]",
		"y: variant[] = CUSTOM(int32[]{-1}, int32[]{-1}, @Reserve)":         "would have -1 items",
		"y: variant[] = CUSTOM(int32[]{-1}, int32[]{2000000000}, @Reserve)": "over the limit",
		"y: float32[] = CUSTOM(unset, int32[1]{2000000000}, @Stack)":        "over the limit",
		"y: int32[] = CUSTOM(given, @Length)":                               "no list that a Flex op made",
		"y: int32[] = CUSTOM(half, half, @Length)":                          "there is no kernel",
	} {
		if got := run(t, ops); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", ops, got, want)
		}
	}
}

// A file may hold any bytes as a constant list.
func FuzzStoredList(f *testing.F) {
	f.Add(ir.NewTensor(nil, []uint64{0, 0, 8, 0x3f80_0000_0202_0206}).Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, op := range []string{"y: float32[] = CUSTOM(l, int32[]{-1}, @Stack)", "y: float32[], n: int64[] = CUSTOM(l, int32[]{-1}, int64[0]{}, @ConcatV2)"} {
			m := golden.Parse(t, "func main(l: variant[]) { "+strings.ReplaceAll(op, "@", "custom=FlexTensorList")+" return y }")
			m.Funcs[0].Inputs[0].Data, m.Funcs[0].Inputs = append([]byte{}, data...), nil
			program, err := runtime.Compile(m, limits)
			if err != nil {
				t.Fatal(err)
			}
			if results, err := program.NewInstance().Run(t.Context(), m.Funcs[0], nil); err == nil && len(results[0].Data) != results[0].Bytes() {
				t.Errorf("a result of shape %v has %d bytes", results[0].Shape, len(results[0].Data))
			}
		}
	})
}
