package dataset_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/qtool-dev/qtool/dataset"
)

var spellings = map[string]string{
	"plain.csv":      "label,a,b\n1,0.25,1200.5\n0,-3,4\n",
	"windows.CSV":    "\ufeffLabel ,a,b\r\n1,0.25,1200.5\r\n\r\n0,-3,4",
	"mac.csv":        "label,a,b\r1,0.25,1200.5\r0,-3,4\r",
	"quoted.csv":     `"label", "a", "b"` + "\n" + `"1.0", "2.5e-1", "1200.5"` + "\n0, −3, 4\n",
	"semicolons.csv": "sep=;\nlabel;a;b;\n1;0,25;1200,5;\n0;-3;4;\n;;;\n",
	"titled.csv":     "Export, all sensors\nRows,2,\n,,\n,group,\nlabel,a,b\n-,V,rpm\n1,0.25,1200.5\n0,-3,4\n",
	"pandas.csv":     ",0,1,label\n0,0.25,1200.5,1\n1,-3,4,0\n",
	"named.csv":      "time,x_1,label,x_0\n09:00,1200.5,1,0.25\n09:01,4,0,-3\n",
	"spaces.txt":     "label a b\n1 0.25 1200.5\n0  -3 4\n",
	"unicode.txt":    must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("label\ta\tb\r\n1\t0,25\t1200,5\r\n0\t-3\t4\r\n")),
	"plain.jsonl":    `{"x": [0.25, 1200.5], "label": 1}` + "\n" + `{"label": 0, "x": [[-3, 4]], "id": "b"}` + "\n",
	"windows.jsonl":  "\ufeff" + `{"v": [0.25, 1200.5], "labels": [0, 1]}` + "\r\n \r\n" + `{"v": [-3, 4], "labels": [1, 0]}`,
}

func TestSpellings(t *testing.T) {
	var cases []openCase
	for name, text := range spellings {
		cases = append(cases, openCase{name: name, model: "x: float32[1,2]", files: files{name: text}, want: "[1,2][0.25 1200.5] is 1; [1,2][-3 4] is 0"})
	}
	runCases(t, cases)
}

func TestTables(t *testing.T) {
	const pair = "x: float32[1,2]"
	csv := func(text string) files { return files{"d.csv": text} }
	runCases(t, []openCase{
		{name: "no header", model: pair, files: csv("2,5,6\n"), opts: dataset.Options{LabelColumn: "1"}, want: "[1,2][5 6] is 2"},
		{name: "class names", model: pair, files: csv("5,6,yes\n7,8,no\n"), opts: dataset.Options{LabelColumn: "3"}, want: "[1,2][5 6] is 1; [1,2][7 8] is 0"},
		{name: "chosen", model: "x: float32[1,3]", files: csv("a,b,c,d\n5,6,7,8\n"), opts: dataset.Options{Columns: []string{"D", "1-2"}}, want: "[1,3][8 5 6]"},
		{name: "several inputs", model: "x: float32[1,2], on: bool[1]", files: csv("on,x[0],x[1]\nTRUE,5,6\n"), want: "[1,2][5 6] [1][1]"},
		{name: "open length", model: "x: float32[?,?,2]", files: csv("5,6,7,8\n"), want: "[1,2,2][5 6 7 8]"},
		{name: "numbered header", model: "x: float32[1,3]", files: csv("0,1,2\n5,6,7\n"), want: "[1,3][5 6 7]; note: d.csv: took line 1..."},

		{name: "label left in", model: pair, files: csv("2,5,6\n"), want: "error: d.csv: a row has 3 values, ...takes 2; ...--label-column..."},
		{name: "unknown column", model: pair, files: csv("a,b\n5,6\n"), opts: dataset.Options{LabelColumn: "c"}, want: `error: d.csv: --label-column "c" is neither...["a", "b"]`},
		{name: "bad first row", model: pair, files: csv("5,n/a\n7,8\n"), want: `error: d.csv: line 1, column 2 holds "n/a"...`},
		{name: "short first row", model: "x: float32[1,3]", files: csv("5,6,\n7,8,9\n7,8,9\n"), want: "error: d.csv: line 1, column 3 is empty..."},
		{name: "long row", model: pair, files: csv("5,6\n5,6\n7,8,9\n"), want: "error: d.csv: line 3 has 3 cells..."},
		{name: "NaN", model: pair, files: csv("a,b\r\n5,6\r\n7,NaN\r\n"), want: `error: d.csv: line 3, column 2 ("b") holds "NaN"...`},
		{name: "two marks", model: pair, files: csv("0,5;1.200\n"), want: `error: d.csv: line 1 has "1.200", but line 1 has "0,5"...`},
		{name: "thousands", model: pair, files: csv("5,\"1,200\"\n"), want: `error: d.csv: line 1 has "1,200", which could have decimals or thousands...`},
		{name: "two orders", model: pair, files: files{"a.csv": "a,b\n5,6\n", "b.csv": "b,a\n6,5\n"}, want: `error: b.csv: column "b" is value 1 of a sample, but value 2 in a.csv...`},
		{name: "header only", model: pair, files: csv("a,b\n"), want: "error: d.csv: found no rows..."},
		{name: "limit", model: pair, files: csv("5,6\n7,8\n"), opts: dataset.Options{MaxUnpackedBytes: 10}, want: "error: d.csv: ...raise --max-unpacked..."},
	})
}

func TestJSONLines(t *testing.T) {
	lines := func(text ...string) files { return files{"d.jsonl": strings.Join(text, "\n")} }
	runCases(t, []openCase{
		{name: "bare", model: "x: int32[1,?]", files: lines("[1, 2]", "[3.0]"), want: "[1,2][1 2]; [1,1][3]"},
		{name: "strings", model: "x: string[1], n: int64[]", files: lines(`{"x": "caf\u00e9", "n": 3, "y": 1}`), opts: dataset.Options{LabelColumn: "y"}, want: `[1]["café"] [][3] is 1`},
		{name: "short", model: "x: int32[1,3]", files: lines("[1, 2, 3]", "", "[1, 2]"), want: "error: d.jsonl: line 3: a sample has shape [2]..."},
		{name: "missing key", model: "x: int32[1]", files: lines(`{"x": 1}`, `{"y": 1}`), want: `error: d.jsonl: line 2: "x" is missing...`},
		{name: "ragged", model: "x: int32[2,2]", files: lines("[[1, 2], [3]]"), want: "error: d.jsonl: line 1: ...different lengths..."},
		{name: "two values", model: "x: int32[1]", files: lines("[1],"), want: `error: d.jsonl: line 1: ..."," follows the value...`},
		{name: "empty", model: "x: int32[1]", files: lines(), want: "error: d.jsonl: found no samples..."},
	})
}

// FuzzOpen covers every format but images, whose decoder has a target of its own.
func FuzzOpen(f *testing.F) {
	extensions := []string{".csv", ".jsonl", ".wav", ".npz", ".bin"}
	for name, text := range spellings {
		f.Add(text, uint8(strings.Count(name, ".jsonl")))
	}
	f.Add(wave(1, 16, 2, 8000, []int16{1, 2, 3, 4}), uint8(2))
	f.Add(npz(arrays{"x": ramp(2, 2), "labels": ramp(2)}), uint8(3))
	folder, m := f.TempDir(), model("x: float32[?,2]")
	f.Fuzz(func(t *testing.T, contents string, format uint8) {
		path := filepath.Join(folder, "d"+extensions[int(format)%len(extensions)])
		check(os.WriteFile(path, []byte(contents), 0o644))
		got := describe(dataset.Open(m, []string{path}, dataset.Options{MaxUnpackedBytes: 1 << 20}))
		if !strings.HasPrefix(got, "[") && !strings.HasPrefix(got, "error: "+filepath.ToSlash(path)) {
			t.Errorf("neither samples nor an error that names the file: %s", got)
		}
	})
}
