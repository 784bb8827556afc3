package rewrite

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph/graphtest"
	"github.com/qtool-dev/qtool/ir"
)

func counter(t *testing.T) *ir.Module {
	text, err := os.ReadFile("testdata/counter.qir")
	if err != nil {
		t.Fatal(err)
	}
	return golden.Parse(t, string(text))
}

func apply(t *testing.T, m *ir.Module, name string) *ir.Module {
	t.Helper()
	at := slices.IndexFunc(State, func(pass Pass) bool { return pass.Name == name })
	if err := Run(m, State[at:at+1], nil); err != nil {
		t.Fatal(err)
	}
	return m
}

func pair(a, b float32) ir.Tensor { return ir.NewTensor(ir.Shape{2}, []float32{a, b}) }

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v; want an error with %q", err, part)
	}
}

func TestStatePasses(t *testing.T) {
	for _, pass := range State {
		golden.File(t, "testdata/counter."+pass.Name+".qir", ir.Format(apply(t, counter(t), pass.Name)))
		twice := apply(t, apply(t, counter(t), pass.Name), pass.Name)
		golden.File(t, "testdata/counter."+pass.Name+".qir", ir.Format(twice))
	}
	graphtest.Equivalent(t, counter(t), apply(t, counter(t), "add-save-restore"))
	graphtest.Equivalent(t, counter(t), apply(t, counter(t), "merge-initializers"))
}

func TestSaveAndRestoreMayBeTheFirstCall(t *testing.T) {
	m := apply(t, counter(t), "add-save-restore")
	step, save, restore := m.Signatures[0].Func, m.Signatures[1].Func, m.Signatures[2].Func
	first, resumed := graphtest.Runner(t, m), graphtest.Runner(t, m)
	graphtest.Close(t, first(save), []ir.Tensor{pair(0, 0), pair(13, 14)})
	first(step, pair(1, 2))
	resumed(restore, first(save)...)
	graphtest.Close(t, resumed(step, pair(10, 20)), []ir.Tensor{pair(23, 34)})
}

func TestSaveRestoreRefusesATakenName(t *testing.T) {
	m := counter(t)
	nameMainSignature(m)
	m.Signatures[0].Key = "restore"
	wantError(t, AddSaveRestore(m), `its own signature "restore"`)
}

func TestExplicitStateContinuesAsTheVariablesDid(t *testing.T) {
	before, after := counter(t), apply(t, apply(t, counter(t), "add-save-restore"), "explicit-state")
	runBefore, runAfter := graphtest.Runner(t, before), graphtest.Runner(t, after)
	state := []ir.Tensor{pair(0, 0), pair(13, 14)}
	for step := range 3 {
		x := pair(float32(step), 5)
		results := runAfter(after.Funcs[0], append([]ir.Tensor{x}, state...)...)
		graphtest.Close(t, results[:1], runBefore(before.Funcs[0], x))
		state = results[1:]
	}
}

// In this model only a branch sees what the variable holds, through a handle that it is passed.
const quantizedBranch = `
func main(p: bool[]) {
  h: resource[] = VAR_HANDLE(shared_name="v")
  y: int8[2]<0.5:-3> = IF(p, h, @read, @read)
  return y
}
func read(h: resource[]) {
  y: int8[2]<0.5:-3> = READ_VARIABLE(h)
  return y
}`

func TestExplicitStateRefusesVariablesInBranches(t *testing.T) {
	wantError(t, explicitState(golden.Parse(t, quantizedBranch)), `inside the called function "read"`)
}

func TestExplicitStateRefusesOtherUsesOfAVariable(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[]) { h: resource[] = VAR_HANDLE() ASSIGN_VARIABLE(h, x) CUSTOM(h, custom=Bump) }`)
	wantError(t, explicitState(m), `custom op "Bump" takes a variable itself`)
}

func TestSetInitialState(t *testing.T) {
	m := counter(t)
	if err := SetInitialState(m, map[string]ir.Tensor{"total": pair(100, 200), "box/last": pair(1, 2)}); err != nil {
		t.Fatal(err)
	}
	graphtest.Close(t, graphtest.Runner(t, m)(m.Funcs[0], pair(10, 20)), []ir.Tensor{pair(109, 218)})

	m = golden.Parse(t, quantizedBranch)
	if err := SetInitialState(m, map[string]ir.Tensor{"v": pair(0, 2)}); err != nil {
		t.Fatal(err)
	}
	save := apply(t, m, "add-save-restore").Signatures[1].Func
	if got := graphtest.Runner(t, m)(save)[0].Ints(); !slices.Equal(got, []int{-3, 1}) {
		t.Errorf("the variable starts as %v; want [-3 1]", got)
	}
}

func TestSetInitialStateRefusesOtherCheckpoints(t *testing.T) {
	for want, state := range map[string]map[string]ir.Tensor{
		`holds ["w"], but the model's variables are ["v"]`:     {"w": pair(1, 2)},
		`variable "v": the checkpoint has shape [1]; want [2]`: {"v": ir.NewTensor(ir.Shape{1}, []float32{1})},
		"holds int8; want real values":                         {"v": ir.NewTensor(ir.Shape{2}, []int8{1, 2})},
		"NaN or infinity":                                      {"v": pair(1, float32(math.NaN()))},
	} {
		wantError(t, SetInitialState(golden.Parse(t, quantizedBranch), state), want)
	}
}

func TestExtractKeepsAStreamGoing(t *testing.T) {
	slice, err := Extract(t.Context(), counter(t), nil, []string{"before"})
	if err != nil {
		t.Fatal(err)
	}
	run := graphtest.Runner(t, slice)
	run(slice.Funcs[0], pair(1, 2))
	graphtest.Close(t, run(slice.Funcs[0], pair(3, 4)), []ir.Tensor{pair(1, 2)})
}
