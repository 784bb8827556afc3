package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// repeated spells out a line ten times, with # for its number.
func repeated(line string) string {
	var text strings.Builder
	for i := range 10 {
		text.WriteString(strings.ReplaceAll(line, "#", fmt.Sprint(i)) + "\n")
	}
	return text.String()
}

// In each model x is 100 kB of zeros. The tensors that are alive together take less than the limit.
func TestArenaLimitCountsAllMemory(t *testing.T) {
	const other = `
func pass(x: float32[25000], n: int32[1]) {
	y: float32[25000] = NEG(x)
	m: int32[1] = SUB(n, int32[1]{1})
	return y, m }
func more(x: float32[25000], n: int32[1]) {
	go: bool[1] = NOT_EQUAL(n, int32[1]{0})
	return go }`
	for name, c := range map[string]struct{ body, want string }{
		"folded constants": {repeated(`c#: float32[25000] = FILL(int32[1]{25000}, float32[]{#})`), `function "main": it takes`},
		"variables": {repeated(`h#: resource[] = VAR_HANDLE(shared_name=v#)
			ASSIGN_VARIABLE(h#, x)`), `the variable "v8" takes`},
		"loop buffers": {repeated(`y#: float32[25000], n#: int32[1] = WHILE(x, int32[1]{2}, @more, @pass)`), `value 0 ("y3") takes`},
		"scratch": {`w: float32[1,25000] = RESHAPE(x, int32[2]{1, -1})
			rows: float32[3,25000] = CONCATENATION(w, w, w)
			y: float32[3,1] = FULLY_CONNECTED(rows, w)`, `FULLY_CONNECTED "y": it takes`},
		"offsets": {`line: float32[1,1,25000,1] = RESHAPE(x, int32[4]{1, 1, -1, 1})
			y: float32[1,1,25000,1] = CONV_2D(line, float32[1,1,1,1]{1}, float32[1]{0}, stride_h=1, stride_w=1)`, `CONV_2D "y": it takes`},
		"contents": {repeated(`y#: int64[?,1] = WHERE(x)`), `WHERE "y1": it takes`},
		"strings": {`ids: int32[25000] = CAST(x)
			y: string[25000] = GATHER(string[1]{"` + strings.Repeat("long", 100) + `"}, ids)`, `output 0 ("y") takes`},
	} {
		t.Run(name, func(t *testing.T) {
			text := "func main(x: float32[25000]) {\n" + c.body + "\nreturn x }" + other
			zeros := given(vector(make([]float32, 25000)...))
			s := start(t, text, runtime.Options{})
			s.want(zeros, zeros[0].Floats()...)
			s = start(t, text, runtime.Options{Limits: runtime.Limits{ArenaBytes: 900_000}})
			_, err := s.Run(t.Context(), s.main, zeros)
			wantError(t, err, c.want, "--max-arena-bytes")
		})
	}
}

func TestRepeatedResultsCount(t *testing.T) {
	s := start(t, "func main(x: float32[100]) {\nreturn x, x, x }", runtime.Options{Limits: runtime.Limits{ArenaBytes: 1000}})
	_, err := s.Run(t.Context(), s.main, given(vector(make([]float32, 100)...)))
	wantError(t, err, "a copy of its results", "--max-arena-bytes")
}

func TestChangingShapesGiveMemoryBack(t *testing.T) {
	s := start(t, `func main(x: float32[?]) {
		y: int64[?,1] = WHERE(x)
		return y }`, runtime.Options{Limits: runtime.Limits{ArenaBytes: 10_000}})
	for i := range 100 {
		s.want(given(vector(make([]float32, 100+i%2)...)))
	}
}

func TestLoopLimitCountsOneRun(t *testing.T) {
	s := start(t, counter, runtime.Options{Limits: runtime.Limits{LoopSteps: 3}})
	for range 2 {
		s.want(given(vector[int32](3), vector[float32](0)), 3)
	}
}

func TestNestedLoopsShareTheLimit(t *testing.T) {
	text := strings.Replace(counter, "@turn", "@outer", 1) + `
func outer(n: int32[1], x: float32[1]) {
	m: int32[1] = SUB(n, int32[1]{1})
	left: int32[1], y: float32[1] = WHILE(int32[1]{3}, x, @more, @turn)
	return m, y }`
	inputs := given(vector[int32](3), vector[float32](0))
	start(t, text, runtime.Options{Limits: runtime.Limits{LoopSteps: 12}}).want(inputs, 9)
	s := start(t, text, runtime.Options{Limits: runtime.Limits{LoopSteps: 11}})
	_, err := s.Run(t.Context(), s.main, inputs)
	wantError(t, err, "--max-loop-steps")
}

// impatient is a context that is cancelled once it has been asked a few times.
type impatient struct {
	context.Context
	patience int
}

func (c *impatient) Err() error {
	if c.patience--; c.patience < 0 {
		return context.Canceled
	}
	return nil
}

// Each of these ops would take from minutes to hours.
func TestCancelStopsALongOp(t *testing.T) {
	const size = 1 << 21
	for name, op := range map[string]string{
		"convolution": `y: float32[1,1,?,1] = CONV_2D(x, kernel, float32[1]{0}, stride_h=1, stride_w=1, padding=VALID)`,
		"pool":        `y: float32[1,1,?,1] = AVERAGE_POOL_2D(x, stride_h=1, stride_w=1, filter_height=1, filter_width=1000000)`,
		"response": `row: float32[1,1,1,?] = RESHAPE(x, int32[4]{1, 1, 1, -1})
			y: float32[1,1,1,?] = LOCAL_RESPONSE_NORMALIZATION(row, radius=1000000)`,
	} {
		s := start(t, "func main(x: float32[1,1,?,1], kernel: float32[1,1,?,1]) {\n"+op+"\nreturn y }", runtime.Options{})
		zeros := func(n int) ir.Tensor { return ir.NewTensor(ir.Shape{1, 1, n, 1}, make([]float32, n)) }
		if _, err := s.Run(&impatient{t.Context(), 4}, s.main, given(zeros(size), zeros(size/16))); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want to be cancelled", name, err)
		}
	}
}
