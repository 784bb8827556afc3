package target

// rate is the instructions for a call, a step, an element of the output, and a row. A step is a multiply-add, or an
// element that a pool or a reduction reads. countsOf says what a row is.
type rate [4]float64

// cortexRates has the rates of each kernel for int8, int16, float32, and int8 with 4-bit weights. One that is left out is
// that for int8, or else for float32. They are fitted to models of one op, counted on QEMU's Cortex-M4 with the TFLite Micro
// and CMSIS-NN that docs/targets.md names, built by GCC 12 with -O2.
var cortexRates = map[string][4]rate{
	"ABS":                          {{240, 0, 21, 0}, 2: {240, 0, 5, 0}},
	"ADD":                          {{750, 0, 85, 0}, 2: {480, 0, 14, 0}},
	"ADD broadcast":                {{970, 0, 100, 50}, {600, 0, 100, 38}, {600, 0, 14, 50}},
	"ARG_MAX":                      {{390, 10, 0, 0}, 2: {370, 11, 19, 0}},
	"AVERAGE_POOL_2D":              {{460, 5.7, 18, 18}, {460, 5.6, 25, 17}, {620, 7.6, 40, 0}},
	"BATCH_MATMUL":                 {{720, 1.9, 53, 11}, {860, 1.8, 49, 8.2}, {1000, 4.9, 15, 8}},
	"CAST":                         {{320, 0, 6, 0}},
	"CONCATENATION":                {{650, 0, 0.53, 34}, {660, 0, 1.1, 33}, {630, 0, 2.1, 32}},
	"CONV_2D":                      {{1100, 1.8, 43, 55}, {600, 1.8, 56, 49}, {390, 4.4, 92, 27}, {1100, 3.5, 51, 56}},
	"CONV_2D 1x1":                  {{2000, 1.5, 41, 0}, {760, 1.6, 58, 4.4}, 3: {1300, 3.2, 42, 0}},
	"CONV_2D dense":                {{560, 4.8, 76, 0}, {680, 4.8, 67, 0}, 3: {580, 4.9, 70, 0}},
	"DEPTHWISE_CONV_2D":            {{970, 7.3, 42, 34}, {600, 15, 140, 0}, {600, 23, 80, 0}, {1100, 9.7, 48, 44}},
	"DEPTHWISE_CONV_2D 3x3":        {{1300, 0, 70, 6.3}},
	"DEPTHWISE_CONV_2D fourfold":   {{1000, 2.4, 66, 8.5}},
	"DEPTHWISE_CONV_2D general":    {{600, 12, 140, 0}, 3: {1300, 6.9, 87, 30}},
	"DEPTH_TO_SPACE":               {{440, 0, 4, 11}, 2: {440, 0, 4, 26}},
	"DEQUANTIZE":                   {{330, 0, 110, 0}},
	"DIV":                          {{600, 0, 190, 0}, 2: {1600, 0, 13, 22}},
	"ELU":                          {{320, 0, 8, 0}},
	"EXP":                          {2: {190, 0, 58, 0}},
	"FLOOR":                        {2: {250, 0, 24, 0}},
	"FULLY_CONNECTED":              {{450, 1.9, 50, 110}, {380, 2.4, 56, 89}, {510, 5, 25, 0}, {440, 4.9, 52, 130}},
	"FULLY_CONNECTED rows":         {{2300, 1.6, 42, 0}},
	"GATHER":                       {{370, 0, 0.48, 25}, 2: {370, 0, 2.1, 26}},
	"HARD_SWISH":                   {{300, 0, 84, 0}, 2: {300, 0, 14, 0}},
	"L2_NORMALIZATION":             {{700, 0, 49, 0}, 2: {340, 0, 9, 20}},
	"LESS":                         {{600, 0, 46, 93}, 2: {580, 0, 12, 0}},
	"LOGISTIC":                     {{260, 0, 360, 0}, {260, 0, 23, 0}, {330, 0, 80, 0}},
	"LOG_SOFTMAX":                  {{330, 0, 300, 430}, 2: {330, 0, 81, 60}},
	"MAXIMUM":                      {{640, 0, 7.3, 23}, {870, 0, 12, 0}, {960, 0, 13, 0}},
	"MAX_POOL_2D":                  {{830, 6.3, 11, 26}, {490, 7.8, 6.5, 33}, {250, 9, 40, 6.9}},
	"MEAN":                         {{1500, 0, 0, 32}, 2: {490, 26, 0, 29}},
	"MEAN image":                   {2: {650, 0, 31, 1.6}},
	"MIRROR_PAD":                   {{1900, 0, 130, 0}},
	"MUL":                          {{810, 0, 36, 0}, {790, 0, 31, 0}, {690, 0, 15, 0}},
	"MUL broadcast":                {{950, 0, 52, 46}, {990, 0, 53, 0}, {600, 0, 15, 0}},
	"PACK":                         {{360, 0, 4, 0}},
	"PAD":                          {{1900, 0, 0.38, 0}, {600, 0, 42, 20}, {230, 0, 33, 0}},
	"QUANTIZE":                     {{270, 0, 43, 0}, 2: {330, 0, 36, 0}},
	"RELU":                         {{300, 0, 50, 0}, 2: {290, 0, 11, 0}},
	"RESHAPE":                      {{280, 0, 0.53, 0}, {290, 0, 1.1, 0}, {280, 0, 2.1, 0}},
	"RESIZE_BILINEAR":              {{710, 0, 59, 71}, 2: {730, 0, 16, 95}},
	"RESIZE_NEAREST_NEIGHBOR":      {{510, 0, 0.52, 66}, {230, 0, 0.98, 73}, {630, 0, 2.1, 66}},
	"RSQRT":                        {{600, 0, 410, 0}, 2: {230, 0, 8.5, 0}},
	"SELECT_V2":                    {{510, 0, 11, 0}, 2: {490, 0, 13, 0}},
	"SLICE":                        {{630, 0, 4, 8.7}},
	"SOFTMAX":                      {{260, 0, 520, 110}, {280, 0, 50, 52}, {340, 0, 83, 0}},
	"SPLIT":                        {{300, 0, 4, 41}},
	"SQUARED_DIFFERENCE":           {{320, 0, 110, 0}, {590, 0, 110, 46}, {600, 0, 8.2, 12}},
	"STRIDED_SLICE":                {{840, 0, 0.59, 55}, {840, 0, 0.82, 62}, {870, 0, 2.1, 57}},
	"SVDF":                         {{600, 5, 40, 0}, 2: {600, 7.2, 40, 0}},
	"TANH":                         {{350, 0, 370, 0}, {320, 0, 26, 0}, {300, 0, 100, 0}},
	"TRANSPOSE":                    {{600, 0, 6.9, 0}, {460, 0, 4.9, 40}, {390, 0, 5, 39}},
	"TRANSPOSE_CONV":               {{600, 2.9, 63, 0}, {600, 47, 97, 0}, {600, 26, 0, 280}},
	"TRANSPOSE_CONV reversed":      {{600, 7.4, 0, 950}},
	"UNIDIRECTIONAL_SEQUENCE_LSTM": {{1000, 1.9, 630, 0}, 2: {1000, 5, 850, 0}},
}

// cortexAlike gives the row for ops that have none of their own.
var cortexAlike = byKind(map[string]string{
	"SUB":                        "ADD",
	"ARG_MIN":                    "ARG_MAX",
	"NEG SQUARE":                 "CAST",
	"SPACE_TO_DEPTH":             "DEPTH_TO_SPACE",
	"COS LOG SIN":                "EXP",
	"EMBEDDING_LOOKUP GATHER_ND": "GATHER",
	"EQUAL GREATER GREATER_EQUAL LESS_EQUAL NOT_EQUAL": "LESS",
	"MINIMUM":                              "MAXIMUM",
	"REDUCE_ALL REDUCE_MAX REDUCE_MIN SUM": "MEAN",
	"UNPACK":                               "PACK",
	"PADV2":                                "PAD",
	"LEAKY_RELU PRELU RELU6":               "RELU",
	"ASSIGN_VARIABLE EXPAND_DIMS READ_VARIABLE SQUEEZE": "RESHAPE",
	"SQRT":    "RSQRT",
	"SPLIT_V": "SPLIT",
})

var otherRate = rate{300, 0, 20, 0}
