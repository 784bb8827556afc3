package dataset_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/qtool-dev/qtool/dataset"
)

var spellings = map[string]string{
	"plain.csv":      "label,v1,v2\n1,0.25,1200.5\n0,-3,4\n",
	"windows.CSV":    "\ufeffLabel ,v1,v2\r\n1,0.25,1200.5\r\n\r\n0,-3,4",
	"mac.csv":        "label,v1,v2\r1,0.25,1200.5\r0,-3,4\r",
	"quoted.csv":     `"label", "v1", "v2"` + "\n" + `"1.0", "2.5e-1", "1200.5"` + "\n0, −3, 4\n",
	"semicolons.csv": "sep=;\nlabel;v1;v2;\n1;0,25;1200,5;\n0;-3;4;\n;;;\n",
	"titled.csv":     "Export, all sensors\nRows,2,\n,,\n,group,\nlabel,v1,v2\n-,V,rpm\n1,0.25,1200.5\n0,-3,4\n",
	"pandas.csv":     ",0,1,label\n0,0.25,1200.5,1\n1,-3,4,0\n",
	"named.csv":      "time,x_1,label,x_0\n09:00,1200.5,1,0.25\n09:01,4,0,-3\n",
	"spaces.txt":     "label v1 v2\n1 0.25 1200.5\n0  -3 4\n",
	"savetxt.txt":    "# label v1 v2\n1 0.25 1200.5\n0 -3 4\n",
	"savetxt.csv":    "# label,v1,v2\n1,0.25,1200.5\n0,-3,4\n",
	"unicode.txt":    must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("label\tv1\tv2\r\n1\t0,25\t1200,5\r\n0\t-3\t4\r\n")),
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
		{name: "truth values first", model: pair, files: csv("true,false\n0,1\n"), want: "[1,2][1 0]; [1,2][0 1]"},
		{name: "order by guess", model: pair, files: csv("b,a\n5,6\n"), want: `[1,2][5 6]; note: d.csv: input "x" takes the columns in the order ["b", "a"]...`},
		{name: "numbers out of order", model: pair, files: csv("v10,v2\n5,6\n"), want: "[1,2][5 6]; note: ...in the order..."},
		{name: "misspelt split", model: "x: float32[1]", files: csv("v,split\n5,Train\n6,train.\n7,test\n"), opts: dataset.Options{Split: "train"}, want: `[1][5]; note: ...leaves out the rows of ["train."]...`},
		{name: "decomposed accent", model: pair, files: csv("5,6,cafe\u0301\n"), opts: dataset.Options{LabelColumn: "3", Classes: []string{"tea", "caf\u00e9"}}, want: "[1,2][5 6] is 1"},

		{name: "backwards", model: pair, files: csv("5,6,7\n"), opts: dataset.Options{Columns: []string{"3-2"}}, want: "error: d.csv: --columns 3-2 runs backwards..."},
		{name: "extra column", model: pair, files: csv("id,a,b\n1,5,6\n"), want: `error: d.csv: a row has 3 values ["id", "a", "b"]...`},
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
		{name: "limit", model: pair, files: csv("5,6\n7,8\n"), opts: dataset.Options{MaxUnpackedBytes: 10}, want: "error: d.csv: ...raise --max-unpacked-bytes..."},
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
		{name: "null label", model: "x: int32[1]", files: lines(`{"x": 1, "label": null}`), want: `error: d.jsonl: line 1: "label" is missing or holds null...`},
		{name: "late label", model: "x: int32[1]", files: lines(`{"x": 1}`, `{"x": 1, "label": 1}`), want: `error: d.jsonl: line 2: it has a "label", but the first...`},
		{name: "Latin-1", model: "x: string[1]", files: lines("\"caf\xe9\""), want: "...note: d.jsonl: line 1 has a character that was lost..."},
		{name: "empty", model: "x: int32[1]", files: lines(), want: "error: d.jsonl: found no samples..."},
	})
}

func TestEvaluationAgreesWithCalibration(t *testing.T) {
	inFolder(t, files{
		"train.csv": "a,b\n5,6\n", "same.csv": "A,label,B\n7,1,8\n", "swapped.csv": "b,a\n8,7\n", "moved.csv": "b,c\n8,9\n",
		"slow.wav": wave(1, 8, 1, 8000, []uint8{1}), "fast.wav": wave(1, 8, 1, 16000, []uint8{1}),
	})
	m := model("x: float32[1,2]")
	calibration := must(dataset.Open(m, []string{"train.csv", "slow.wav"}, dataset.Options{}))
	defer calibration.Close()
	for source, want := range map[string]string{
		"same.csv":    "[1,2][7 8] is 1",
		"swapped.csv": `error: swapped.csv: column "b" is value 1 of a sample, but value 2 in train.csv...`,
		"moved.csv":   `error: moved.csv: column "b"...`,
		"fast.wav":    "error: fast.wav: ...16000 Hz, but that of slow.wav is 8000 Hz...",
	} {
		if got := describe(dataset.Open(m, []string{source}, dataset.Options{Like: calibration})); !resembles(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := describe(dataset.Open(m, []string{"swapped.csv"}, dataset.Options{Like: calibration, Columns: []string{"a", "b"}})); got != "[1,2][7 8]" {
		t.Errorf("with the columns listed: %s", got)
	}
}

func TestReadClasses(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffa \r\nb c\r\n\r\n": "a|b c", "a\n\nb": "line 2 is blank...", "\na": "line 1 is blank...", " \n": "not a list...", "a\x00\n\x00": "not a list...",
	} {
		names, err := dataset.ReadClasses(strings.NewReader(text))
		if err != nil {
			names = []string{err.Error()}
		}
		if got := strings.Join(names, "|"); !resembles(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
