package target

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

var ethosU85 = &Target{
	Name: "ethos-u85", Source: "Vela 5.2, for the Ethos-U85",
	Activations: ethosU.Activations, Embedded: true, device: u85.device(),
	customs: ethosU.customs,
	host:    micro, legalized: strings.Fields("EMBEDDING_LOOKUP " + legalizedForHost),
	respellings: map[string]func(speller){"BROADCAST_TO": speller.broadcast, "MEAN": speller.meanOfImage, "QUANTIZE": speller.quantizeWholeNumbers},
	kernels: kernelTable(map[string]string{
		"int8":       "ELU",
		"int8 uint8": "ARG_MAX GELU HARD_SWISH",
		"int8 int16": "LOG RSQRT",
		"int8 uint8 int16": `AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D EXP FULLY_CONNECTED LOGISTIC MAX_POOL_2D MEAN PRELU
			QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SOFTMAX SQUARED_DIFFERENCE TANH
			TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM`,
		"int8 uint8 int16 int32": `ABS ADD DIV GREATER GREATER_EQUAL LEAKY_RELU LESS LESS_EQUAL MAXIMUM MINIMUM MUL NEG REDUCE_MAX
			REDUCE_MIN SUB SUM`,
		"int8 uint8 int16 int32 bool": "CAST EQUAL NOT_EQUAL SELECT SELECT_V2",
		"int8 uint8 int16 int32 int64 bool": `ASSIGN_VARIABLE CONCATENATION EXPAND_DIMS GATHER MIRROR_PAD PACK PAD PADV2 READ_VARIABLE
			RESHAPE REVERSE_V2 SCATTER_ND SLICE SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TRANSPOSE UNPACK`,
		"bool":     "LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL REDUCE_ANY",
		"resource": "VAR_HANDLE",
	}),
	fatal: slices.Concat(stopsVela, []rule{
		{`ABS ADD CAST DIV EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL MAXIMUM MINIMUM MUL NEG NOT_EQUAL REDUCE_MAX REDUCE_MIN SELECT
			SELECT_V2 SUB SUM`, notTriedIn(ir.Int64), "Vela stops unless it has at most 32 bits", useInt32},
		{"QUANTIZE RELU RELU6 SQUARED_DIFFERENCE", notTriedIn(ir.Int32, ir.Int64), "Vela stops unless it has at most 16 bits", inApp},
		{"MEAN REDUCE_MAX REDUCE_MIN SUM TILE", func(op *ir.Op) bool { return constant(ops.Param)(op) || !velaTries(op) },
			"Vela stops unless sizes and axes are constant", fixShapes},
		{"FULLY_CONNECTED", denseFitsU85, "Vela stops unless it is at most 65,536 deep", redesign},
	}),
	rules: slices.Concat(velaRules, []rule{
		{layers, biasFits(48), "the bias must fit 48 bits", useInt8},
		{layers, weightSumFitsU85, "with 8-bit data, a channel's weights may sum to at most 8,323,072 steps", redesign},
		{"GATHER", gathersRows, "the axis must be the first after the batch dimensions, and the table have one scale", redesign},
		{"SCATTER_ND", scattersRows, "the indices must be constant and distinct, and name whole rows", redesign},
		{resizes, resizeFitsU85, "the factor may be at most 1,024, and for bilinear must be a power of two", redesign},
	}),
}

// quantizeWholeNumbers spares integers, such as a mask's, their way through float, which only the CPU has.
func (s speller) quantizeWholeNumbers() {
	cast := s.Source(s.x, "CAST")
	if cast == nil || cast.Inputs[0].DType != ir.Int32 && cast.Inputs[0].DType != ir.Bool || s.y.DType == ir.Uint8 {
		return
	}
	_, most := s.y.DType.Limits()
	if reach := s.y.Scale() * float32(2*most); reach > math.MaxInt16 || s.y.Scale() < 0x1p-15 {
		return
	}
	whole := cast.Inputs[0]
	if whole.DType == ir.Int32 { // A cast wraps around where a QUANTIZE saturates.
		whole = s.Add(graph.Like(whole, s.y, "raised"), "MAXIMUM", nil, whole, graph.Constant[int32](s.y, "least", nil, math.MinInt16))
		whole = s.Add(graph.Like(whole, s.y, "lowered"), "MINIMUM", nil, whole, graph.Constant[int32](s.y, "most", nil, math.MaxInt16))
	}
	steps := graph.Like(s.y, s.y, "steps")
	steps.DType, steps.Quant = ir.Int16, ir.PerTensor(1, 0)
	s.finish("QUANTIZE", s.Add(steps, "CAST", nil, whole))
}

// velaTries reports whether an op passes the checks after which Vela no longer leaves it to the CPU.
func velaTries(op *ir.Op) bool {
	return !graph.IsFloat(data(op)) && onlyBatchVaries(op) && noComputedScalar(op) && hasScales(op)
}

func notTriedIn(types ...ir.DType) condition {
	return func(op *ir.Op) bool { return !slices.Contains(types, activationType(op)) || !velaTries(op) }
}

func weightSumFitsU85(op *ir.Op) bool { return data(op).DType == ir.Int16 || weightSumFits(op) }

func denseFitsU85(op *ir.Op) bool {
	return graph.Channels(weights(op)) <= 1<<16 || !weights(op).Const() || !velaTries(op) || !weightSumFitsU85(op)
}

func gathersRows(op *ir.Op) bool {
	axis := op.Int("axis")
	if axis < 0 {
		axis += len(data(op).Shape)
	}
	return axis == op.Int("batch_dims") && !perChannel(data(op))
}

func scattersRows(op *ir.Op) bool {
	rows := graph.ConstantInts(op.Inputs[0])
	return constant(ops.Param)(op) && graph.Channels(op.Inputs[0]) == 1 && len(lists.Set(rows...)) == len(rows)
}

func resizeFitsU85(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	_, toH, toW, _ := nhwc(op.Outputs[0])
	bilinear, corners, centres := op.Kind == "RESIZE_BILINEAR", op.Bool("align_corners"), op.Bool("half_pixel_centers")
	most := 2048
	if centres || !bilinear && !corners {
		most = 1024
	}
	scales := func(from, to int) bool {
		if corners && from > 1 {
			from, to = from-1, to-1
		}
		return min(from, to) > 0 && to/from <= most && (!bilinear || h*w == 1 || to%from == 0 && bits.OnesCount(uint(to/from)) == 1)
	}
	return (!corners || !centres) && scales(h, toH) && scales(w, toW)
}
