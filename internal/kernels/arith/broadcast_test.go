package arith

import (
	"math/rand/v2"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// indexIn returns which element of an operand belongs to element i of the result, one dimension at a time.
func indexIn(operand, result ir.Shape, i int) int {
	index, stride := 0, 1
	for d := 1; d <= len(operand); d++ {
		size, whole := operand[len(operand)-d], result[len(result)-d]
		index += i % whole % size * stride
		i, stride = i/whole, stride*size
	}
	return index
}

func TestWalkPairsTheRightElements(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var shapes [2]ir.Shape
		for range r.IntN(6) {
			size := 1 + r.IntN(6)
			for i := range shapes {
				if r.IntN(3) > 0 {
					shapes[i] = append(shapes[i], size)
				} else if len(shapes[i]) > 0 {
					shapes[i] = append(shapes[i], 1)
				}
			}
		}
		n, length := &kernels.Node{Out: []*ir.Tensor{{}}}, 1+r.IntN(80)
		var sources [2]source[int]
		for i, shape := range shapes {
			n.In = append(n.In, &ir.Tensor{Type: ir.Type{Shape: shape}})
			sources[i] = source[int]{data: stepped([]int{0}, shape.Elements(), 1), buffer: make([]int, length)}
		}
		plan, err := newBroadcast(n, length)
		if err != nil {
			t.Fatal(err)
		}
		result := n.Out[0].Shape
		pairs := make([][2]int, result.Elements())
		walk(plan, pairs, sources[0], sources[1], func(dst [][2]int, a, b []int) {
			for i := range dst {
				dst[i] = [2]int{a[i], b[i]}
			}
		})
		for i, got := range pairs {
			if want := [2]int{indexIn(shapes[0], result, i), indexIn(shapes[1], result, i)}; got != want {
				t.Fatalf("%v in blocks of %d: element %d joins %v; want %v", shapes, length, i, got, want)
			}
		}
	}
}
