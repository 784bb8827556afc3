package solve

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
)

func normals(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func near(a, b []float32, tolerance float64) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Abs(float64(x-y)) <= tolerance })
}

func TestSolveRidge(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, size := range [][2]int{{1, 1}, {8, 1}, {9, 16}, {25, 1}, {100, 3}, {WidestBlock, 40}} {
		const penalty = 2
		n, width := size[0], size[1]
		hessian, want, cross := make([]float32, n*n), normals(random, n*width), make([]float32, n*width)
		matrix.Gram(hessian, normals(random, n*n), n)
		for i, x := range want {
			cross[i] = penalty * x
		}
		if matrix.Cross(cross, hessian, want, n, width); !near(solveRidge(hessian, cross, n, penalty), want, 0.005) {
			t.Errorf("the solution of size %v is wrong", size)
		}
		if solveRidge(hessian, cross, n, -trace(hessian, n)-1) != nil {
			t.Errorf("a matrix of size %d that is not positive definite was solved", n)
		}
	}
}

// The inputs lie far from zero, the last channel's never vary, and the results want other weights and another bias.
func TestChannelsAreSolvedAsEachIsAlone(t *testing.T) {
	const rows, depth, channels = 2*planeRows + 31, 9, 5
	random := rand.New(rand.NewPCG(3, 3))
	var alone, together []*Problem
	var xs, ys [channels][]float32
	for c := range channels {
		xs[c], ys[c] = normals(random, rows*depth), normals(random, rows)
		weights, better := normals(random, depth), normals(random, depth)
		for i := range xs[c] {
			if xs[c][i] += 20; c == channels-1 {
				xs[c][i] = 6.1
			}
			ys[c][i/depth] += xs[c][i] * (weights[i%depth] + better[i%depth]/2)
		}
		problem := func() *Problem {
			return &Problem{
				Methods: Methods{true, true, true}, Threads: 1, Rows: rows, Width: 1, Inputs: columnsOf(xs[c], depth),
				Weights: slices.Clone(weights), Bias: []float32{1}, Scales: []float32{0.05}, Least: -127, Most: 127, Residual: slices.Clone(ys[c]),
			}
		}
		alone, together = append(alone, problem()), append(together, problem())
		if c == channels-1 { // It can only be rounded, and its bias corrected.
			alone[c].Methods = Methods{CorrectBias: true}
		}
		if alone[c].Solve(); near(alone[c].Weights, weights, 0.1) != (c == channels-1) {
			t.Fatalf("channel %d went from %v to %v", c, weights, alone[c].Weights)
		}
	}
	SolveChannels(together, func(planes []float32, first, end int) {
		for c := range channels {
			for row := first; row < end; row++ {
				for i, x := range append(slices.Clone(xs[c][row*depth:][:depth]), ys[c][row]) {
					planes[i*Plane+(row-first)*Lanes+c] = x
				}
			}
		}
	})
	for c, want := range alone {
		if got := together[c]; !near(got.Weights, want.Weights, 1e-6) || !near(got.Bias, want.Bias, 0.005) {
			t.Errorf("channel %d has %v + %v; alone it has %v + %v", c, got.Weights, got.Bias, want.Weights, want.Bias)
		}
	}
}
