package target

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

var noComputedScalar = every(func(v *ir.Value) bool { return v.Const() || len(v.Shape) > 0 || v.DType == ir.Resource })

var needNoScales = strings.Fields(`ARG_MAX ASSIGN_VARIABLE EXPAND_DIMS GATHER MIRROR_PAD PAD PADV2 QUANTIZE READ_VARIABLE SCATTER_ND
	SELECT SELECT_V2 TRANSPOSE VAR_HANDLE`)

func hasScales(op *ir.Op) bool {
	scaled := func(v *ir.Value) bool {
		return v == nil || v.Quant != nil || v.DType == ir.Int32 || v.DType == ir.Int64 || v.DType == ir.Bool
	}
	return slices.Contains(needNoScales, op.Kind) || scaled(data(op)) && (len(op.Outputs) == 0 || scaled(op.Outputs[0]))
}

func biasFits(bits int) condition {
	return func(op *ir.Op) bool {
		return !slices.ContainsFunc(graph.ConstantInts(graph.Operand(op, ops.Bias)), func(b int) bool { return max(b, -b) >= 1<<bits-1 })
	}
}

func weightSumFits(op *ir.Op) bool {
	const limit = 127 << 16
	w := weights(op)
	if !w.Const() || w.Sparsity != nil || len(w.Shape) == 0 || len(w.Data) == 0 || op.Kind == "DEPTHWISE_CONV_2D" || len(w.Data)/w.Shape[0] <= limit/255 {
		return true
	}
	for channel := range slices.Chunk(w.Data, len(w.Data)/w.Shape[0]) {
		sum := 0
		for _, stored := range (ir.Tensor{Type: w.Type, Data: channel}).Ints() {
			sum += max(stored-int(w.ZeroPoint()), int(w.ZeroPoint())-stored)
		}
		if sum > limit {
			return false
		}
	}
	return true
}

func longStrideFits(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	_, toH, toW, _ := nhwc(op.Outputs[0])
	filterH, filterW := op.Int("filter_height"), op.Int("filter_width")
	if filter := weights(op); filter != nil {
		_, filterH, filterW, _ = nhwc(filter)
	}
	unpadded := op.Text("padding") == "VALID" || (toH-1)*op.Int("stride_h")+filterH <= h && (toW-1)*op.Int("stride_w")+filterW <= w
	return stride(op) <= 3 || unpadded && max(op.Int("dilation_w_factor"), op.Int("dilation_h_factor")) <= 1
}

func transposeStrideFits(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	_, filterH, filterW, _ := nhwc(weights(op))
	switch [2]int{op.Int("stride_w"), op.Int("stride_h")} {
	case [2]int{1, 1}, [2]int{2, 2}:
		return true
	case [2]int{2, 1}:
		return h == 1 && filterH == 1
	case [2]int{1, 2}:
		return w == 1 && filterW == 1
	}
	return false
}

func windowFits(op *ir.Op) bool {
	h, w := op.Int("filter_height"), op.Int("filter_width")
	if op.Kind == "AVERAGE_POOL_2D" && op.Text("padding") == "SAME" {
		return max(h, w) <= 8
	}
	return h <= 256 && h*w <= 1<<16
}

func resizeFits(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	_, toH, toW, _ := nhwc(op.Outputs[0])
	if h == 1 && w == 1 || h == toH && w == toW {
		return true
	}
	factors := []int{2, 4, 8}
	if op.Kind == "RESIZE_BILINEAR" && op.Bool("half_pixel_centers") {
		factors = factors[:1]
	}
	return slices.ContainsFunc(factors, func(factor int) bool {
		scales := func(from, to int) bool {
			if op.Bool("align_corners") {
				return to-1 == factor*(from-1)
			}
			return to == factor*from || from == 1 && to == 1
		}
		return scales(h, toH) && scales(w, toW)
	})
}

func meanFits(op *ir.Op) bool {
	x, reduced := op.Inputs[0], 1
	n, h, w, c := nhwc(x)
	for _, axis := range axes(op) {
		if x.Shape[axis] > 4096 || axis == len(x.Shape)-1 && min(h, w, c) != 1 {
			return false
		}
		reduced *= x.Shape[axis]
	}
	return n == 1 && reduced <= map[ir.DType]int{ir.Int8: 1 << 24, ir.Uint8: 1 << 23, ir.Int16: 1 << 16}[x.DType]
}

func argMaxFits(op *ir.Op) bool {
	_, _, _, depth := nhwc(op.Inputs[0])
	return depth <= 127 && slices.Equal(axes(op), []int{len(op.Inputs[0].Shape) - 1})
}

func sliceStridesFit(op *ir.Op) bool {
	strides := graph.ConstantInts(op.Inputs[3])
	for i, stride := range strides {
		if fromEnd := len(strides) - i; stride < 1 || stride > 1 && fromEnd != 2 && fromEnd != 3 {
			return false
		}
	}
	return true
}

func productFits(op *ir.Op) bool {
	return op.Inputs[1].Const() || max(graph.Channels(op.Inputs[0]), graph.Channels(op.Outputs[0])) <= 1<<16
}

func keepsParameters(op *ir.Op) bool {
	return op.Inputs[0].Quant.Equal(op.Outputs[0].Quant) && op.Inputs[1].Quant.Equal(op.Outputs[0].Quant)
}

func permutationFits(op *ir.Op) bool {
	shape, order := op.Inputs[0].Shape, graph.ConstantInts(op.Inputs[1])
	moved := 0
	for to, from := range order {
		moved += max(to-from, from-to)
	}
	batch := shape[:max(len(shape)-3, 0)].Elements()
	switch {
	case moved == 0:
		return true
	case data(op).DType == ir.Int32:
		return len(order) <= 4 && moved == 2 && (batch == 1 || len(order) == 4 && order[3] != 3)
	case batch == 1:
		return len(shape) == 0 || slices.Max(shape) <= 1<<16
	}
	return ir.Shape(slices.Sorted(slices.Values(shape))[2:]).Elements() <= 1<<16
}

func growsByItsStride(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	_, toH, toW, _ := nhwc(op.Outputs[0])
	_, filterH, filterW, _ := nhwc(weights(op))
	full := func(size, stride, filter int) int {
		if op.Text("padding") == "SAME" {
			return size * stride
		}
		return size*stride + max(filter-stride, 0)
	}
	return toH == full(h, op.Int("stride_h"), filterH) && toW == full(w, op.Int("stride_w"), filterW)
}
