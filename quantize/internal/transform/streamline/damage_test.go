package streamline

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform/idioms"
)

// FuzzDamagedModules gives the passes modules that verify, although their shapes and operands make no sense.
func FuzzDamagedModules(f *testing.F) {
	own, _ := filepath.Glob("testdata/*/*.txtar")
	canonical, _ := filepath.Glob("../../../../internal/rewrite/testdata/*/*.txtar")
	var modules []*ir.Module
	for _, path := range slices.Concat(own, canonical, []string{"../../../../testdata/idioms.txtar"}) {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if file.Name == "in.qir" || filepath.Base(path) == "idioms.txtar" {
				modules = append(modules, golden.Parse(f, string(file.Data)))
			}
		}
	}
	for seed := range uint64(8) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		for _, m := range modules {
			m = m.Clone()
			for range 1 + random.IntN(3) {
				damage(random, m.Funcs[random.IntN(len(m.Funcs))])
			}
			if ir.Verify(m) == nil {
				rewriteDamaged(t, m)
			}
		}
	})
}

func rewriteDamaged(t *testing.T, m *ir.Module) {
	edited := m.Clone()
	defer func() {
		if fault := recover(); fault != nil {
			t.Errorf("%v\n%s\n%s", fault, ir.FormatBrief(m), debug.Stack())
		}
	}()
	split := rewrite.Pass{Name: "split", Run: rewrite.Infallible(func(m *ir.Module) {
		rewrite.SplitOutputs(m, func(*ir.Value) bool { return true })
	})}
	if err := rewrite.Run(edited, slices.Concat(rewrite.Canonical, idioms.Passes(idioms.Options{}), Passes(Options{Remeasured: true}), []rewrite.Pass{split}), nil); err != nil {
		t.Errorf("%v\n%s", err, ir.FormatBrief(m))
	}
}

func damage(random *rand.Rand, f *ir.Func) {
	values := f.Values()
	v, awkward := values[random.IntN(len(values))], []int32{0, 1, -1, 2, 5, -7, math.MaxInt32}[random.IntN(7)]
	shape, data := slices.Clone(v.Shape), slices.Clone(v.Data)
	switch choice := random.IntN(8); {
	case choice < 2 && len(f.Ops) > 0:
		if op := f.Ops[random.IntN(len(f.Ops))]; len(op.Inputs) > 0 {
			op.Inputs[random.IntN(len(op.Inputs))] = []*ir.Value{v, v, nil}[random.IntN(3)]
		}
	case choice < 4 && v.DType == ir.Int32 && len(data) > 0:
		ir.View[int32](data)[random.IntN(len(data)/4)] = awkward
	case choice < 5 && len(shape) > 0:
		shape[random.IntN(len(shape))] = random.IntN(4)
	case choice == 5:
		shape = shape[random.IntN(len(shape)+1):]
	case choice == 6:
		shape = append(shape, random.IntN(3))
	default:
		v.DType, v.Quant = []ir.DType{ir.Float32, ir.Int32, ir.Int64, ir.Bool}[random.IntN(4)], nil
	}
	if !slices.Equal(shape, v.Shape) {
		v.Shape, v.Dynamic = shape, nil
	}
	if v.Const() {
		v.Data = make([]byte, v.Bytes())
		copy(v.Data, data)
	}
}
