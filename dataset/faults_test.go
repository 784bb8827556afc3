package dataset_test

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

func TestOneErrorNamesEveryBadFile(t *testing.T) {
	const pair, grey = "x: float32[1,2]", "x: uint8[1,1,2,1]"
	nan, photo, checked := float32(math.NaN()), solid(1, 1, 1), dataset.Options{Check: true}
	thousands := files{}
	for i := range 1500 {
		thousands[fmt.Sprintf("d/%04d.wav", i)] = ""
	}
	runCases(t, []openCase{
		{
			name: "images", model: grey, opts: checked, files: files{"d/a.png": photo[:len(photo)-20], "d/b.png": photo, "d/c.jpg": "", "d/e.jpg": "<html>"},
			want: "error: the samples have 3 faults:\n  d/a.png: the png image is damaged...\n  d/c.jpg, d/e.jpg: not a JPEG...",
		},
		{
			name: "sound", model: pair, opts: checked,
			files: files{"d/a.wav": wave(1, 8, 1, 8000, []uint8{}), "d/b.wav": wave(3, 32, 1, 8000, []float32{0, 0, 1, nan}), "d/c.wav": "RIFF"},
			want:  "error: ...3 faults:\n  d/a.wav: ...no sound...\n  d/c.wav: not a WAV...\n  d/b.wav[1]: ...element 1 is NaN...",
		},
		{
			name: "arrays", model: pair, opts: checked,
			files: files{
				"a.npz": npz(arrays{"x": ramp(2, 3)}),
				"b.npz": npz(arrays{"x": ir.NewTensor(ir.Shape{4, 2}, []float32{0, 0, nan, 0, 0, 0, 0, nan})}),
				"c.npz": npz(arrays{"x": ramp(2, 2), "labels": list(0, nan)}),
				"d.npz": npz(arrays{"x": ramp(2, 2), "labels": ramp(3)}),
			},
			want: "error: ...4 faults:\n  a.npz: a sample has shape [3]...\n  d.npz: ...3 labels for 2 samples..." +
				"\n  b.npz[1]: ...NaN...(also bad: b.npz[3])\n  c.npz[1]: its label is NaN...",
		},
		{
			name: "rows", model: pair, files: files{"a.csv": "5,6\n5,x\n5,6\n,6\n", "b.jsonl": "[1,2]\n" + strings.Repeat("[1]\n", 13)},
			want: "error: ...2 faults:\n  a.csv: line 2, column 2 ...(also bad: line 4)\n  b.jsonl: line 2: ...(also bad: line 3, ...line 12 and 2 more)",
		},
		{
			name: "manifest", model: grey, opts: checked, sources: "list.csv lost", files: files{"list.csv": "a.png\nb.png\nc.png\n", "b.png": ""},
			want: "error: ...4 faults:\n  list.csv: line 1...a.png...\n  list.csv: line 3...c.png...\n  lost: ...\n  b.png: not a JPEG...",
		},
		{
			name: "classes", model: grey, opts: dataset.Options{Classes: []string{"cat", "dog"}}, files: files{"d/cats/a.png": photo, "d/emu/b.png": photo},
			want: "error: ...2 faults:\n  d/cats/a.png: its class \"cats\"...\n  d/emu/b.png: its class \"emu\"...",
		},
		{
			name: "labels past the scores", model: pair, opts: checked, files: files{"a.csv": "x0,x1,label\n5,6,2\n5,6,1\n5,6,7\n"},
			want: "...note: the model scores classes 0 to 1, ...labels of a.csv:2, a.csv:4; ...",
		},
		{name: "thousands", model: pair, files: thousands, want: "error: ...1500 faults:\n  d/0000.wav, ...d/0099.wav: not a WAV...\n  and 1400 more"},
	})
}

func TestRewrittenFileIsNotRead(t *testing.T) {
	many := files{} // more than are held open
	for i := range 40 {
		many[fmt.Sprintf("d/%02d.bin", i)] = "ab"
	}
	for path, contents := range map[string][2]string{
		"d/a.npz":  {npz(arrays{"x": list[uint8](1, 2)}), npz(arrays{"x": list[uint8](3, 4)})},
		"d/a.png":  {solid(1, 1, 1), solid(2, 2, 2)},
		"d/a.wav":  {wave(3, 32, 1, 8000, []float32{1, 0}), wave(3, 32, 1, 8000, []float32{0, 1})},
		"d/40.bin": {"ab", "cd"},
	} {
		for _, rewritten := range []string{contents[1], ""} {
			inFolder(t, files{path: contents[0]})
			if strings.HasSuffix(path, ".bin") {
				writeFiles(".", many)
			}
			check(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
			data, err := dataset.Open(model("x: uint8[1,1,2,1]"), []string{"d"}, dataset.Options{Check: rewritten != ""})
			check(err)
			writeFiles(".", files{path: rewritten})
			if got := describe(data, nil); !resembles(got, "error: "+path+": ...the file changed while qtool was using it...") {
				t.Errorf("%s: got %s", path, got)
			}
		}
	}
}

func TestLongLinesTakeLittleMemory(t *testing.T) {
	const values = 1 << 18
	row := strings.Repeat("7,", values-1) + "7"
	for _, c := range []struct {
		path, text, dtype string
		mostPerValue      uint64
	}{
		{"a.jsonl", `{"x": [` + row + "]}", "float32", 24},
		{"a.jsonl", "[[" + row + "]]", "int32", 48},
		{"a.csv", row, "float32", 100},
	} {
		inFolder(t, files{c.path: c.text})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		data := must(dataset.Open(model("x: "+c.dtype+"[1,?]"), []string{c.path}, dataset.Options{}))
		runtime.ReadMemStats(&after)
		var sample dataset.Sample
		check(data[0].Read(0, &sample))
		check(data.Close())
		if got := sample.Inputs[0].Floats(); len(got) != values || got[values-1] != 7 {
			t.Errorf("%s: read %d values", c.path, len(got))
		}
		if perValue := (after.TotalAlloc - before.TotalAlloc) / values; perValue > c.mostPerValue {
			t.Errorf("%s as %s: allocated %d bytes a value, want at most %d", c.path, c.dtype, perValue, c.mostPerValue)
		}
	}
}

func TestJSONValues(t *testing.T) {
	line := func(text string) files { return files{"d.jsonl": text} }
	runCases(t, []openCase{
		{name: "spaces and words", model: "x: float32[2,2]", files: line(" [ [true ,-1e1 ] ,\t[false,2.5]] "), want: "[2,2][1 -10 0 2.5]"},
		{name: "brackets in strings", model: "x: string[2]", files: line(`["a\"],[", "\\"]`), want: `[2]["a\"],[" "\\"]`},
		{name: "deeper", model: "x: float32[2]", files: line("[1,[2]]"), want: "error: ...different depths..."},
		{name: "shallower", model: "x: float32[2]", files: line("[[1],2]"), want: "error: ...different lengths..."},
		{name: "empty row", model: "x: float32[1]", files: line("[[1],[]]"), want: "error: ...different lengths..."},
		{name: "no values", model: "x: float32[1]", files: line("[[],[]]"), want: "error: ...is empty..."},
		{name: "object", model: "x: float32[1]", files: line(`{"x": [{"a": 1}]}`), want: "error: ...holds objects..."},
		{name: "text", model: "x: float32[2]", files: line(`[1, "2"]`), want: `error: ...the text "2" among numbers...`},
		{name: "past float32", model: "x: float32[1]", files: line("1e39"), want: "error: ...element 0 is +Inf..."},
		{name: "past float64's digits", model: "x: int64[1]", files: line("9007199254740993"), want: "[1][9.007199e+15]"},
		{name: "late fraction", model: "x: int32[1,?]", files: line("[" + strings.Repeat("1,", 5000) + "0.5]"), want: "error: ...element 5000 is 0.5..."},
	})
}

func TestQuotedCells(t *testing.T) {
	runCases(t, []openCase{
		{name: "over two lines", model: "x: float32[1]", files: files{"d.csv": "\"v\n(V)\"\n5\nx\n"}, want: "error: d.csv: line 4, column 1..."},
		{name: "stray", model: "x: float32[1,2]", files: files{"d.csv": "5,6\n\n5,6\"\n5,6\n"}, want: "error: d.csv: parse error on line 3, column 4..."},
	})
}
