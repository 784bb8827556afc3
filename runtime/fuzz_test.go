package runtime_test

import (
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/qtool-dev/qtool/tflite"
)

const lookup = `func main(word: string[2]) {
	CALL_ONCE(@fill)
	table: resource[1] = HASHTABLE(table_id=1)
	id: int64[2] = HASHTABLE_FIND(table, word, int64[]{1})
	y: float32[2,2] = GATHER(float32[2,2]{1, 2, 3, 4}, id)
	z: float32[2,1] = FULLY_CONNECTED(y, float32[1,2]{1, 2})
	return z }
func fill() {
	table: resource[1] = HASHTABLE(table_id=1)
	HASHTABLE_IMPORT(table, string[1]{""}, int64[1]{0}) }`

// vision is a small image model with the given types for its real values and its biases.
func vision(real, bias, scale string) string {
	return strings.NewReplacer("X[", real+"[", "B[", bias+"[", "]q", "]"+scale).Replace(
		`func main(x: X[1,4,4,2]q) {
	padded: X[1,6,6,2]q = PAD(x, int32[4,2]{0, 0, 1, 1, 1, 1, 0, 0})
	a: X[1,2,2,8]q = CONV_2D(padded, X[8,2,2,2]q{1}, B[8]{1}, stride_h=2, stride_w=2, dilation_h_factor=2, dilation_w_factor=2, padding=VALID)
	b: X[1,2,2,8]q = DEPTHWISE_CONV_2D(a, X[1,3,3,8]q{1}, B[8]{1}, stride_h=1, stride_w=1)
	c: X[1,4,4,1]q = TRANSPOSE_CONV(int32[4]{1, 4, 4, 1}, X[1,2,2,8]q{1}, b, stride_h=2, stride_w=2)
	d: X[1,2,2,1]q = AVERAGE_POOL_2D(c, stride_h=2, stride_w=2, filter_height=3, filter_width=3)
	e: X[1,4,4,1]q = RESIZE_BILINEAR(d, int32[2]{4, 4})
	f: X[1,4,4,2]q = ADD(e, x)
	g: X[1,4,2,2]q = BATCH_MATMUL(f, x, adj_x=true)
	y: X[1,2]q = MEAN(g, int32[2]{1, 2})
	return y }`)
}

// FuzzReadAndRun wants any file to give an error, or results whose contents fit their types.
func FuzzReadAndRun(f *testing.F) {
	limits := runtime.Limits{TensorBytes: 1 << 16, ArenaBytes: 1 << 20, LoopSteps: 100}
	for _, text := range []string{
		chain, counter, nested, lstm, lookup, accumulator("int8[2]<0.5:4>"),
		vision("float32", "float32", ""), vision("int8", "int32", "<0.5>"),
	} {
		seed := start(f, text, runtime.Options{Limits: limits})
		if _, err := seed.Run(f.Context(), seed.main, zeros(seed.main.Inputs, limits.TensorBytes)); err != nil {
			f.Fatal(err)
		}
		file, err := tflite.Encode(golden.Parse(f, text))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file)
	}
	for _, text := range golden.Inputs(f, "../internal/rewrite/testdata/canonical/*.txtar") {
		if file, err := tflite.Encode(golden.Parse(f, text)); err == nil {
			f.Add(file)
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		m, err := tflite.Read(file)
		if err != nil {
			return
		}
		program, err := runtime.Compile(m, runtime.Options{Limits: limits})
		if err != nil {
			return
		}
		instance := program.NewInstance()
		for _, function := range m.Funcs {
			results, _ := instance.Run(t.Context(), function, zeros(function.Inputs, limits.TensorBytes))
			for i, result := range results {
				if result.DType.Bits() > 0 && len(result.Data) != result.Bytes() {
					t.Errorf("result %d is %s%v in %d bytes", i, result.DType, result.Shape, len(result.Data))
				}
			}
		}
		if state, err := instance.State(t.Context()); err == nil {
			_ = instance.SetState(t.Context(), state) // A damaged model may assign what it cannot read.
		}
	})
}

// zeros leaves out the values that are too large.
func zeros(values []*ir.Value, limit int) (tensors []ir.Tensor) {
	for _, v := range values {
		switch {
		case v.Shape.Elements() > limit:
		case v.DType == ir.String:
			tensors = append(tensors, ir.NewStrings(v.Shape, make([]string, v.Shape.Elements())))
		default:
			tensors = append(tensors, ir.Tensor{Type: v.Type, Data: make([]byte, v.Bytes())})
		}
	}
	return tensors
}
