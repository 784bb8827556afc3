// Package arith has the kernels of the ops that compute element by element or along axes: arithmetic,
// activations, reductions and pools.
//
// A quantized kernel gives the same bits as LiteRT's reference kernel. Where that would stop the process, or give
// noise for the scales that it is given, ours returns an error. Where it would convert a float beyond the range of
// an int32, which processors do differently, ours saturates.
package arith

import (
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// Kernels holds this family's kernels.
var Kernels = kernels.Table{
	"ADD":                ring(vec.Add),
	"SUB":                ring(vec.Sub),
	"MUL":                ring(vec.Mul),
	"DIV":                div,
	"POW":                pow,
	"MAXIMUM":            extreme(vec.Maximum),
	"MINIMUM":            extreme(vec.Minimum),
	"SQUARED_DIFFERENCE": squaredDifference,
	"FLOOR_DIV":          floorDiv,
	"FLOOR_MOD":          floorMod,
	"ATAN2":              atan2,
	"ADD_N":              addN,
	"PRELU":              prelu,

	"EQUAL":         comparison(equal),
	"NOT_EQUAL":     comparison(less | greater | unordered),
	"LESS":          comparison(less),
	"LESS_EQUAL":    comparison(less | equal),
	"GREATER":       comparison(greater),
	"GREATER_EQUAL": comparison(greater | equal),
	"LOGICAL_AND":   logical(func(a, b bool) bool { return a && b }),
	"LOGICAL_OR":    logical(func(a, b bool) bool { return a || b }),
	"LOGICAL_NOT":   forms{ir.Bool: unary(func(x uint8) bool { return x == 0 })}.uniform(1),
	"BITWISE_XOR":   bitwiseXor,
	"RIGHT_SHIFT":   rightShift,

	"RELU":         rectifier(0, float32(math.Inf(1))),
	"RELU6":        rectifier(0, 6),
	"RELU_0_TO_1":  rectifier(0, 1),
	"RELU_N1_TO_1": rectifier(-1, 1),
	"LEAKY_RELU":   leakyRelu,
	"ELU":          activation(unary(elu), tabulated(elu), ir.Int8),
	"GELU":         gelu,
	"HARD_SWISH":   activation(mapping(vec.HardSwish.Apply), hardSwish8, ir.Int8, ir.Uint8),
	"LOGISTIC":     squashing(vec.Logistic, logistic8, squashed(logistic16, -12)),
	"TANH":         squashing(vec.Tanh, tabulated(exact(vec.Tanh)), squashed(tanh16, -11)),
	"EXP":          activation(mapping(vec.Exp.Apply), tabulated(exact(vec.Exp)), ir.Int8, ir.Int16),
	"LOG":          activation(mapping(vec.Log.Apply), quantizedLog, ir.Int8, ir.Int16),
	"SQRT":         sqrt,
	"RSQRT":        rsqrt,
	"ABS":          abs,
	"NEG":          neg,
	"SIGN":         sign,
	"SQUARE":       floatOnly(mapping(vec.Square.Apply)),
	"SIN":          floatOnly(unary(narrowed(math.Sin))),
	"COS":          floatOnly(unary(narrowed(math.Cos))),
	"FLOOR":        floatOnly(unary(narrowed(math.Floor))),
	"CEIL":         floatOnly(unary(narrowed(math.Ceil))),
	"ROUND":        floatOnly(unary(narrowed(math.RoundToEven))),

	"SOFTMAX":                      softmax,
	"LOG_SOFTMAX":                  logSoftmax,
	"L2_NORMALIZATION":             l2Normalization,
	"LOCAL_RESPONSE_NORMALIZATION": floatOnly(localResponseNormalization),

	"MEAN":        mean,
	"SUM":         sum,
	"REDUCE_PROD": reduceProd,
	"REDUCE_MAX":  sameScale(reduceMax),
	"REDUCE_MIN":  sameScale(reduceMin),
	"REDUCE_ANY":  forms{ir.Bool: reduceMax}.prepare,
	"REDUCE_ALL":  forms{ir.Bool: reduceMin}.prepare,
	"ARG_MAX":     argExtreme(greater),
	"ARG_MIN":     argExtreme(less),
	"CUMSUM":      cumsum,

	"AVERAGE_POOL_2D": averagePool,
	"MAX_POOL_2D":     maxPool,
	"L2_POOL_2D":      l2Pool,
	"RESIZE_BILINEAR": resizeBilinear,

	"QUANTIZE":   quantize,
	"DEQUANTIZE": dequantize,
	"FAKE_QUANT": floatOnly(fakeQuant),
	"CAST":       cast,
}
