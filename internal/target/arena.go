package target

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// The records that TFLite Micro keeps in its arena, in bytes on a 32-bit device.
const (
	arenaRecord    = 160 // with what is lost to alignment
	functionRecord = 8
	tensorRecord   = 12
	nodeRecord     = 32
	fullRecord     = 32 // the description of a port, or of an operand while its op is prepared
	quantRecord    = 16
	variableRecord = 48
	scratchRecord  = 4
	// These last only until the plan is made.
	requestRecord  = 12
	spareRequests  = 12
	lifetimeRecord = 24
	plannerRecord  = 40
)

// opRecords has the options of an op and its kernel's own record, in the larger of the kernel sets.
var opRecords = byKind(map[string]int{
	`ASSIGN_VARIABLE BATCH_TO_SPACE_ND BROADCAST_ARGS BROADCAST_TO CEIL COS DYNAMIC_UPDATE_SLICE EXP EXPAND_DIMS FILL
		FLOOR FLOOR_DIV FLOOR_MOD LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR MAXIMUM MINIMUM NEG READ_VARIABLE REVERSE_V2 ROUND
		SIN SLICE SQRT SQUARE TRANSPOSE ZEROS_LIKE`: 0,
	"ARG_MAX ARG_MIN RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SHAPE SPLIT SPLIT_V": 4,
	"CAST PACK UNPACK": 8,
	"LOGISTIC RELU6 SELECT_V2 SPACE_TO_BATCH_ND TANH": 16,
	"CALL_ONCE L2_NORMALIZATION":                      20,
	"IF VAR_HANDLE WHILE":                             24,
	`ABS DEQUANTIZE EQUAL GATHER_ND GREATER GREATER_EQUAL HARD_SWISH LESS LESS_EQUAL LOG_SOFTMAX NOT_EQUAL PRELU
		QUANTIZE RELU RSQRT`: 32,
	"DEPTH_TO_SPACE DIV LEAKY_RELU MIRROR_PAD RESHAPE SPACE_TO_DEPTH SQUEEZE": 36,
	"CONCATENATION GATHER":                                 40,
	"ADD_N EMBEDDING_LOOKUP":                               48,
	"CUMSUM MEAN MUL REDUCE_ALL REDUCE_MAX REDUCE_MIN SUM": 52,
	"SVDF":                        60,
	"PAD PADV2":                   64,
	"SOFTMAX":                     68,
	"ADD L2_POOL_2D SUB":          72,
	"AVERAGE_POOL_2D MAX_POOL_2D": 88,
	"CONV_2D DEPTHWISE_CONV_2D":   92,
	"FULLY_CONNECTED":             96,
	"TRANSPOSE_CONV":              100,
	"SQUARED_DIFFERENCE TFLite_Detection_PostProcess": 112,
	"BATCH_MATMUL":                 116,
	"STRIDED_SLICE":                120,
	"ELU":                          256,
	"UNIDIRECTIONAL_SEQUENCE_LSTM": 936,
})

const otherOpRecord = 256

// Arena estimates the bytes of working memory that TFLite Micro needs for a model, with its portable kernels or
// CMSIS-NN, on any Cortex-M or on a 64-bit host.
func Arena(m *ir.Module) int {
	const hostExtra = 1024 // The Python package also records what it allocates.
	size, _ := largestArena(m, 2, portable, cmsisDSP, cmsisHelium)
	return size + hostExtra
}

// cortexArena is the arena on a Cortex-M4 with CMSIS-NN.
func cortexArena(_ *Target, m *ir.Module) (int, *ir.Op) {
	return largestArena(m, 1, cmsisDSP)
}

// largestArena plans for each set of kernels, since a smaller buffer can make a worse plan. Records take width times their size.
func largestArena(m *ir.Module, width int, sets ...kernelSet) (size int, peak *ir.Op) {
	steps, all, tensors := timelineOf(m), graph.Ops(m), m.Values()
	fixed := width * (arenaRecord + functionRecord*len(m.Funcs) + tensorRecord*len(tensors) + lists.Sum(all, opRecord))
	var values []block
	for _, v := range tensors {
		if v.State {
			fixed += aligned(v.Bytes())
		} else if !v.Const() && v.Bytes() > 0 {
			values = append(values, lifeOf(steps.values, v).sized(v.Bytes()))
		}
	}
	if slices.ContainsFunc(all, func(op *ir.Op) bool { return op.Kind == "VAR_HANDLE" }) {
		for _, v := range graph.Variables(m) {
			fixed += width*variableRecord + aligned(slices.Max(lists.Map(v.Contents, (*ir.Value).Bytes)))
		}
	}
	ports := width * (portRecords(m.Funcs[0].Inputs) + portRecords(m.Funcs[0].Outputs))
	for _, set := range sets {
		// The room of the tensors first serves to prepare each op, and then to make the plan. Any of the three may need most.
		blocks, kept, preparing := slices.Clone(values), 0, 0
		for _, op := range all {
			for _, size := range set.scratch(op) {
				blocks = append(blocks, lifeOf(steps.ops, op).sized(size))
			}
			kept += set.kept(op)
			preparing = max(preparing, kept+width*borrowedRecords(op))
		}
		buffers := len(blocks) - len(values)
		kept += width * scratchRecord * buffers
		requests := width * requestRecord * (buffers + spareRequests)
		planning := kept + width*(arenaAlignment+lifetimeRecord*(len(tensors)+buffers)+plannerRecord*len(blocks))
		if need := aligned(fixed + max(requests+preparing, requests+planning, kept+place(blocks)+ports)); need > size {
			size, peak = need, steps.busiest(blocks)
		}
	}
	return size, peak
}

func opRecord(op *ir.Op) int {
	size, known := opRecords[kind(op)]
	if !known {
		size = otherOpRecord
	}
	return nodeRecord + size
}

func portRecords(ports []*ir.Value) int {
	return aligned(4*len(ports)) + aligned(lists.Sum(ports, description))
}

var lookUpTwice = lists.Set(strings.Fields(`AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D MEAN REDUCE_ALL REDUCE_MAX
	REDUCE_MIN SUM TANH TRANSPOSE_CONV`)...)

// borrowedRecords is what a kernel takes for its operands while it prepares.
func borrowedRecords(op *ir.Op) int {
	size := lists.Sum(slices.Concat(op.Inputs, op.Outputs), description)
	if lookUpTwice[op.Kind] {
		return 2*size - description(bias(op))
	}
	return size
}

func description(v *ir.Value) int {
	switch {
	case v == nil:
		return 0
	case v.Quant == nil:
		return fullRecord
	}
	return fullRecord + quantRecord + 4*len(v.Quant.Scales)
}

// kept is the tables and copies that a kernel holds for the life of the model.
func (k kernelSet) kept(op *ir.Op) (size int) {
	if len(op.Outputs) == 0 {
		return 0
	}
	_, _, _, channels := nhwc(op.Outputs[0])
	words, x := aligned(4*channels), cmp.Or(data(op), op.Outputs[0])
	switch op.Kind {
	case "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV": // A multiplier and a shift. The portable kernels have them for floats too.
		if x.Quant != nil || k == portable || op.Kind == "TRANSPOSE_CONV" {
			return 2 * words
		}
	case "FULLY_CONNECTED":
		if k == cmsisHelium && x.DType == ir.Int8 { // The sum of each row.
			size = words
		}
		if perChannel(weights(op)) {
			size += 2 * words
		}
	case "SVDF":
		if _, _, filters, _ := nhwc(op.Inputs[1]); k == cmsisHelium {
			return aligned(4 * filters)
		}
	case ops.SequenceLSTM: // The sums of the rows of eight matrices.
		if k != portable && x.Quant != nil {
			return 8 * aligned(channels*x.DType.Bits()/2)
		}
	case "BATCH_MATMUL":
		return transposedBytes(op.Inputs[0], op.Bool("adj_x")) + transposedBytes(op.Inputs[1], !op.Bool("adj_y"))
	case "SOFTMAX": // Two curves of 513 points.
		if x.DType == ir.Int16 {
			return 2 * aligned(2*513)
		}
	}
	return size
}

func transposedBytes(v *ir.Value, transposed bool) int {
	if !transposed {
		return 0
	}
	return 3*arenaAlignment + aligned(v.Bytes()) // It is a tensor with a record and a shape.
}
