package dataset_test

import (
	"archive/zip"
	"io/fs"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/ir"
)

// saved is an .npy file to which each tensor was saved in turn.
func saved(tensors ...ir.Tensor) (file string) {
	for _, t := range tensors {
		archive := npz(arrays{"x": t})
		file += string(must(fs.ReadFile(must(zip.NewReader(strings.NewReader(archive), int64(len(archive)))), "x.npy")))
	}
	return file
}

func TestAppendedArrays(t *testing.T) {
	const pair, rows = "x: float32[1,2]", "[1,2][0 1]; [1,2][2 3]; [1,2][0 1]"
	one := func(contents string) files { return files{"d.npy": contents} }
	runCases(t, []openCase{
		{name: "batches", model: pair, files: one(saved(ramp(2, 2), ramp(1, 2))), want: rows},
		{name: "open batch", model: "x: float32[?,2]", files: one(saved(ramp(2, 2), ramp(1, 2))), want: rows},
		{name: "samples", model: pair, files: one(saved(ramp(2), list[int8](2, 3), ramp(1, 2))), want: rows},
		{name: "both", model: pair, files: one(saved(ramp(2, 2), ramp(2))), want: rows},
		{name: "labels", model: pair, files: one(saved(ramp(3, 2), ramp(3))), want: "error: d.npy: the file holds 2 arrays...numpy.savez: at index 1..."},
		{name: "cut short", model: pair, files: one(strings.TrimSuffix(saved(ramp(2), ramp(2)), "\x3f")), want: "error: d.npy: ... bytes follow array 1: the array is cut short..."},
		{name: "other bytes", model: pair, files: one(saved(ramp(2)) + "12345678"), want: "error: d.npy: 8 bytes follow array 1..."},
	})
}

func TestBatchesAndPairs(t *testing.T) {
	const open, labelled = "x: float32[?,2]", "[1,2][0 1] is 0; [1,2][2 3] is 1"
	one := func(contents arrays) files { return files{"d.npz": npz(contents)} }
	runCases(t, []openCase{
		{name: "pair", model: open, files: one(arrays{"arr_0/0": ramp(2, 2), "arr_1/0": ramp(2)}), want: labelled},
		{name: "saved pair", model: open, files: one(arrays{"arr_0": ramp(2, 2), "arr_1": ramp(2)}), want: labelled + "; note: ...taken for labels..."},
		{name: "weights", model: open, files: one(arrays{"arr_0/0": ramp(2, 2), "arr_1/0": ramp(2), "arr_2/0": ramp(2)}), want: labelled + `; note: ...["arr_2"] are not used...`},
		{name: "no pair", model: open, files: one(arrays{"arr_0": ramp(2, 2), "arr_1": ramp(3, 2)}), want: `...[2 3]; note: ...["arr_1"] are not used...`},
		{name: "two inputs", model: open + ", id: int32[?]", files: one(arrays{"x/0": ramp(2, 2), "id/0": ramp(2)}), want: "[1,2][0 1] [1][0]; [1,2][2 3] [1][1]"},
		{name: "strings", model: "x: string[?]", files: one(arrays{"x/0": ir.NewStrings(ir.Shape{2}, []string{"a", "b"})}), want: `[1]["a"]; [1]["b"]`},
		{name: "waveform", model: "x: float32[?]", files: one(arrays{"x/0": ramp(3)}), want: "[3][0 1 2]"},
		{name: "steps", model: "x: float32[?,?,2]", files: one(arrays{"x/0": ramp(2, 2)}), want: "[1,2,2][0 1 2 3]"},
		{name: "one label", model: open, files: one(arrays{"x/0": ramp(2, 2), "labels/0": list[int8](1)}), want: "[2,2][0 1 2 3] is 1"},
		{name: "nodes and edges", model: open + ", e: int32[?,1]", files: one(arrays{"x/0": ramp(2, 2), "e/0": ramp(3, 1)}), want: "[2,2][0 1 2 3] [3,1][0 1 2]"},
		{name: "pooled", model: "func main(x: float32[?,2]) { return float32[1]{1} }", files: one(arrays{"x/0": ramp(2, 2)}), want: "[2,2][0 1 2 3]"},
	})
}
