package hlo

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// Padding spreads the elements of each axis Steps apart, and then adds Low and High more, or takes so many off.
type Padding struct{ Low, High, Steps []int }

// Pad describes a STABLEHLO_PAD.
func Pad(op *ir.Op, rank int) (Padding, error) {
	low, lowErr := perAxis(op, "edge_padding_low", rank, -math.MaxInt32)
	high, highErr := perAxis(op, "edge_padding_high", rank, -math.MaxInt32)
	gaps, err := perAxis(op, "interior_padding", rank, 0)
	return Padding{low, high, lists.Map(gaps, func(gap int) int { return gap + 1 })}, cmp.Or(lowErr, highErr, err)
}

// Around gives the shape that the padding makes of another.
func (p Padding) Around(shape ir.Shape) (ir.Shape, error) {
	padded := make(ir.Shape, len(shape))
	for axis, size := range shape {
		if padded[axis] = p.Low[axis] + max((size-1)*p.Steps[axis]+1, 0) + p.High[axis]; padded[axis] < 0 || padded[axis] > math.MaxInt32 {
			return nil, fmt.Errorf("padding gives axis %d the size %d; want 0 to %d", axis, padded[axis], math.MaxInt32)
		}
	}
	return padded, nil
}

// Window slides over a padded operand. Its cells lie Dilations apart.
type Window struct {
	Padding
	Sizes, Strides, Dilations []int
}

// ReduceWindow describes a STABLEHLO_REDUCE_WINDOW.
func ReduceWindow(op *ir.Op, rank int) (w Window, err error) {
	read := func(option string, count, least int) []int {
		values, fault := perAxis(op, option, count, least)
		err = cmp.Or(err, fault)
		return values
	}
	w.Sizes, w.Strides = read("window_dimensions", rank, 1), read("window_strides", rank, 1)
	w.Steps, w.Dilations = read("base_dilations", rank, 1), read("window_dilations", rank, 1)
	for pair := range slices.Chunk(read("padding", 2*rank, -math.MaxInt32), 2) {
		w.Low, w.High = append(w.Low, pair[0]), append(w.High, pair[1])
	}
	return w, err
}

// PlainWindow describes a REDUCE_WINDOW from its operands.
func PlainWindow(rank int, sizes, strides, dilations []int) (Window, error) {
	w := Window{Padding{make([]int, rank), make([]int, rank), slices.Repeat([]int{1}, rank)}, sizes, strides, dilations}
	return w, cmp.Or(checkList("the window", sizes, rank, 1), checkList("the strides", strides, rank, 1), checkList("the dilations", dilations, rank, 1))
}

// perAxis reads a list. One that is empty stands for ones or, where those are not the least, for zeros.
func perAxis(op *ir.Op, option string, count, least int) ([]int, error) {
	values := op.Ints(option)
	if len(values) == 0 {
		return slices.Repeat([]int{max(least, 0)}, count), nil
	}
	if err := checkList(option, values, count, least); err != nil {
		return nil, err
	}
	return values, nil
}

func checkList(name string, values []int, count, least int) error {
	if len(values) != count || slices.ContainsFunc(values, func(n int) bool { return n < least || n > math.MaxInt32 }) {
		return fmt.Errorf("%s: got %v; want %d numbers from %d to %d", name, values, count, least, math.MaxInt32)
	}
	return nil
}

// Skips reports whether the window leaves an axis as it is.
func (w Window) Skips(axis int) bool {
	return w.Sizes[axis] == 1 && w.Strides[axis] == 1 && w.Steps[axis] == 1 && w.Low[axis] == 0 && w.High[axis] == 0
}

// Along gives the window that has the listed axes of this one, and skips an axis for each -1.
func (w Window) Along(axes ...int) Window {
	pick := func(list []int, skipping int) []int {
		return lists.Map(axes, func(axis int) int { return slices.Concat([]int{skipping}, list)[axis+1] })
	}
	return Window{Padding{pick(w.Low, 0), pick(w.High, 0), pick(w.Steps, 1)}, pick(w.Sizes, 1), pick(w.Strides, 1), pick(w.Dilations, 1)}
}

// Places counts where the window fits along an axis, which has that size after padding.
func (w Window) Places(axis, size int) int {
	return max(size-(w.Sizes[axis]-1)*w.Dilations[axis]-1+w.Strides[axis], 0) / w.Strides[axis]
}

// Replace is the combination that takes its second operand.
const Replace = "REPLACE"

// Combinations gives, for each op that may combine elements, the builtin op that does the same.
var Combinations = map[string]string{
	"STABLEHLO_ADD": "ADD", "STABLEHLO_MULTIPLY": "MUL", "STABLEHLO_MAXIMUM": "MAXIMUM", "STABLEHLO_MINIMUM": "MINIMUM",
	"STABLEHLO_AND": "LOGICAL_AND",
	"ADD":           "ADD", "MUL": "MUL", "MAXIMUM": "MAXIMUM", "MINIMUM": "MINIMUM", "LOGICAL_AND": "LOGICAL_AND", "LOGICAL_OR": "LOGICAL_OR",
}

// Combination names what the function of a scatter or a window does with two elements. Like LiteRT, it looks only at
// the kind of the one op there, and takes a function without ops for a replacement.
func Combination(op *ir.Op) (string, error) {
	switch body := op.Calls[0]; {
	case len(op.Outputs) > 1:
		return "", fmt.Errorf("it has %d results; want one, as LiteRT does", len(op.Outputs))
	case len(body.Ops) == 0 && op.Kind == "STABLEHLO_SCATTER":
		return Replace, nil
	case len(body.Ops) == 1 && Combinations[body.Ops[0].Kind] != "":
		return Combinations[body.Ops[0].Kind], nil
	default:
		return "", fmt.Errorf("its function %q is not one sum, product, maximum, minimum or logical op, which are all that LiteRT runs there", body.Name)
	}
}
