package conformance

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/qtool-dev/qtool/tflite"
)

func TestDamagedCases(t *testing.T) {
	for i, c := range allCases(t) {
		for seed := range 4 {
			c.damageAndRun(t, uint64(4*i+seed))
		}
	}
}

func FuzzDamagedCases(f *testing.F) {
	cases := allCases(f)
	for i := 0; i < len(cases); i += 100 {
		f.Add(uint(i), uint64(0))
	}
	f.Fuzz(func(t *testing.T, first uint, seed uint64) {
		for i := range uint(100) { // A batch spreads the fuzzer's own cost.
			cases[(first+i)%uint(len(cases))].damageAndRun(t, seed+uint64(i)<<32)
		}
	})
}

func allCases(t testing.TB) (cases []*recordedCase) {
	for _, path := range recordings(t) {
		cases = append(cases, readCases(t, path)...)
	}
	return cases
}

// damageAndRun damages a recorded model in ways that the verifier may let pass.
// A kernel must then give an error or results of the size that it announces.
func (c *recordedCase) damageAndRun(t *testing.T, seed uint64) {
	m, err := tflite.Read(slices.Clone(c.model))
	if err != nil {
		return
	}
	d := damage{rand.New(rand.NewPCG(seed, 0)), m.Funcs[0], c.Steps[0].inputsOf(m.Funcs[0])}
	for range 1 + d.IntN(3) {
		d.do()
	}
	if ir.Verify(m) == nil {
		runDamaged(t, m, d.inputs, ops.IsStableHLO(c.Name) && seed%2 == 0)
	}
}

func runDamaged(t *testing.T, m *ir.Module, inputs []ir.Tensor, respelled bool) {
	defer func() {
		if fault := recover(); fault != nil {
			t.Errorf("%v\n%s\n%s", fault, ir.FormatBrief(m), debug.Stack())
		}
	}()
	if respelled && rewrite.Canonicalize(m) != nil {
		t.Errorf("the canonical passes failed on\n%s", ir.FormatBrief(m))
	}
	program, err := runtime.Compile(m, runtime.Options{Limits: runtime.Limits{TensorBytes: 1 << 16, ArenaBytes: 1 << 24, LoopSteps: 100}})
	if err != nil {
		return
	}
	results, _ := program.NewInstance().Run(t.Context(), m.Funcs[0], inputs)
	for _, result := range results {
		if result.DType.Bits() > 0 && len(result.Data) != result.Bytes() {
			t.Errorf("a result of %s%v has %d bytes\n%s", result.DType, result.Shape, len(result.Data), ir.FormatBrief(m))
		}
	}
}

type damage struct {
	*rand.Rand
	main   *ir.Func
	inputs []ir.Tensor
}

var awkwardIntegers = []int{0, 1, -1, 2, -2, 3, 5, 1 << 16, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64}

func oneOf[T any](d damage, choices []T) T { return choices[d.IntN(len(choices))] }

// do changes an option, leaves out an operand, or changes a value.
func (d damage) do() {
	op := oneOf(d, d.main.Ops)
	switch table, choice := ops.Named(op.Kind).Options, d.IntN(8); {
	case choice < 2 && table != nil && len(table.Fields) > 0:
		d.changeOption(op, oneOf(d, table.Fields))
	case choice == 2 && len(op.Inputs) > 0:
		op.Inputs[d.IntN(len(op.Inputs))] = nil
	default:
		v := oneOf(d, d.main.Values())
		if i := slices.Index(d.main.Inputs, v); i >= 0 {
			d.changeTensor(&d.inputs[i])
			v.Type = d.inputs[i].Type
		} else {
			d.changeTensor(&v.Tensor)
		}
	}
}

func (d damage) changeOption(op *ir.Op, field ops.Field) {
	if op.Options == nil {
		op.Options = ir.Options{}
	}
	switch field.Default.(type) {
	case int:
		op.Options[field.Name] = int(int32(oneOf(d, awkwardIntegers)))
	case float32:
		op.Options[field.Name] = oneOf(d, []float32{0, -1, 1e-30, 1e30})
	case bool:
		op.Options[field.Name] = !op.Bool(field.Name)
	case []int:
		list := slices.Clone(op.Ints(field.Name))
		if len(list) == 0 || d.IntN(3) == 0 {
			list = []int{d.IntN(4), d.IntN(4)}
		}
		list[d.IntN(len(list))] = int(int32(oneOf(d, awkwardIntegers)))
		op.Options[field.Name] = list
	}
}

func (d damage) changeTensor(t *ir.Tensor) {
	data, shape := slices.Clone(t.Data), slices.Clone(t.Shape)
	switch choice := d.IntN(8); {
	case choice < 3 && t.DType == ir.Int32 && len(data) > 0:
		ir.View[int32](data)[d.IntN(len(data)/4)] = int32(oneOf(d, awkwardIntegers))
	case choice < 3 && t.DType == ir.Int64 && len(data) > 0:
		ir.View[int64](data)[d.IntN(len(data)/8)] = int64(oneOf(d, awkwardIntegers))
	case choice < 4 && len(shape) > 0:
		shape[d.IntN(len(shape))] = d.IntN(4)
	case choice == 4:
		shape = shape[min(1, len(shape)):]
	case choice == 5:
		shape = slices.Insert(shape, d.IntN(len(shape)+1), d.IntN(3))
	case choice == 6:
		t.Quant = oneOf(d, []*ir.Quant{nil, ir.PerTensor(0, 0), ir.PerTensor(1e-30, 1), ir.PerTensor(1e30, 0)})
	default:
		t.DType, t.Quant = ir.DType(d.IntN(int(ir.Uint4)+1)), nil
	}
	t.Shape = shape
	if t.Data != nil {
		t.Data = make([]byte, t.Bytes())
		copy(t.Data, data)
	}
}
