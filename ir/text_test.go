package ir_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/version1.qir")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTextSurvivesParsingAndCloning(t *testing.T) {
	m := golden.Parse(t, sample(t))
	for _, m := range []*ir.Module{m, m.Clone()} {
		if diff := cmp.Diff(sample(t), ir.Format(m)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTurnedOriginsSurvive(t *testing.T) {
	text, err := os.ReadFile("testdata/turned.qir")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(text), ir.Format(golden.Parse(t, string(text)))); diff != "" {
		t.Error(diff)
	}
}

func TestParsedMeaning(t *testing.T) {
	m := golden.Parse(t, sample(t))
	main := m.Funcs[0]
	dense, loop := main.Ops[1], main.Ops[7]
	for name, pair := range map[string][2]any{
		"input type": {main.Inputs[0].Type, ir.Type{DType: ir.Int8, Shape: ir.Shape{1, 10, 4}, Dynamic: ir.Shape{-1, -1, 4}, Quant: ir.PerTensor(0.5, -3)}},
		"name":       {main.Inputs[1].Name, "serving_default_n:0"},
		"unranked":   {main.Inputs[2].Unranked, true},
		"weights":    {dense.Inputs[1].Floats()[3:5], []float32{0.4, -1.25}},
		"absent":     {dense.Inputs[2] == nil, true},
		"options":    {dense.Options, ir.Options{"fused_activation_function": "RELU6", "keep_num_dims": true}},
		"nibbles":    {main.Ops[4].Inputs[0].Data, []byte{0x78, 0x10, 0x32, 0x54}},
		"filled":     {main.Ops[6].Inputs[1].Floats()[15], float32(1)},
		"calls":      {[]string{loop.Calls[0].Name, loop.Calls[1].Name}, []string{"more", "same"}},
		"strings":    {main.Outputs[3].Strings(), []string{"", "a \"b\"\n"}},
		"empty":      {main.Outputs[4].Const(), true},
		"ports":      {m.Signatures[0].Outputs, []ir.Port{{Name: "input", Index: 2}, {Name: "first"}, {Name: "second", Index: 1}}},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAnyConstantSurvives(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		v := &ir.Value{Name: rapid.String().Draw(t, "name")}
		v.DType = rapid.SampledFrom([]ir.DType{ir.Float32, ir.Float16, ir.Float64, ir.BFloat16, ir.Int8, ir.Int4, ir.Int2, ir.Uint64, ir.Int64}).Draw(t, "type")
		v.Shape = rapid.SliceOfN(rapid.IntRange(0, 7), 0, 3).Draw(t, "shape")
		v.Data = append([]byte{}, rapid.SliceOfN(rapid.Byte(), v.Bytes(), v.Bytes()).Draw(t, "data")...)
		m, err := ir.Parse([]byte(ir.Format(&ir.Module{Funcs: []*ir.Func{{Outputs: []*ir.Value{v}}}})))
		if err != nil {
			t.Fatal(err)
		}
		if got := m.Funcs[0].Outputs[0]; got.Name != v.Name || got.DType != v.DType || got.Shape.String() != v.Shape.String() || string(got.Data) != string(v.Data) {
			t.Fatalf("got %+v, want %+v", got, v)
		}
	})
}

func TestBriefFormLeavesOutLongData(t *testing.T) {
	m := golden.Parse(t, "func f() { w: int8[5,4]<1, 2, 3, 4, 5, axis=0> = {1} return w }")
	brief := ir.FormatBrief(m)
	if want := "w: int8[5,4]<1, 2, ..., axis=0> = {...}"; !strings.Contains(brief, want) {
		t.Errorf("got %s, want %s", brief, want)
	}
	if _, err := ir.Parse([]byte(brief)); err == nil || !strings.Contains(err.Error(), "brief form") {
		t.Errorf("parsing it gave %v", err)
	}
}

func TestParseErrorsGiveThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"qir 2":                     "line 1, column 5: the text has version 2, and this qtool reads version 1",
		"fun f() {}":                `line 1, column 1: found "fun"; want func, signature`,
		"func f(x: float[1]) {}":    `line 1, column 11: found "float"; want an element type`,
		"func f(x: int8[1,z]) {}":   `line 1, column 18: found "z"; want an integer`,
		"func f() {\n  return y\n}": `line 2, column 10: there is no value "y" so far`,
		"func f() {\n":              `the text ends; want "}"`,
		"func f() {} func f() {}":   `line 1, column 18: the function "f" is defined twice`,
		"description \"open":        "line 1, column 18: literal not terminated",
		`file "a" "?"`:              "line 1, column 10: found \"\\\"?\\\"\"; want base64",

		"func f() {} // a\rfunc g() {}":                             "line 1, column 13: a line ends in a lone carriage return",
		"func f() { return int8[]$1 }":                              "column 25: there are no bytes $1 so far",
		`func f() { return int8[]$1 "AQ==", int8[]$1 "AQ==" }`:      "the bytes $1 are given twice",
		`func f() { return bool[]$1 "AQ==" }`:                       "constants of bool cannot share",
		"func f(x: int8[]) { y: int8[] = PACK(x, axis=0, axis=1) }": `column 49: the option "axis" is given twice`,
		"func f() { CALL_ONCE(@g) }":                                `line 1, column 23: there is no function "g"`,
		"func f(x: int8[], x: int8[]) {}":                           `line 1, column 19: the value "x" is defined twice`,
		"func f(x: int8[]) {\n y: int8[] = RELOO(x) }":              `line 2, column 14: found "RELOO"; want a kind of op`,
		"func f(x: int8[]) { y: int8[] = GELU(x, a=1) }":            `column 41: found "a"; want one of the op's options {approximate}`,
		"func f(x: int8[]) {\n y: int8[] = ADD(x) }":                `line 2, column 2: ADD "y": operand 1 (b) is absent`,
		"func f() { return int8[3]{1, 2} }":                         "column 26: found 2 elements; the shape [3] wants 3",
		"func f() { return int8[1]{200} }":                          `column 26: element 0 is "200", which is no int8`,
		"func f() { return float32[100000,100000,100]{0}}":          "too large to fill",
	} {
		if _, err := ir.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestTextAsEditorsSaveIt(t *testing.T) {
	windows := "// A comment.\r\n" + strings.ReplaceAll(sample(t), "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{windows, "\ufeff" + windows, wide} {
		if diff := cmp.Diff(sample(t), ir.Format(golden.Parse(t, text))); diff != "" {
			t.Error(diff)
		}
	}
}

// FuzzParse wants what parses to come back the same from its text, to make a file that reads, and to pass every pass.
func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	f.Add("func f(x: int8[2]<0.5:1>) { y: int8[2]<0.5:1> = ADD(x, int8[]<1>{1}) return y }")
	f.Add(`func f() { h: resource[] = VAR_HANDLE() x: int8[] = READ_VARIABLE(h) ASSIGN_VARIABLE(h, int8[]$1 "AQ==") return x, int8[]$1 }`)
	for _, text := range golden.Inputs(f, "../internal/rewrite/testdata/canonical/*.txtar") {
		f.Add(text)
	}
	f.Fuzz(survives)
}

func survives(t *testing.T, text string) {
	m, err := ir.Parse([]byte(text))
	if err != nil {
		return
	}
	ir.CheckQuantization(m)
	if diff := cmp.Diff(ir.Format(m), ir.Format(golden.Parse(t, ir.Format(m)))); diff != "" {
		t.Error(diff)
	}
	if file, err := tflite.Encode(m); err == nil {
		if _, err := tflite.Read(file); err != nil {
			t.Error(err)
		}
	}
	if err := rewrite.Canonicalize(m); err != nil {
		t.Fatal(err)
	}
	_ = rewrite.Run(m, rewrite.State, nil) // They refuse some valid modules.
}
