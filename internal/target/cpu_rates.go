package target

import (
	"strings"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// These stand for the kinds and forms that have no rates of their own.
const anyCopy, anyOp, anyForm = "copy", "op", "any"

const (
	products  = "CONV_2D FULLY_CONNECTED TRANSPOSE_CONV Convolution2DTransposeBias"
	filters   = "CONV_2D CONV_3D CONV_3D_TRANSPOSE TRANSPOSE_CONV"
	pools     = "AVERAGE_POOL_2D MAX_POOL_2D"
	recurrent = `BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN LSTM RNN SVDF UNIDIRECTIONAL_SEQUENCE_LSTM
		UNIDIRECTIONAL_SEQUENCE_RNN`
)

// cpuRates holds nanoseconds in LiteRT 2.4, on a 2 GHz Xeon held to AVX2. They were fitted to the times of single ops.
// The columns are a call, a multiply-add, a weight, an element and a row.
var cpuRates = rateTable(map[bool][]rateRow{
	true: { // XNNPACK
		{products, "float", amounts{200, 0.04, 0.1, 0.04, 0.07}},
		{products, "int8", amounts{200, 0.038, 0.027, 0.4, 0.3}},
		{products + " BATCH_MATMUL", "dynamic", amounts{300, 0.033, 0.02, 1.3, 0.3}},
		{"FULLY_CONNECTED", "blocks", amounts{500, 0.065, 0.043, 0.4, 0.5}},
		{"BATCH_MATMUL", "float", amounts{350, 0.03, 0.2, 0.3, 0.4}},
		{"BATCH_MATMUL", "int8", amounts{700, 0.03, 0.2, 0.9, 0}},
		{"DEPTHWISE_CONV_2D", "float", amounts{200, 0.085, 0.02, 0.08, 0.2}},
		{"DEPTHWISE_CONV_2D", "int8", amounts{400, 0.2, 0, 0.22, 0}},
		{pools + " MEAN REDUCE_MAX REDUCE_MIN SUM", "float", amounts{300, 0, 0, 0.15, 3}},
		{pools + " MEAN REDUCE_MAX REDUCE_MIN SUM", "int8", amounts{500, 0, 0, 0.07, 3}},
		{"COS ELU EXP GELU LOG LOGISTIC SIN SOFTMAX TANH", "float", amounts{300, 0, 0, 0.8, 0}},
		{"RESIZE_BILINEAR", anyForm, amounts{400, 0, 0, 0.9, 0}},
		{"DEQUANTIZE QUANTIZE TRANSPOSE", anyForm, amounts{150, 0, 0, 0.15, 0}},
		{"RESHAPE", anyForm, amounts{30, 0, 0, 0, 0}},
		{anyCopy, "float", amounts{100, 0, 0, 0.27, 15}},
		{anyCopy, "int8", amounts{100, 0, 0, 0.06, 15}},
		{anyOp, "float", amounts{150, 0, 0, 0.26, 5.5}},
		{anyOp, "int8", amounts{200, 0, 0, 0.31, 8}},
	},
	false: { // The builtin kernels
		{filters + " BATCH_MATMUL", "float", amounts{700, 0.12, 0.26, 0.7, 0}},
		{"FULLY_CONNECTED", "float", amounts{500, 0.12, 0.06, 0, 1.6}},
		{filters + " FULLY_CONNECTED", "int8", amounts{900, 0.074, 0.4, 0.6, 0}},
		{filters + " BATCH_MATMUL FULLY_CONNECTED", "dynamic blocks", amounts{900, 0.074, 0.4, 2, 0}},
		{"CONV_2D", "int16", amounts{4000, 0.1, 0.11, 2.9, 1.5}},
		{"FULLY_CONNECTED", "int16", amounts{2000, 0.056, 0.2, 6, 0}},
		{"CONV_2D TRANSPOSE_CONV", "int16+int64", amounts{700, 0.66, 0, 7.4, 3.3}},
		{"FULLY_CONNECTED", "int16+int64", amounts{200, 0.84, 0.05, 1.4, 16}},
		{"BATCH_MATMUL TRANSPOSE_CONV", "int16", amounts{200, 1.4, 0, 1.3, 3.4}},
		{"BATCH_MATMUL", "int8", amounts{200, 0.26, 2.3, 6.4, 0}},
		{"DEPTHWISE_CONV_2D", "float", amounts{100, 0.3, 0, 0.1, 4}},
		{"DEPTHWISE_CONV_2D", "dynamic", amounts{100, 0.3, 0, 1.5, 3.3}},
		{"DEPTHWISE_CONV_2D", "int8", amounts{1700, 0.57, 0, 0.8, 0}},
		{"DEPTHWISE_CONV_2D", "int16 int16+int64", amounts{700, 2.8, 0, 1.8, 5}},
		{recurrent, anyForm, amounts{1000, 0.6, 0, 0, 0}},
		{recurrent, "int8", amounts{1000, 3.3, 0, 0, 0}},
		{pools, "int8", amounts{1000, 0, 0, 0.24, 0}},
		{pools, "int16", amounts{1000, 0, 0, 2.5, 2.6}},
		{"MIRROR_PAD PRELU SQUARED_DIFFERENCE", "int8", amounts{300, 0, 0, 20, 0}},
		{"MIRROR_PAD", anyForm, amounts{300, 0, 0, 20, 0}},
		{"MEAN MUL QUANTIZE SOFTMAX SUB", "int16", amounts{500, 0, 0, 9, 8}},
		{"ELU EXP GELU LOG MAXIMUM MINIMUM", "int8", amounts{200, 0, 0, 0.67, 0}},
		{"MUL SOFTMAX", "int8", amounts{500, 0, 0, 3, 0}},
		{"REDUCE_MAX REDUCE_MIN", anyForm, amounts{300, 0, 0, 0.06, 9}},
		{"GATHER", "int8", amounts{150, 0, 0, 0.12, 2.5}},
		{"DEQUANTIZE QUANTIZE", anyForm, amounts{250, 0, 0, 0.37, 0}},
		{anyCopy, "float", amounts{150, 0, 0, 0.27, 9}},
		{anyCopy, "int8 int16", amounts{150, 0, 0, 0.12, 11}},
		{anyOp, "float", amounts{300, 0.13, 0, 1.2, 10}},
		{anyOp, "int8", amounts{500, 0.13, 0, 7, 0}},
		{anyOp, "int16", amounts{500, 1, 0, 4, 30}},
	},
})

type rateRow struct {
	kinds, forms string
	rates        amounts
}

type cpuKernel struct {
	xnnpack    bool
	kind, form string
}

func rateTable(units map[bool][]rateRow) map[cpuKernel]amounts {
	table := map[cpuKernel]amounts{}
	for xnnpack, rows := range units {
		for _, row := range rows {
			for kind := range strings.FieldsSeq(row.kinds) {
				for form := range strings.FieldsSeq(row.forms) {
					table[cpuKernel{xnnpack, kind, form}] = row.rates
				}
			}
		}
	}
	return table
}

// ratesOf finds the row that suits an op most closely.
func ratesOf(op *ir.Op, xnnpack bool) amounts {
	form, family := formOf(op), anyOp
	if ops.Named(op.Kind).Has(ops.Moves) {
		family = anyCopy
	}
	for _, k := range []cpuKernel{{xnnpack, kind(op), form}, {xnnpack, kind(op), anyForm}, {xnnpack, family, form}} {
		if rates, found := cpuRates[k]; found {
			return rates
		}
	}
	return cpuRates[cpuKernel{xnnpack, family, "float"}]
}

// formOf names the types that decide which kernel an op runs in.
func formOf(op *ir.Op) string {
	switch x, w, b := activationType(op), factor(op), bias(op); {
	case x == ir.Int16 && b != nil && b.DType == ir.Int64:
		return "int16+int64"
	case x == ir.Int16:
		return "int16"
	case x.Bits() == 8:
		return "int8"
	case w != nil && w.Quant != nil && w.Quant.BlockSize > 0:
		return "blocks"
	case w != nil && w.Quant != nil:
		return "dynamic"
	}
	return "float"
}
