package metric

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/ir"
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-3) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestOutput(t *testing.T) {
	var o Output
	near(t, "the first SQNR", o.Add(ir.Shape{2}, []float32{3, 4}, []float32{3, 4.5}).SQNR(), 20)
	o.Add(ir.Shape{2}, []float32{1, 0}, []float32{0, 1})
	near(t, "SQNR", o.SQNR(), 10*math.Log10(26/2.25))
	near(t, "cosine", o.Cosine(), 27/(5*math.Sqrt(29.25))/2)
	near(t, "max error", o.MaxError, 1)
	near(t, "RMSE", o.RMSE(), 0.75)
	near(t, "column 0", o.Columns()[0], 10)
	if o.Add(ir.Shape{3}, make([]float32, 3), make([]float32, 3)); o.Columns() != nil {
		t.Error("columns outlived a change of size")
	}
}

func TestEdgesOfSQNR(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for _, c := range []struct {
		want, got []float32
		sqnr      float64
	}{
		{nil, nil, 99},
		{[]float32{0}, []float32{0}, 99},
		{[]float32{0}, []float32{1}, -99},
		{[]float32{1e-30}, []float32{1.1e-30}, 20},
		{[]float32{1, 1}, []float32{nan, 1}, -99},
		{[]float32{inf, nan, 1}, []float32{inf, nan, 0.9}, 20},
		{[]float32{inf, 1}, []float32{5, 1}, -99},
		{[]float32{3, 1}, []float32{3}, 10},
		{nil, []float32{3}, -99},
	} {
		var o Output
		o.Add(ir.Shape{len(c.want)}, c.want, c.got)
		near(t, fmt.Sprint(c.got, " against ", c.want), o.WorstSQNR(), c.sqnr)
	}
}

func TestGroups(t *testing.T) {
	repeat := func(x float32, n int) []float32 { return slices.Repeat([]float32{x}, n) }
	for _, c := range []struct {
		name   string
		shape  ir.Shape
		values []float32
		want   string
	}{
		{"boxes and scores", ir.Shape{1, 5}, []float32{600, 500, 0.9, 1e-6, 0.5}, "1[0 1] 1[2 3 4] "},
		{"a score and an id", ir.Shape{1, 4}, []float32{600, 500, 1, 9}, "1[0 1] 1[3] 1[2] "},
		{"columns ahead of anchors", ir.Shape{1, 2, 3}, []float32{600, 500, 400, 1, 0, 0.5}, "1[0] 1[1] "},
		{"probabilities with unseen classes", ir.Shape{1, 4}, []float32{1, 0.1, 1e-3, 0}, ""},
		{"an embedding with dead columns", ir.Shape{1, 4}, []float32{6, 4, 1e-4, 0}, ""},
		{"an embedding with a straggler", ir.Shape{1, 33}, append(repeat(5, 32), 0.2), ""},
		{"sizes without a gap", ir.Shape{1, 4}, []float32{100, 20, 4, 1}, ""},
	} {
		var o Output
		o.Add(c.shape, c.values, c.values)
		got := ""
		for _, g := range o.Groups() {
			got += fmt.Sprintf("%d%v ", g.Axis, g.Columns)
		}
		if got != c.want {
			t.Errorf("%s: got groups %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTiesShareCredit(t *testing.T) {
	scores := []float32{1, 3, 3, 2, 2, 2}
	near(t, "a tie for first", TopK(scores, 1, 1), 0.5)
	near(t, "a miss", TopK(scores, 3, 1), 0)
	near(t, "a tie across the cut", TopK(scores, 3, 4), 2.0/3)
	near(t, "agreement with itself", Agreement(scores, scores), 1)
	near(t, "agreement with a tie", Agreement([]float32{0, 1, 0, 0, 0, 0}, scores), 0.5)
}

func TestInterval(t *testing.T) {
	var p Paired
	for _, difference := range []float64{1, 2, 3, 4, 5} {
		p.Add(10, 10+difference)
	}
	low, high := p.Interval(false)
	near(t, "low", low, 3-2.776*math.Sqrt(2.5/5)) // 2.776 is Student's t for four degrees of freedom.
	near(t, "high", high, 3+2.776*math.Sqrt(2.5/5))
	if low, high := (Paired{Count: 20, Float: 20, Quantized: 20}).Interval(true); low > -0.05 || high < 0.05 {
		t.Errorf("20 agreeing samples gave the interval %v to %v", low, high)
	}
}

func TestAnOffsetIsNoSignal(t *testing.T) {
	var offset, centred, constant, probabilities Output
	for i := range 64 {
		x := float32(5 - i%2*10)
		offset.Add(ir.Shape{2}, []float32{1013 + x, 700 - x}, []float32{1013, 700})
		centred.Add(ir.Shape{2}, []float32{x, -x}, []float32{0.9 * x, -0.9 * x})
		constant.Add(ir.Shape{1}, []float32{10}, []float32{9})
		probabilities.Add(ir.Shape{2}, []float32{0.99 + x/1e4, 0.01 - x/1e4}, []float32{1, 0})
	}
	near(t, "a constant for 1013 ± 5", offset.WorstSQNR(), 0)
	for _, o := range []*Output{&centred, &constant, &probabilities} {
		if v := o.Variation(); v != nil || o.WorstSQNR() < 19.99 {
			t.Errorf("got the variation %v, and %v dB", v, o.WorstSQNR())
		}
	}
}

// Each kind of output has a known long-run SQNR, which the interval from a few samples must hold nine times in ten.
func TestSQNRIntervalCovers(t *testing.T) {
	sigmoid := func(x float64) []float32 {
		return []float32{float32(1 / (1 + math.Exp(-x))), float32(1 / (1 + math.Exp(x)))}
	}
	for name, draw := range map[string]func(r *rand.Rand) (want, got []float32){
		"even errors": func(r *rand.Rand) (want, got []float32) {
			x := r.NormFloat64()
			return []float32{float32(x)}, []float32{float32(x + 0.01*r.NormFloat64())}
		},
		"a confident classifier": func(r *rand.Rand) (want, got []float32) {
			logit := 20 * r.NormFloat64()
			want, got = sigmoid(logit), sigmoid(logit+0.5*r.NormFloat64())
			got[0], got[1] = min(got[0], 255.0/256), min(got[1], 255.0/256)
			return want, got
		},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		estimateOf := func(n int) Estimate {
			var o Output
			for range n {
				want, got := draw(r)
				o.Add(ir.Shape{len(want)}, want, got)
			}
			return o.Estimate()
		}
		truth := estimateOf(100_000)
		if truth.High-truth.Low > 1 {
			t.Errorf("%s: many samples gave the wide interval %v", name, truth)
		}
		for _, n := range []int{8, 25, 100} {
			held := 0
			for range 200 {
				if e := estimateOf(n); e.Low <= truth.SQNR && truth.SQNR <= e.High {
					held++
				}
			}
			if held < 180 {
				t.Errorf("%s: the interval of %d samples held %.1f dB in %d of 200 draws", name, n, truth.SQNR, held)
			}
		}
	}
}
