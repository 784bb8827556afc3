package runtime_test

import (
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

// FuzzReadAndRun wants any file to give an error, or results whose contents fit their types.
func FuzzReadAndRun(f *testing.F) {
	for _, text := range []string{chain, counter, nested, lstm, lookup, accumulator("int8[2]<0.5:4>")} {
		file, err := tflite.Encode(golden.Parse(f, text))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file)
	}
	limits := runtime.Limits{TensorBytes: 1 << 16, ArenaBytes: 1 << 20, LoopSteps: 100}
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
