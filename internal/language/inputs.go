// Package language runs a language model with a cache from tokens alone. It makes the positions, masks and caches that
// its signatures take, and widens the one that takes a single token to a whole text.
package language

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// hidden is what LiteRT-LM adds to the score of a position that a float mask hides.
const hidden = -0.7 * math.MaxFloat32

// inputFor makes an input of a call whose tokens begin at a position.
func inputFor(name string, t ir.Type, tokens []int, start int) (ir.Tensor, error) {
	count, end := t.Shape.Elements(), start+len(tokens)
	switch whole := t.DType == ir.Int32 || t.DType == ir.Int64; {
	case whole && strings.HasPrefix(name, "token") && count == len(tokens):
		return integers(t, tokens), nil
	case whole && name == "input_pos" && count == len(tokens):
		return integers(t, lists.Below(end)[start:]), nil
	case whole && name == "param_tensor" && count >= 3: // GPU kernels learn from it which part of the cache is in use.
		return integers(t, append([]int{start, end, end}, make([]int, count-3)...)), nil
	case strings.HasSuffix(name, "mask") && count%len(tokens) == 0 && (t.DType == ir.Bool || t.DType == ir.Float32 || t.Quant != nil):
		width := count / len(tokens)
		allowed := lists.Map(lists.Below(count), func(i int) bool { return i%width <= start+i/width })
		if t.DType == ir.Bool {
			return ir.NewTensor(t.Shape, allowed), nil
		}
		added := lists.Map(allowed, func(allowed bool) float32 { return map[bool]float32{false: hidden}[allowed] })
		if t.Quant != nil {
			return ir.Quantize(t, added), nil
		}
		return ir.NewTensor(t.Shape, added), nil
	}
	return ir.Tensor{}, fmt.Errorf("qtool cannot make the input %q (%s%v) from tokens, as it does positions, masks and caches; "+
		"give an array for each input of the signature, in an .npz file", name, t.DType, t.Shape)
}

func integers(t ir.Type, values []int) ir.Tensor {
	if t.DType == ir.Int64 {
		return ir.NewTensor(t.Shape, lists.Map(values, func(x int) int64 { return int64(x) }))
	}
	return ir.NewTensor(t.Shape, lists.Map(values, func(x int) int32 { return int32(x) }))
}

func zeros(t ir.Type) ir.Tensor { return ir.Tensor{Type: t, Data: make([]byte, t.Bytes())} }

// stateOf returns the position of the output that an input takes on the next call, or -1.
func stateOf(s ir.Signature, input string) int {
	if at := slices.Index(graph.PortNames(s.Outputs), input); at >= 0 {
		return s.Outputs[at].Index
	}
	return -1
}

// sized gives the open axes of a cache or a mask room for so many tokens.
func sized(v *ir.Value, capacity int) ir.Type {
	t := v.Type
	t.Shape, t.Dynamic = slices.Clone(v.Shape), nil
	for axis, size := range v.Dynamic {
		if size < 0 && len(t.Shape) > 3 {
			t.Shape[axis] = capacity
		}
	}
	return t
}
