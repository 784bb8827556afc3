package tflite

import (
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

func TestVersions(t *testing.T) {
	const inputs = `func f(x: float32[1,1,1,2], q: int8[1,1,1,2]<1>, u: uint8[2]<1>, w: int16[2]<1>, n: int16[2], i: int32[4],
		b: bool[2], deep: float32[1,1,1,1,2]) { y: `
	for text, want := range map[string]int{
		"float32[2] = ADD(x, x)":                                    1,
		"int8[2]<1> = ADD(q, q)":                                    2,
		"int16[2]<1> = ADD(w, w)":                                   1,
		"int16[2]<1> = ADD(w, w, pot_scale_int16=false)":            3,
		"int16[2] = ADD(n, n)":                                      5,
		"int16[2]<1> = SUB(w, w, pot_scale_int16=false)":            5,
		"float32[1,1,1,1,2] = SUB(deep, deep)":                      1,
		"float32[1,1,1,1,2] = SUB(x, deep)":                         3,
		"int8[2]<2> = MUL(q, q)":                                    2,
		"int8[2]<1> = MUL(q, q)":                                    3,
		"uint8[2]<1> = MUL(u, u)":                                   3,
		"int16[2] = MUL(n, n)":                                      7,
		"uint8[2]<1> = ABS(u)":                                      2,
		"bool[2] = LESS(w, w)":                                      3,
		"int8[2] = CAST(x)":                                         3,
		"float32[2] = GATHER(x, n)":                                 6,
		"bool[2] = GATHER_ND(b, i)":                                 5,
		"int64[2,1] = WHERE(b)":                                     1,
		"int64[2,1] = WHERE(i)":                                     2,
		"float32[2], z: int16[2] = TOPK_V2(x, i)":                   3,
		"int8[2]<1> = TRANSPOSE_CONV(i, q, q, _)":                   2,
		"int8[2]<1> = TRANSPOSE_CONV(i, q, q, i)":                   3,
		"float32[2] = CONV_2D(x, x)":                                1,
		"float32[2] = CONV_2D(x, q)":                                2,
		"int8[2]<1> = CONV_2D(q, q)":                                3,
		"float32[2] = CONV_2D(x, int8[2,1,1,2]<1, 2, axis=0>{1})":   5,
		"int8[2]<1> = CONV_2D(q, int8[2,1,1,1]<1>{1})":              6,
		"int8[2]<1> = CONV_2D(q, int4[2,1,1,2]<1>{1})":              7,
		"float32[2] = DEPTHWISE_CONV_2D(x, x, dilation_w_factor=1)": 1,
		"float32[2] = DEPTHWISE_CONV_2D(x, x, dilation_w_factor=2)": 2,
		"int8[2]<1> = FULLY_CONNECTED(q, q, _)":                     4,
		"int8[2]<1> = FULLY_CONNECTED(q, q, _, keep_num_dims=true)": 5,
		"int8[2]<1> = FULLY_CONNECTED(q, q)":                        6,
		"int8[2]<1> = SPLIT(i, q)":                                  2,
		"float32[2] = BROADCAST_TO(x, i)":                           2,
		"int8[2]<1> = REVERSE_V2(q, i)":                             1, // The reference kernels of TensorFlow 2.19 refuse 3.
	} {
		if got := writtenVersion(t, inputs+text+"}"); got != want {
			t.Errorf("%s has version %d; want %d", text, got, want)
		}
	}
}

// An older kernel would run each of these forms, and compute something else.
func TestVersionsMarkChangesOfArithmetic(t *testing.T) {
	const inputs = `func f(x: float32[2,2], i: int32[2], w: int16[2,2]<1>) { y: `
	for text, want := range map[string]int{
		"float32[2] = FULLY_CONNECTED(x, int8[2,2]<1>{1}, _, asymmetric_quantize_inputs=true)": 9,
		"float32[2] = FULLY_CONNECTED(x, int8[2,2]<1, 2, axis=0>{1}, _)":                       12,
		"float32[2] = FULLY_CONNECTED(x, int4[2,2]<1, 2, axis=0>{1}, _)":                       12,
		"int16[2]<1> = FULLY_CONNECTED(w, int4[2,2]<1>{1}, _)":                                 13,
		"float32[2] = FULLY_CONNECTED(x, int4[2,2]<1, 2, block=2>{1}, _)":                      14,
		"float32[2] = EMBEDDING_LOOKUP(i, int8[2,2]<1>{1})":                                    1,
		"float32[2] = EMBEDDING_LOOKUP(i, int8[2,2]<1, 2, axis=0>{1})":                         4,
		"float32[2] = EMBEDDING_LOOKUP(i, int4[2,2]<1>{1})":                                    4,
		"float32[2] = EMBEDDING_LOOKUP(i, int4[2,2]<1, 2, block=2>{1})":                        5,
		"float32[2] = BATCH_MATMUL(x, int8[2,2]<1>{1}, asymmetric_quantize_inputs=true)":       4,
		"float32[2] = BATCH_MATMUL(x, x, asymmetric_quantize_inputs=true)":                     1,
		"float32[2,2] = DEQUANTIZE(int8[2,2]<1, 2, axis=0>{1})":                                5,
		"float32[2,2] = DEQUANTIZE(int4[2,2]<1>{1})":                                           6,
		"int8[2,2]<1, 2, axis=0> = QUANTIZE(x)":                                                3,
		"float32[2] = STRIDED_SLICE(x, i, i, i, ellipsis_mask=1)":                              6,
		"float32[2] = STRIDED_SLICE(x, i, i, i, new_axis_mask=1)":                              6,
		"float32[2] = STRIDED_SLICE(x, i, i, i, offset=true)":                                  8,
	} {
		if got := writtenVersion(t, inputs+text+"}"); got != want {
			t.Errorf("%s has version %d; want %d", text, got, want)
		}
	}
}

func writtenVersion(t *testing.T, text string) int {
	t.Helper()
	return int(scalar[int32](newSource(encode(t, golden.Parse(t, text))).root().children(modelCodes)[0], codeVersion, 1))
}

func TestEveryVersionRuleAsksForKnownFacts(t *testing.T) {
	x := &ir.Value{}
	general := facts(&ir.Op{Inputs: []*ir.Value{x, x}, Outputs: []*ir.Value{x}}, ops.Named("CONV_2D"))
	for _, row := range ops.All() {
		for _, rule := range row.Versions {
			for _, fact := range rule.Facts {
				fact = strings.TrimPrefix(fact, "!")
				name, _, _ := strings.Cut(fact, "=")
				_, named := general[fact]
				isType := new(ir.DType).UnmarshalText([]byte(fact)) == nil
				isOperand := name == "output" || slices.ContainsFunc(row.Operands, func(o ops.Operand) bool { return o.Name == name })
				if !named && !isType && !isOperand && row.Field(fact) == nil {
					t.Errorf("%s asks for the unknown fact %q", row.Name, fact)
				}
			}
		}
	}
}
