package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// subject is an instance of a module in the text form.
type subject struct {
	*runtime.Instance
	t    testing.TB
	main *ir.Func
}

func start(t testing.TB, text string, opts runtime.Options) subject {
	t.Helper()
	m := golden.Parse(t, text)
	program, err := runtime.Compile(m, opts)
	if err != nil {
		t.Fatal(err)
	}
	return subject{program.NewInstance(), t, m.Funcs[0]}
}

// want checks the real values of all results, one after another.
func (s subject) want(inputs []ir.Tensor, want ...float32) []ir.Tensor {
	s.t.Helper()
	results, err := s.Run(s.t.Context(), s.main, inputs)
	if err != nil {
		s.t.Fatal(err)
	}
	var got []float32
	for _, result := range results {
		got = append(got, result.Floats()...)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("got %v, want %v", got, want)
	}
	return results
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func vector[T ir.Element](values ...T) ir.Tensor { return ir.NewTensor(ir.Shape{len(values)}, values) }

func given(inputs ...ir.Tensor) []ir.Tensor { return inputs }

const chain = `func main(x: float32[?]) {
	a: float32[?] = ADD(x, x)
	row: float32[1,?] = RESHAPE(a, int32[2]{1, -1})
	b: float32[?] = MUL(x, x)
	c: float32[?] = ADD(b, b)
	y: float32[1,?] = SUB(row, c)
	return y, a }`

// counter adds 1 to x, n times.
const counter = `func main(n: int32[1], x: float32[1]) {
	left: int32[1], y: float32[1] = WHILE(n, x, @more, @turn)
	return y }
func more(n: int32[1], x: float32[1]) {
	go: bool[1] = NOT_EQUAL(n, int32[1]{0})
	return go }
func turn(n: int32[1], x: float32[1]) {
	m: int32[1] = SUB(n, int32[1]{1})
	y: float32[1] = ADD(x, float32[1]{1})
	return m, y }`

func TestShapesChangeBetweenRuns(t *testing.T) {
	s := start(t, chain, runtime.Options{})
	for _, n := range []int{1, 100, 100, 3, 0, 1000, 1} {
		s.want(given(vector(slices.Repeat([]float32{3}, n)...)), append(slices.Repeat([]float32{-12}, n), slices.Repeat([]float32{6}, n)...)...)
	}
}

func TestShapesDependOnData(t *testing.T) {
	s := start(t, `func main(n: int32[1]) {
		sevens: float32[?] = FILL(n, float32[]{7})
		y: float32[?] = NEG(sevens)
		return y }`, runtime.Options{})
	n := []int32{0}
	for _, n[0] = range []int32{2, 40, 1} {
		s.want(given(vector(n...)), slices.Repeat([]float32{-7}, int(n[0]))...)
	}
}

func TestResultsCanBeFedBack(t *testing.T) {
	s := start(t, `func main(x: float32[1]) {
		a: float32[1] = ADD(x, x)
		b: float32[1] = ADD(a, a)
		c: float32[1] = ADD(b, x)
		return c }`, runtime.Options{})
	s.want(s.want(s.want(given(vector[float32](1)), 5), 25), 125)
}

func TestRunsDoNotAllocate(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		inputs []ir.Tensor
	}{
		"after growing": {chain, given(vector(make([]float32, 500)...))},
		"loop":          {counter, given(vector[int32](5), vector[float32](0))},
		"variables":     {accumulator("float32[2]"), given(vector[float32](1, 2))},
		"lstm":          {lstm, given(ir.NewTensor(ir.Shape{1, 3, 1}, []float32{1, 2, 3}))},
	} {
		s := start(t, c.text, runtime.Options{})
		s.Observe(func(*ir.Value, ir.Tensor) {})
		run := func() {
			s.Reset()
			if _, err := s.Run(t.Context(), s.main, c.inputs); err != nil {
				t.Fatal(err)
			}
		}
		run()
		if allocations := testing.AllocsPerRun(5, run); allocations > 0 {
			t.Errorf("%s: a run allocates %v times", name, allocations)
		}
	}
}

func TestOpsOnConstantsRunOnce(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1]) {
		w: float32[1] = DEQUANTIZE(int8[1]<0.5>{6})
		v: float32[1] = NEG(w)
		y: float32[1] = CUSTOM(x, v, custom=Second)
		return y }`)
	var memory []*byte
	program, err := runtime.Compile(m, runtime.Options{Custom: map[string]runtime.CustomOp{
		"Second": func(_ *ir.Op, inputs []ir.Tensor) ([]ir.Tensor, error) {
			memory = append(memory, &inputs[1].Data[0])
			return inputs[1:], nil
		},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		s := subject{program.NewInstance(), t, m.Funcs[0]}
		s.Profile(func(op *ir.Op, _ time.Duration) {
			if op.Kind != "CUSTOM" {
				t.Errorf("%v ran", op)
			}
		})
		s.want(given(vector[float32](0)), -3)
	}
	if memory[0] != memory[1] {
		t.Error("the instances do not share the folded constant")
	}
}

func TestObserveCoversEveryIteration(t *testing.T) {
	s := start(t, counter, runtime.Options{})
	var seen []string
	s.Observe(func(v *ir.Value, t ir.Tensor) {
		if t.DType == ir.Float32 {
			seen = append(seen, fmt.Sprint(v.Name, t.Floats()))
		}
	})
	s.want(given(vector[int32](2), vector[float32](0)), 2)
	if got, want := strings.Join(seen, " "), "x[0] x[0] x[0] y[1] x[1] x[1] y[2] x[2] y[2]"; got != want {
		t.Errorf("saw %s, want %s", got, want)
	}
}

func TestInterceptChangesOneValue(t *testing.T) {
	for name, want := range map[string][]float32{"x": {0, 2}, "row": {-17, 6}, "b": {4, 6}} {
		s, x := start(t, chain, runtime.Options{}), vector[float32](3)
		s.Intercept(func(v *ir.Value, t ir.Tensor) {
			if v.Name == name {
				t.Floats()[0] = 1
			}
		})
		if s.want(given(x), want...); x.Floats()[0] != 3 {
			t.Errorf("changing %s changed the caller's input", name)
		}
	}
}

func TestCompileNamesAllMissingKernels(t *testing.T) {
	_, err := runtime.Compile(golden.Parse(t, `func main(x: float32[1]) {
		a: float32[1] = CUSTOM(x, custom=Blur)
		b: float32[1] = CUSTOM(a, custom=Blur)
		c: float32[1] = CUSTOM(b, custom=FlexErfc)
		d: float32[1] = CUSTOM(c, custom=ADD)
		return d }`), runtime.Options{})
	wantError(t, err, `custom op "Blur" "a" and 1 more`, `"FlexErfc" "c": it needs TensorFlow`, `custom op "ADD"`)
}

func TestErrorsNameThePlace(t *testing.T) {
	const fill = `func main(n: int32[1]) {
		big: float32[?] = FILL(n, float32[]{7})
		bigger: float32[?] = NEG(big)
		return bigger }`
	const custom = `func main(x: float32[1]) {
		y: float32[1] = CUSTOM(x, custom=Short)
		return y }`
	const perAxis = `func main(x: int8[2]<1, 2, axis=0>) {
		y: int8[1,2]<1, 2, axis=1> = RESHAPE(x, int32[1]{2})
		return y }`
	short := func(_ *ir.Op, inputs []ir.Tensor) ([]ir.Tensor, error) {
		return given(ir.Tensor{Type: inputs[0].Type}), nil
	}
	one := vector[float32](1)
	for _, c := range []struct {
		text   string
		limits runtime.Limits
		inputs []ir.Tensor
		want   string
	}{
		{chain, runtime.Limits{}, nil, `function "main": it was given 0 inputs; it takes 1`},
		{chain, runtime.Limits{}, given(vector[int32](1)), `input 0 ("x") was given int32[1]; want float32[1]`},
		{perAxis, runtime.Limits{}, given(vector[int8](1, 2, 3)), `input 0 ("x") has shape [3], which its 2 scales do not fit`},
		{perAxis, runtime.Limits{}, given(vector[int8](1, 2)), `output 0 ("y") has shape [2], which its 2 scales do not fit`},
		{chain, runtime.Limits{}, given(ir.Tensor{Type: one.Type}), "input 0 holds 0 bytes; float32[1] needs 4"},
		{custom, runtime.Limits{}, given(one), `custom op "Short" "y": result 0 holds 0 bytes`},
		{fill, runtime.Limits{}, given(vector[int32](1 << 30)), `FILL "big": output 0 ("big") is float32[1073741824], over the limit`},
		{fill, runtime.Limits{ArenaBytes: 7000}, given(vector[int32](1000)), `NEG "bigger": output 0 ("bigger") takes the working memory`},
		{counter, runtime.Limits{LoopSteps: 3}, given(vector[int32](4), one), `WHILE "left": the loop has not ended within the limit of 3 steps`},
		{counter, runtime.Limits{}, given(vector[int32](1, 2), one), "the condition is bool[2]; want one bool"},
	} {
		s := start(t, c.text, runtime.Options{Limits: c.limits, Custom: map[string]runtime.CustomOp{"Short": short}})
		_, err := s.Run(t.Context(), s.main, c.inputs)
		wantError(t, err, c.want)
	}
}

const nested = `func main(x: float32[1]) {
	y: float32[1] = STABLEHLO_COMPOSITE(x, @outer)
	return y }
func outer(x: float32[1]) {
	y: float32[1] = STABLEHLO_COMPOSITE(x, @inner)
	return y }
func inner(x: float32[1]) {
	return x }`

func TestCancelStopsALoop(t *testing.T) {
	s := start(t, counter, runtime.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	shown := 0
	s.Observe(func(*ir.Value, ir.Tensor) {
		if shown++; shown == 100 {
			cancel()
		}
	})
	if _, err := s.Run(ctx, s.main, given(vector[int32](-1), vector[float32](0))); !errors.Is(err, context.Canceled) || shown > 105 {
		t.Errorf("got %v after %d values, want to be cancelled after 100", err, shown)
	}
	s.want(given(vector[int32](1), vector[float32](0)), 1)
}
