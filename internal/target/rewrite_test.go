package target

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// outputs runs a module of one input on values from -7 to 7.
func outputs(t *testing.T, m *ir.Module) (values [][]float32) {
	main := m.Funcs[0]
	x := make([]float32, main.Inputs[0].Shape.Elements())
	for i := range x {
		x[i] = 7 * float32(math.Sin(float64(i*i)+0.1))
	}
	program, err := runtime.Compile(m, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	results, err := program.NewInstance().Run(t.Context(), main, []ir.Tensor{ir.NewTensor(main.Inputs[0].Shape, x)})
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range results {
		values = append(values, result.Floats())
	}
	return values
}

func TestRewrite(t *testing.T) {
	golden.Run(t, "testdata/rewrite/*.txtar", func(t *testing.T, m *ir.Module, files map[string]string) string {
		want := outputs(t, m.Clone())
		name, int16s := strings.CutSuffix(strings.TrimSpace(files["target"]), " int16")
		err := Named(name).Rewrite(t.Context(), m, runtime.Options{})
		if err == nil && int16s {
			err = Named(name).ForInt16(m)
		}
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, outputs(t, m), cmpopts.EquateApprox(0, 5e-4)); diff != "" {
			t.Error(diff)
		}
		return ir.Format(m)
	})
}
