package drive_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

const (
	negate = `func main(x: float32[1]) {
		y: float32[1] = NEG(x)
		return y }`
	// Each of the next three adds up its inputs, in its own kind of state.
	variable = `func main(x: float32[1]) {
		CALL_ONCE(@init)
		h: resource[] = VAR_HANDLE(shared_name=total)
		old: float32[1] = READ_VARIABLE(h)
		y: float32[1] = ADD(old, x)
		ASSIGN_VARIABLE(h, y)
		return y }
	func init() {
		h: resource[] = VAR_HANDLE(shared_name=total)
		ASSIGN_VARIABLE(h, float32[1]{0}) }`
	fused = `func main(x: float32[1,1]) {
		h: float32[1,1] state
		y: float32[1,1] = RNN(x, float32[1,1]{1}, float32[1,1]{1}, float32[1]{0}, h)
		return y }`
	explicit = `func main(x: float32[1], h: float32[1]) {
		y: float32[1] = ADD(x, h)
		return y }`
	explicitInt8 = `func main(x: int8[1]<0.5:-100>, h: int8[1]<0.25:-100>) {
		y: int8[1]<0.5> = ADD(x, h)
		return y }`
)

func open(t *testing.T, text string, opts dataset.Options, x ...float32) *dataset.Set {
	t.Helper()
	data, err := dataset.FromTensors(golden.Parse(t, text), map[string]ir.Tensor{"x": ir.NewTensor(ir.Shape{len(x), 1}, x)}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return data[0]
}

func compile(t *testing.T, opts runtime.Options, modules ...*ir.Module) (programs []*runtime.Program) {
	t.Helper()
	for _, m := range modules {
		p, err := runtime.Compile(m, opts)
		if err != nil {
			t.Fatal(err)
		}
		programs = append(programs, p)
	}
	return programs
}

// outputs gives the real values of all outputs, in the order of delivery.
func outputs(t *testing.T, set *dataset.Set, programs []*runtime.Program, job drive.Job) (values []float32) {
	t.Helper()
	job.Ordered = func(r drive.Result) error {
		for _, output := range slices.Concat(r.Outputs...) {
			values = append(values, output.Floats()...)
		}
		return nil
	}
	if err := drive.Run(t.Context(), set, programs, job); err != nil {
		t.Fatal(err)
	}
	return values
}

func TestStateRules(t *testing.T) {
	threes, fedBack := dataset.Options{SequenceLength: 3}, []string{"y=h"}
	for name, c := range map[string]struct {
		text  string
		opts  dataset.Options
		state map[string]ir.Tensor
		want  []float32
	}{
		"variables carry":          {variable, dataset.Options{}, nil, []float32{1, 3, 6, 10, 15, 21, 28}},
		"variables in sequences":   {variable, threes, nil, []float32{1, 3, 6, 4, 9, 15, 7}},
		"restored variables":       {variable, threes, map[string]ir.Tensor{"total": ir.NewTensor(ir.Shape{1}, []float32{10})}, []float32{11, 13, 16, 14, 19, 25, 17}},
		"fused state is reset":     {fused, dataset.Options{}, nil, []float32{1, 2, 3, 4, 5, 6, 7}},
		"fused state in sequences": {fused, threes, nil, []float32{1, 3, 6, 4, 9, 15, 7}},
		"feed-back":                {explicit, dataset.Options{FeedBack: fedBack}, nil, []float32{1, 3, 6, 10, 15, 21, 28}},
		"requantized feed-back":    {explicitInt8, dataset.Options{FeedBack: fedBack, SequenceLength: 3}, nil, []float32{1, 3, 6, 4, 9, 15, 7}},
	} {
		for _, threads := range []int{1, 2, 9} {
			set, programs := open(t, c.text, c.opts, 1, 2, 3, 4, 5, 6, 7), compile(t, runtime.Options{Threads: threads}, golden.Parse(t, c.text))
			if got := outputs(t, set, programs, drive.Job{State: c.state}); !slices.Equal(got, c.want) {
				t.Errorf("%s on %d threads: got %v, want %v", name, threads, got, c.want)
			}
		}
	}
}

func TestOrderAndProgress(t *testing.T) {
	var x, want []float32
	for i := range 3000 {
		x, want = append(x, float32(i)), append(want, -float32(i))
	}
	reports := 0
	progress := func(stage string, done, total int) {
		if stage != "negating" || done != reports || total != len(x) {
			t.Errorf("report %d is %s %d/%d", reports, stage, done, total)
		}
		reports++
	}
	programs := compile(t, runtime.Options{Threads: 5, Progress: progress}, golden.Parse(t, negate))
	if got := outputs(t, open(t, negate, dataset.Options{}, x...), programs, drive.Job{Stage: "negating"}); !slices.Equal(got, want) || reports != len(x)+1 {
		t.Errorf("got %d reports and the outputs %v", reports, got)
	}
}

func TestPortsAreMatched(t *testing.T) {
	const original = `func main(x: float32[1]) {
		y: float32[1] = NEG(x)
		z: float32[1] = ADD(x, x)
		return y, z }`
	reordered := golden.Parse(t, strings.Replace(original, "return y, z", "return z, y", 1))
	renamed := golden.Parse(t, strings.NewReplacer("x", "a", "y", "b", "z", "c").Replace(original))
	folded := golden.Parse(t, original)
	folded.Funcs[0].Inputs[0].Origin = &ir.Origin{Scale: []float32{0.5}, Shift: []float32{1}}
	set := open(t, original, dataset.Options{}, 3)
	if got, want := outputs(t, set, compile(t, runtime.Options{}, reordered, renamed, folded), drive.Job{}), []float32{-3, 6, -3, 6, -4, 8}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for want, other := range map[string]string{`the outputs ["y" "z"] and another ["y"]`: negate, `the inputs ["x"] and another ["x" "h"]`: explicit} {
		err := drive.Run(t.Context(), set, compile(t, runtime.Options{}, renamed, golden.Parse(t, other)), drive.Job{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheEarliestErrorWins(t *testing.T) {
	x := make([]float32, 200)
	x[101] = float32(math.NaN())
	set, programs := open(t, negate, dataset.Options{}, x...), compile(t, runtime.Options{Threads: 8}, golden.Parse(t, negate))
	for from, want := range map[int]string{100: "refused 100", 102: "NaN"} {
		refuse := func(r drive.Result) error {
			if r.Index >= from {
				return fmt.Errorf("refused %d", r.Index)
			}
			return nil
		}
		for _, job := range []drive.Job{{Ordered: refuse}, {Start: func([]*runtime.Instance) func(drive.Result) error { return refuse }}} {
			for range 20 {
				if err := drive.Run(t.Context(), set, programs, job); err == nil || !strings.Contains(err.Error(), want) {
					t.Fatalf("got %v, want %s", err, want)
				}
			}
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	delivered := 0
	err := drive.Run(ctx, open(t, negate, dataset.Options{}, make([]float32, 1000)...), compile(t, runtime.Options{Threads: 2}, golden.Parse(t, negate)),
		drive.Job{Ordered: func(drive.Result) error { delivered++; cancel(); return nil }})
	if !errors.Is(err, context.Canceled) || delivered > 10 {
		t.Errorf("got %v after %d samples", err, delivered)
	}
}

func TestSpareThreadsShareALargeLayer(t *testing.T) {
	const large = `func main(x: float32[1]) {
		steps: float32[262144] = RANGE(float32[]{0}, float32[]{262144}, float32[]{1})
		scaled: float32[262144] = MUL(steps, x)
		waves: float32[262144] = SIN(scaled)
		square: float32[512,512] = RESHAPE(waves, int32[2]{512, 512})
		product: float32[512,512] = BATCH_MATMUL(square, square)
		y: float32[512,512] = SOFTMAX(product, beta=0.01)
		return y }`
	set, m := open(t, large, dataset.Options{}, 0.37, 0.11), golden.Parse(t, large)
	want := outputs(t, set, compile(t, runtime.Options{Threads: 1}, m), drive.Job{})
	if got := outputs(t, set, compile(t, runtime.Options{Threads: 5}, m), drive.Job{}); !slices.Equal(got, want) {
		t.Error("the results depend on the threads")
	}
}
