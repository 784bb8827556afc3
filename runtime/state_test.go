package runtime_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// accumulator adds its input to a variable whose stored elements start as 10 and 20.
func accumulator(typ string) string {
	return strings.ReplaceAll(`func main(x: T) {
		CALL_ONCE(@init)
		h: resource[] = VAR_HANDLE(shared_name=total)
		old: T = READ_VARIABLE(h)
		new: T = ADD(old, x)
		ASSIGN_VARIABLE(h, new)
		return new }
	func init() {
		h: resource[] = VAR_HANDLE(shared_name=total)
		ASSIGN_VARIABLE(h, T{10, 20}) }`, " T", " "+typ)
}

func TestVariablesCarryUntilReset(t *testing.T) {
	s, x := start(t, accumulator("float32[2]"), runtime.Options{}), given(vector[float32](1, 2))
	s.want(x, 11, 22)
	s.ResetRecurrent()
	s.want(x, 12, 24)
	s.Reset()
	s.want(x, 11, 22)
}

func TestStateMovesBetweenFloatAndInteger(t *testing.T) {
	float, integer := start(t, accumulator("float32[2]"), runtime.Options{}), start(t, accumulator("int8[2]<0.5:4>"), runtime.Options{})
	move := func(from, to subject) {
		state, err := from.State(t.Context())
		if err == nil {
			err = to.SetState(t.Context(), state)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	float.want(given(vector[float32](1, 2)), 11, 22)
	move(float, integer) // Its initializer has not run yet, and must not undo this.
	integer.want(given(vector[int8](5, 6)), 11.5, 23)
	move(integer, float)
	float.want(given(vector[float32](0, 0)), 11.5, 23)
}

func TestSetStateRefusesAnotherModelsState(t *testing.T) {
	s, pair := start(t, accumulator("float32[2]"), runtime.Options{}), vector[float32](0, 0)
	for want, state := range map[string]map[string]ir.Tensor{
		`lacks the model's variable "total"; it has ["sum"]`:              {"sum": pair},
		`has the variables ["sum" "total"], but the model only ["total"]`: {"sum": pair, "total": pair},
		`"total" is float32[1]; the model wants float32[2]`:               {"total": vector[float32](0)},
		`"total" is int32[2]; the model wants float32[2]`:                 {"total": vector[int32](0, 0)},
	} {
		wantError(t, s.SetState(t.Context(), state), want)
	}
	s.want(given(pair), 10, 20)
}

// lstm has one cell, whose gates see x, 2x, 3x and 4x.
const lstm = `func main(x: float32[1,3,1]) {
	r: float32[1,1] = {0}
	b: float32[1] = {0}
	h: float32[1,1] state
	c: float32[1,1] state
	y: float32[1,3,1] = UNIDIRECTIONAL_SEQUENCE_LSTM(x, float32[1,1]{1}, float32[1,1]{2}, float32[1,1]{3}, float32[1,1]{4},
		r, r, r, r, _, _, _, b, b, b, b, _, _, h, c, fused_activation_function=TANH,
		intermediates=(i: float32[0], f: float32[0], g: float32[0], o: float32[0], hidden: float32[0]))
	return y }`

func TestLSTMShowsEveryStep(t *testing.T) {
	s, seen := start(t, lstm, runtime.Options{}), map[string][]float32{}
	s.Observe(func(v *ir.Value, t ir.Tensor) { seen[v.Name] = append(seen[v.Name], t.Floats()...) })
	for run := range 3 {
		if run == 2 {
			s.ResetRecurrent()
		}
		if _, err := s.Run(t.Context(), s.main, given(ir.NewTensor(ir.Shape{1, 3, 1}, []float32{10, 20, 30}))); err != nil {
			t.Fatal(err)
		}
	}
	// With the gates wide open, the cell counts steps.
	var tanh []float32
	cell := []float32{1, 2, 3, 4, 5, 6, 1, 2, 3}
	for _, c := range cell {
		tanh = append(tanh, float32(math.Tanh(float64(c))))
	}
	gate := func(w float32) []float32 { return slices.Repeat([]float32{10 * w, 20 * w, 30 * w}, 3) }
	for name, want := range map[string][]float32{"i": gate(1), "f": gate(2), "g": gate(3), "o": gate(4), "c": cell, "hidden": tanh, "h": tanh, "y": tanh} {
		if !slices.EqualFunc(seen[name], want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-3 }) {
			t.Errorf("%s was %v, want %v", name, seen[name], want)
		}
	}
}

func TestAStateThatIsAnInputIsCopied(t *testing.T) {
	s := start(t, `func main(x: float32[1,1], h: float32[1,1] state) {
		y: float32[1,1] = RNN(x, float32[1,1]{1}, float32[1,1]{1}, float32[1]{0}, h)
		return y }`, runtime.Options{})
	inputs := given(ir.NewTensor(ir.Shape{1, 1}, []float32{1}), ir.NewTensor(ir.Shape{1, 1}, []float32{5}))
	s.want(inputs, 6)
	s.Reset()
	s.want(inputs, 6)
}
