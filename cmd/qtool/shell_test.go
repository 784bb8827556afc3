package main

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/ir"
	"github.com/urfave/cli/v2"
)

func TestArrange(t *testing.T) {
	c := command{name: "join", args: "FILES...", flags: []cli.Flag{outputFlag("`FILE`"), jsonFlag}}
	for line, want := range map[string]string{
		"a -o b c --json":      "--output b --json -- a c",
		"--json=false a -o -1": "--json=false --output -1 -- a",
		"-o=a=b - -- --json":   "--output=a=b -- - --json",
		"-o a --output b c":    "--output a --output b -- c",
		"a -h":                 errHelp.Error(),
		"a --jsno":             `join has no flag --jsno; did you mean "--json"?`,
		"a -o":                 "-o needs FILE after it",
		"a -o --json":          "-o needs FILE after it",
		"-o a":                 "join takes FILES..., but got 0 arguments",
	} {
		args, err := c.arrange(strings.Fields(line))
		got := strings.Join(args, " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestSlipsGetRemedies(t *testing.T) {
	for line, want := range map[string]string{
		"m photos -o q":                 `"photos" is one too many; samples go after --data`,
		"m --data a.jpg b.jpg c.jpg":    `"b.jpg" is one too many; --data takes one SAMPLES: repeat the flag for more, and put a glob in quotes`,
		"m --save-restore false":        "--save-restore=false",
		"m --fold-mean 1 2 3":           "--fold-mean takes its VALUES as one word",
		"m --max-drop 1%":               `--max-drop takes a number such as 0.5, not "1%"`,
		"m":                             "quantize needs -o FILE",
		"m --limit 1e3":                 `--limit takes a whole number, not "1e3"`,
		"m --json=yes":                  `--json takes true or false, not "yes"`,
		"m --normalize -1..1 --data -o": "--data needs SAMPLES after it",
	} {
		if err := commands["quantize"].execute(t.Context(), strings.Fields(line)); statusOf(err) != exitUsage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

type embedded struct {
	Type ir.DType `json:"type"`
}

type oddResult struct {
	*embedded
	Numbers  []float32          `json:"numbers"`
	ByName   map[string]float64 `json:"by_name"`
	None     []int              `json:"none"`
	Optional *int               `json:"optional,omitempty"`
	Untagged int
}

func (oddResult) String() string { return "a\x1bb" }

func TestJSON(t *testing.T) {
	result := oddResult{embedded: &embedded{ir.Int8}, Numbers: []float32{0.1, float32(math.NaN())}, ByName: map[string]float64{"b": math.Inf(1), "a": 1}}
	indented, err := marshalJSON(result)
	if err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal(json.RawMessage(indented))
	if want := `{"type":"int8","numbers":[0.1,null],"by_name":{"a":1,"b":null},"none":[],"text":"a\\u001bb"}`; string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestComplete(t *testing.T) {
	for line, want := range map[string]string{
		"qtool comp":                       "compare completion",
		"qtool help compa":                 "compare",
		"qtool compare a.tflite --lay":     "--layers",
		"qtool compare --rounding ":        "double float",
		"qtool compare --rounding f":       "float",
		"qtool compare --data ":            "",
		"qtool completion --":              "",
		"qtool frobnicate --rounding --ro": "",
		"":                                 "",
	} {
		if got := strings.Join(complete(line), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
