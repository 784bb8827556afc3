package dataset_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

const twoSignatures = `func enc(image: float32[1,3]) { return image }
func dec(code: float32[1,2]) { return code }
signature encode @enc(image=0) returns (y=0)
signature decode @dec(code=0) returns (y=0)`

const renamed = `func main(t1: float32[1], t0: int32[1]) { return t1 }
signature s @main(a=1, b=0) returns (y=0)`

func TestArrays(t *testing.T) {
	const pair = "x: float32[1,2]"
	one := func(a arrays) files { return files{"d.npz": npz(a)} }
	nan := float32(math.NaN())
	runCases(t, []openCase{
		{name: "lone", model: pair, files: one(arrays{"any": ramp(2, 2), "labels": list[int64](4, 1)}), want: "[1,2][0 1] is 4; [1,2][2 3] is 1"},
		{name: "leading 1", model: pair, files: one(arrays{"x": ramp(2, 1, 2)}), want: "[1,2][0 1]; [1,2][2 3]"},
		{name: "no channel axis", model: "x: float32[1,2,2,1]", files: one(arrays{"x": ramp(1, 2, 2)}), want: "[1,2,2,1][0 1 2 3]"},
		{name: "one sample", model: pair, files: one(arrays{"x": ramp(2)}), want: "[1,2][0 1]"},
		{name: "dynamic", model: "x: float32[?,?,2]", files: one(arrays{"x": ramp(1, 3, 2)}), want: "[1,3,2][0 1 2 3 4 5]"},
		{name: "varying", model: "x: float32[1,?]", files: one(arrays{"x/0": ramp(1), "x/1": ramp(1, 3)}), want: "[1,1][0]; [1,3][0 1 2]"},
		{name: "batches", model: pair, files: one(arrays{"x/0": ramp(2, 2), "x/1": ramp(1, 2), "labels/0": list[int8](4, 5), "labels/1": list[int8](6)}), want: "[1,2][0 1] is 4; [1,2][2 3] is 5; [1,2][0 1] is 6"},
		{name: "port and tensor names", model: renamed, files: one(arrays{"a": list[float32](7), "t1": list[uint8](8)}), want: "s [1][7] [1][8]"},
		{name: "positions", model: renamed, files: one(arrays{"arr_0": list[int8](8), "arr_1": list[int8](7)}), want: `s [1][7] [1][8]; note: ...arr_1 to "a"...`},
		{name: "strings", model: "x: string[1,2]", files: one(arrays{"x": ir.NewStrings(ir.Shape{1, 2}, []string{"a", "bc"})}), want: `[1,2]["a" "bc"]`},
		{name: "real for quantized", model: "x: int8[1]<0.5:-2>", files: one(arrays{"x": list(0.3)}), want: "[1][0.3]"},
		{name: "stored for quantized", model: "x: int8[1]<0.5:-2>", files: one(arrays{"x": list[int8](4)}), want: "[1][3]"},
		{name: "both signatures", model: twoSignatures, files: one(arrays{"image": ramp(1, 3), "code": ramp(2, 2)}), want: "encode [1,3][0 1 2]; decode [1,2][0 1]; decode [1,2][2 3]"},
		{name: "signature by name", model: twoSignatures, files: one(arrays{"code": ramp(1, 2)}), want: "decode [1,2][0 1]"},
		{name: "signature by shape", model: twoSignatures, files: one(arrays{"z": ramp(1, 3)}), want: "encode [1,3][0 1 2]"},
		{name: "signature given", model: twoSignatures, files: one(arrays{"z": ramp(1, 3)}), sources: "decode=d.npz", want: `error: d.npz: a sample has shape [3], but input "code" takes [1,2]...`},
		{name: "signature unknown", model: twoSignatures, sources: "decod=d.npz", want: `error: decod=d.npz: ..."decod" is none of the model's signatures ["encode", "decode"]`},
		{name: "one-hot", model: "x: float32[1]", files: one(arrays{"x": ramp(2), "labels": ir.NewTensor(ir.Shape{2, 2}, []bool{false, true, true, false})}), opts: dataset.Options{LabelOffset: 1}, want: "[1][0] is 2; [1][1] is 1"},
		{name: "regression", model: "x: float32[1]", files: one(arrays{"x": ramp(2), "labels": list(1, 2.5)}), want: "[1][0] aims at [1]; [1][1] aims at [2.5]"},
		{name: "label column", model: pair, files: one(arrays{"a": ramp(1, 2), "y": list[int8](3)}), opts: dataset.Options{LabelColumn: "y"}, want: "[1,2][0 1] is 3"},
		{name: "label", model: pair, files: one(arrays{"a": ramp(1, 2), "label": list[int8](3)}), want: "[1,2][0 1] is 3"},
		{name: "unpadded stream", model: stateful, files: files{"d/10.bin": "\x00\x00\x00\x00", "d/9.bin": "\x00\x00\x00\x00"}, want: "...note: files are sorted as text, so d/10.bin runs before d/9.bin..."},
		{name: "raw", model: "x: int16[1,2]", files: files{"d/a.bin": "\x01\x00\xff\xff\x02\x00\x03\x00"}, want: "[1,2][1 -1]; [1,2][2 3]"},
		{name: "unused option", model: pair, files: one(arrays{"x": ramp(2)}), opts: dataset.Options{Images: dataset.ImageOptions{BGR: true}}, want: "[1,2][0 1]; note: d.npz is used as it is..."},

		{name: "no source", model: pair, want: "error: no samples were given..."},
		{name: "no archive", model: pair, files: files{"d.npz": "PK"}, want: "error: d.npz: not an .npz file..."},
		{name: "flipped bit", model: "x: uint8[3]", files: files{"d.npz": strings.Replace(npz(arrays{"x": list[uint8]('a', 'b', 'c')}), "abc", "abb", 1)}, want: "error: d.npz: the archive is damaged..."},
		{name: "huge input", model: "x: float32[1,40000,40000]", sources: "random", want: `error: input "x" ...takes 6400000000 bytes...`},
		{name: "no input", model: "func main() { return float32[]{1} }", files: one(arrays{"x": ramp(2)}), want: "error: d.npz: the model has no input to feed..."},
		{name: "no input, at random", model: "func main() { return float32[]{1} }", sources: "random", opts: dataset.Options{Limit: 2}, want: "; "},
		{name: "no format", model: pair, files: files{"d.h5": ""}, want: "error: d.h5: found no samples; qtool reads .npz..."},
		{name: "no samples", model: pair, files: one(arrays{"x": ramp(0, 2)}), want: "error: d.npz: found no samples..."},
		{name: "wrong name", model: "x: float32[1], mask: int32[1]", files: one(arrays{"x": ramp(2), "masks": ramp(2)}), want: `error: d.npz: found ["masks", "x"], but no samples for input "mask" (int32 [1]); did you mean "masks"?...`},
		{name: "wrong layout", model: "x: float32[1,4,5,3]", files: one(arrays{"x": ramp(2, 3, 4, 5)}), want: `error: d.npz: a sample has shape [3,4,5], but input "x" takes [1,4,5,3]; move the channels last...`},
		{name: "labels among batches", model: "x: float32[1,3,3,1]", files: one(arrays{"x/0": ramp(2, 3, 3, 1), "x/1": ramp(2)}), want: "error: d.npz: at index 1, a sample has shape [2]...prepare the samples..."},
		{name: "wrong count", model: renamed, files: one(arrays{"a": ramp(2), "b": ramp(3)}), want: `error: d.npz: "a" has 2 samples, but "b" has 3...`},
		{name: "wrong labels", model: pair, files: one(arrays{"x": ramp(3, 2), "labels": ramp(2)}), want: `error: d.npz: "labels": found 2 labels for 3 samples...`},
		{name: "NaN", model: "x: float32[1,3]", files: one(arrays{"x": ir.NewTensor(ir.Shape{2, 3}, []float32{0, 0, 0, 0, 0, nan})}), want: `error: d.npz[1]: input "x": element 2 is NaN...`},
		{name: "overflow", model: pair, files: one(arrays{"x": list(0, -1e300)}), want: `error: d.npz: input "x": element 1 is -Inf...`},
		{name: "fraction", model: "x: int32[1]", files: one(arrays{"x": list(0.5)}), want: `error: d.npz: input "x": element 0 is 0.5, but int32 holds whole numbers...`},
		{name: "out of range", model: "x: uint8[1]", files: one(arrays{"x": list[int32](256)}), want: `error: d.npz: input "x": element 0 is 256...`},
		{name: "raw size", model: pair, files: files{"a.bin": "123"}, want: `error: a.bin: the file has 3 bytes, but a sample of input "x" has 8...`},
		{name: "unused split", model: pair, files: one(arrays{"x": ramp(2)}), opts: dataset.Options{Split: "test"}, want: "error: d.npz: --split test needs..."},
	})
}

func TestReadsMoreFilesThanItHoldsOpen(t *testing.T) {
	folder := files{}
	for i := range 100 {
		folder[fmt.Sprintf("d/%03d.npz", i)] = npz(arrays{"x": list(int32(i))})
	}
	runCases(t, []openCase{{model: "x: int32[1]", files: folder, want: "[1][0]; [1][1]; ...; [1][98]; [1][99]"}})
}
