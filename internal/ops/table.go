package ops

import "math"

// Composite is the op that names what its decomposition computes, so that a delegate may put a kernel in its place.
const Composite = "STABLEHLO_COMPOSITE"

// Sets of traits that many rows have.
const (
	both      = Int8 | Int16
	copies    = SameScale | Moves | Selects
	averages  = Homogeneous | Averages
	rectifies = Activates | Homogeneous | NotNegative
	weighted  = both | Hybrid | PerChannel
	stateful  = Hybrid | Effects
)

var (
	never    = math.Inf(1)
	positive = Domain{0, true, true}
	divisor  = Domain{1, true, false}
)

// Version rules that many rows have.
const (
	v2   = "int8:2"
	v2v3 = "int8:2 int16:3"
	v2v4 = "int8:2 int16:4"
	vRNN = "hybrid:2 hybrid+asymmetric_quantize_inputs:3"
)

// A row gives an op's name, code, signature, options, traits and version rules. The limits of its integer kernels
// follow as calls, which take their figures for int8 and then for int16: see limits.go.
//
// In a signature an operand is Data unless it is marked w: (Weights), b: (Bias), p: (Param) or s: (State).
// "?" makes it optional and "..." repeats it. There is one output unless "->" gives their number.
//
// A version rule "a+!b:3" asks for version 3 where the fact a holds and b does not, and the highest rule wins.
// No kernel reads its version: it only makes an old runtime refuse what it cannot run. So every change of arithmetic
// has a rule, or an old kernel would compute something else in silence. A version that only adds a type or a rank,
// which old kernels refuse by themselves, is left out if a kernel set of TensorFlow 2.19 would refuse it.
// Upstream has no version for blocks, which TensorFlow 2.19 misreads: they get the first that it refuses.
var rows = []*Op{
	// Convolutions and matrix products.
	row("CONV_2D", 3, "x w:filter b:bias?", convOptions, weighted,
		"hybrid:2 int8:3 int16:4 hybrid+per_channel:5 grouped:6 filter=int4:7 int16+quantized_bias_type:8"),
	row("DEPTHWISE_CONV_2D", 4, "x w:filter b:bias?", depthwiseOptions, weighted,
		"dilation_w_factor:2 dilation_h_factor:2 int8:3 hybrid:4 int16:5 hybrid+per_channel:6").weightAxis(3),
	row("FULLY_CONNECTED", 9, "x w:weights b:bias?", denseOptions, weighted,
		"weights_format:2 hybrid:3 int8:4 keep_num_dims:5 inputs=2:6 int16:7 sparse:8 hybrid+asymmetric_quantize_inputs:9 "+
			"weights=int4:10 int16+quantized_bias_type:11 hybrid+per_channel:12 int16+weights=int4:13 weights=int2:14 blocks:14"),
	row("TRANSPOSE_CONV", 67, "p:shape w:filter x b:bias?", transposeConvOptions, weighted,
		"filter=int8:2 bias:3 fused_activation_function:4 int16+quantized_bias_type:5"),
	row("CONV_3D", 132, "x w:filter b:bias?", conv3DOptions, 0, ""),
	row("CONV_3D_TRANSPOSE", 141, "p:shape w:filter x b:bias?", conv3DOptions, 0, ""),
	row("BATCH_MATMUL", 126, "a b", options(101, flag("adj_x"), flag("adj_y"), asymmetric), both|Hybrid,
		v2v3+" float32+b=int8+asymmetric_quantize_inputs:4").ratio(product, 128, 128).ranks(5, 5),

	// Pools, reductions and normalizations.
	row("AVERAGE_POOL_2D", 1, "x", poolOptions, both|SameScale|averages, v2v3),
	row("MAX_POOL_2D", 17, "x", poolOptions, both|SameScale|Selects|averages, v2v3),
	row("L2_POOL_2D", 12, "x", poolOptions, 0, ""),
	row("MEAN", 40, "x p:axes", reduceOptions, both|averages, v2v3).ratio(larger, 128, 128),
	row("SUM", 74, "x p:axes", reduceOptions, Int8|Homogeneous, v2).ratio(larger, 128, 128), // The int16 kernel cannot rescale.
	row("REDUCE_PROD", 81, "x p:axes", reduceOptions, both, "int8:2 int16:2"),
	row("REDUCE_MAX", 82, "x p:axes", reduceOptions, both|SameScale|Selects|averages, v2v3),
	row("REDUCE_MIN", 89, "x p:axes", reduceOptions, both|SameScale|Selects|averages, v2v3),
	row("REDUCE_ANY", 91, "p:x p:axes", reduceOptions, 0, ""),
	row("REDUCE_ALL", 140, "p:x p:axes", reduceOptions, 0, ""),
	row("REDUCE_WINDOW", 205, "x initial p:window p:strides p:dilations", windowOptions, 0, ""),
	row("ARG_MAX", 56, "x p:axis", options(40, elementType("output_type")), Int8|NeedsExtremes, v2),
	row("ARG_MIN", 79, "x p:axis", options(57, elementType("output_type")), Int8|NeedsExtremes, v2),
	row("TOPK_V2", 48, "x p:k -> 2", nil, both|SameScale, v2v3+" k=int16:3 output=int16:3"),
	row("CUMSUM", 128, "x p:axis", options(102, flag("exclusive"), flag("reverse")), 0, ""),
	row("SEGMENT_SUM", 125, "x p:segments", nil, 0, ""),
	row("UNSORTED_SEGMENT_PROD", 153, "x p:segments p:count", nil, 0, ""),
	row("UNSORTED_SEGMENT_MAX", 154, "x p:segments p:count", nil, 0, ""),
	row("UNSORTED_SEGMENT_SUM", 155, "x p:segments p:count", nil, 0, ""),
	row("UNSORTED_SEGMENT_MIN", 157, "x p:segments p:count", nil, 0, ""),
	row("SOFTMAX", 25, "x", options(9, number("beta")), both|Activates|NotNegative|NeedsExtremes, v2v3).fixed(1.0/256, -128).
		ranks(0, 4).exponentials(512, 65536),
	row("LOG_SOFTMAX", 50, "x", nil, Int8|NeedsExtremes, v2).fixed(1.0/16, 127).exponentials(4096, 0),
	row("L2_NORMALIZATION", 11, "x", options(12, activation), Int8, v2).fixed(1.0/128, 0),
	row("LOCAL_RESPONSE_NORMALIZATION", 13, "x", options(13, integer("radius"), number("bias"), number("alpha"), number("beta")), 0, ""),

	// Activations and other functions of one value.
	row("RELU", 19, "x", nil, both|rectifies, v2v3+" uint8:2").ratio(larger, 0x1p14, 0x1p14).saturates(0, never, 0, never),
	row("RELU6", 21, "x", nil, both|rectifies|Clamps, v2v3).ratio(larger, 0x1p14, 0x1p14).saturates(0, 6, 0, 6),
	row("RELU_N1_TO_1", 20, "x", nil, Int8|Activates|Clamps, "").ratio(larger, 0x1p14, 0x1p14).saturates(-1, 1, -1, 1),
	row("RELU_0_TO_1", 152, "x", nil, Int8|Activates|Clamps, "").ratio(larger, 0x1p14, 0x1p14).saturates(0, 1, 0, 1),
	row("LEAKY_RELU", 98, "x", options(75, number("alpha")), both|Homogeneous|Activates, "int16:2").ratio(larger, 0x1p14, 0x1p14),
	row("PRELU", 54, "x alpha", nil, Int8|Activates, "").ratio(sloped, 0x1p14, 0).ranks(4, 0),
	row("ELU", 111, "x", nil, Int8|Activates, "").saturates(-6.3, never, -12, never),
	row("GELU", 150, "x", options(116, flag("approximate")), Int8|Activates, v2+" uint8:2").saturates(-3.5, never, -5, never),
	row("HARD_SWISH", 117, "x", nil, Int8|Activates, "").ratio(larger, 64, 0).saturates(-3, never, -3, never),
	row("LOGISTIC", 14, "x", nil, both|Activates|NotNegative, v2v3).fixed(1.0/256, -128).saturates(-6.3, 6.3, -12, 12),
	row("TANH", 28, "x", nil, both|Activates, v2v3).fixed(1.0/128, 0).saturates(-3.2, 3.2, -6, 6),
	row("ABS", 101, "x", nil, both|Homogeneous|NotNegative, v2v3+" uint8:2").ratio(larger, 0x1p14, 0x1p14),
	row("EXP", 47, "x", nil, both|NotNegative|NeedsExtremes, "int8:2 int16:2"),
	row("LOG", 73, "x", nil, both|NeedsExtremes, "int8:2 int16:2").excludes(positive),
	row("RSQRT", 76, "x", nil, both|NotNegative|NeedsExtremes, v2v3).ratio(rsqrt, 0x1p24, 0x1p24).excludes(positive),
	row("SQRT", 75, "x", nil, NotNegative, "").excludes(Domain{Negative: true}),
	row("SQUARE", 92, "x", nil, 0, ""),
	row("NEG", 59, "x", nil, 0, ""),
	row("SIGN", 158, "x", nil, 0, ""),
	row("SIN", 66, "x", nil, 0, ""),
	row("COS", 108, "x", nil, 0, ""),
	row("FLOOR", 8, "x", nil, 0, ""),
	row("CEIL", 104, "x", nil, 0, ""),
	row("ROUND", 116, "x", nil, 0, ""),
	row("BUCKETIZE", 147, "x", bucketOptions, 0, ""),
	row("RFFT2D", 131, "x p:lengths", nil, 0, ""),
	row("REAL", 134, "x", nil, Moves, ""),
	row("IMAG", 133, "x", nil, Moves, ""),
	row("COMPLEX_ABS", 135, "x", nil, 0, ""),

	// Arithmetic, comparisons and logic. The optimized ADD and MUL wrap a result of 2^15 steps around before they clamp it.
	row("ADD", 0, "a b", options(11, activation, powerOfTwo), both, v2+" int16+!pot_scale_int16:3 int64:4 int16+!quantized:5").
		fatalRatio(larger, 0x1p19, 0x1p14).ratio(sum, 127, 0),
	row("SUB", 41, "a b", options(28, activation, powerOfTwo), both, v2+" broadcasts+rank>4:3 int64:4 int16+!pot_scale_int16:5").
		fatalRatio(larger, 0x1p19, 0x1p14),
	row("MUL", 18, "a b", options(21, activation), both, v2v4+" enlarges:3 int64:5 complex64:6 int16+!quantized:7 uint32:7").
		ratio(product, 0.5, 0.5).ranks(0, 6),
	row("DIV", 42, "a b", options(29, activation), 0, "broadcasts+rank>4:2").excludes(divisor),
	row("SQUARED_DIFFERENCE", 99, "a b", nil, Int8|NotNegative, v2).fatalRatio(squared, 0x1p12, 0x1p12),
	row("MAXIMUM", 55, "a b", nil, both|SameScale|Selects, v2v4+" broadcasts+rank>4:3").ranks(0, 5),
	row("MINIMUM", 57, "a b", nil, both|SameScale|Selects, v2v4+" broadcasts+rank>4:3").ranks(0, 5),
	row("POW", 78, "a b", nil, 0, "").excludes(positive),
	row("ATAN2", 156, "y x", nil, 0, ""),
	row("FLOOR_DIV", 90, "a b", nil, 0, "float32:2 int8:3 int16:3").excludes(divisor),
	row("FLOOR_MOD", 95, "a b", nil, 0, "int8:2 int16:2").excludes(divisor),
	row("ADD_N", 106, "x...", nil, 0, ""),
	row("EQUAL", 71, "a b", nil, Int8|Compares, v2+" string:3"),
	row("NOT_EQUAL", 72, "a b", nil, Int8|Compares, v2+" string:3"),
	row("LESS", 58, "a b", nil, Int8|Compares, v2v3),
	row("LESS_EQUAL", 63, "a b", nil, Int8|Compares, v2),
	row("GREATER", 61, "a b", nil, Int8|Compares, v2),
	row("GREATER_EQUAL", 62, "a b", nil, Int8|Compares, v2v3),
	row("LOGICAL_AND", 86, "p:a p:b", nil, 0, ""),
	row("LOGICAL_OR", 84, "p:a p:b", nil, 0, ""),
	row("LOGICAL_NOT", 87, "p:x", nil, 0, ""),
	row("BITWISE_XOR", 160, "p:a p:b", nil, 0, ""),
	row("RIGHT_SHIFT", 161, "p:a p:b", nil, 0, ""),
	row("SELECT", 64, "p:condition then else", nil, both|copies, v2),
	row("SELECT_V2", 123, "p:condition then else", nil, both|copies, ""),

	// Conversions.
	row("QUANTIZE", 114, "x", nil, both|Moves, "output=int16:2 output_per_channel:3"),
	row("DEQUANTIZE", 6, "x", nil, both|Moves, v2v3+" float16:3 per_channel:5 int4:6"),
	row("FAKE_QUANT", 80, "x", options(58, number("min"), number("max"), integer("num_bits"), flag("narrow_range")), 0, "narrow_range:2"),
	row("CAST", 53, "x", options(37, elementType("in_data_type"), elementType("out_data_type")), Moves,
		"uint32:2 output=uint32:2 int8:3 output=int8:3 uint16:4 output=uint16:4"),
	row("BITCAST", 159, "x", nil, Moves, ""),
	row("DENSIFY", 124, "x", nil, Moves, ""),

	// Shapes and layout.
	row("RESHAPE", 22, "x p:shape?", options(17, integers("new_shape")), both|copies|Reshapes|averages, ""),
	row("SQUEEZE", 43, "x", options(30, integers("squeeze_dims")), both|copies|Reshapes|averages, ""),
	row("EXPAND_DIMS", 70, "x p:axis", nil, both|copies|Reshapes|averages, ""),
	row("TRANSPOSE", 39, "x p:order", nil, both|copies|averages, "int8:2 bool:3 rank>4:4 int16:5"),
	row("CONCATENATION", 2, "x...", options(10, axis, activation), both|copies|Joins, v2v3),
	row("PACK", 83, "x...", options(59, integer("values_count"), axis), both|copies|Joins, v2v3),
	row("UNPACK", 88, "x -> 1...", options(64, integer("num"), axis), both|copies|Splits, v2v4+" uint8:2 bool:3"),
	row("SPLIT", 49, "p:axis x -> 1...", options(35, integer("num_splits")), both|copies|Splits, v2v4+" int32:3"),
	row("SPLIT_V", 102, "x p:sizes p:axis -> 1...", options(79, integer("num_splits")), both|copies|Splits, v2),
	row("SLICE", 65, "x p:begin p:size", nil, both|copies|Splits|averages, v2v4+" string:3 rank>4:5"),
	row("STRIDED_SLICE", 45, "x p:begin p:end p:strides", sliceOptions, both|copies|Splits|averages,
		"int8:2 bool:3 rank>4:4 ellipsis_mask:6 new_axis_mask:6 offset:8"),
	row("DYNAMIC_UPDATE_SLICE", 151, "x update p:begin", nil, Int8|copies, ""),
	row("PAD", 34, "x p:amounts value?", nil, both|copies, v2v3+" rank>4:4").ranks(0, 5),
	row("PADV2", 60, "x p:amounts value?", nil, both|copies, v2v3+" rank>4:4").ranks(0, 5),
	row("MIRROR_PAD", 100, "x p:amounts", options(77, choice("mode", "REFLECT SYMMETRIC")), both|copies|averages, v2v3),
	row("DILATE", 203, "x p:dilations value", nil, both|copies, ""),
	row("TILE", 69, "x p:multiples", nil, Int8|copies, "string:2"),
	row("BROADCAST_TO", 130, "x p:shape", nil, both|copies, "always:2 int8:3 int16:3"),
	row("REVERSE_V2", 105, "x p:axes", nil, both|copies|averages, "bool:2"),
	row("REVERSE_SEQUENCE", 112, "x p:lengths", options(87, integer("seq_dim"), integer("batch_dim")), Int16|copies, ""),
	row("SPACE_TO_DEPTH", 26, "x", options(19, integer("block_size")), Int8|copies, v2),
	row("DEPTH_TO_SPACE", 5, "x", options(94, integer("block_size")), Int8|copies, ""),
	row("SPACE_TO_BATCH_ND", 38, "x p:block p:amounts", nil, both|copies, v2v4+" rank=3:3"),
	row("BATCH_TO_SPACE_ND", 37, "x p:block p:crops", nil, both|copies, v2v4+" rank=3:3"),
	row("RESIZE_BILINEAR", 23, "x p:size", options(15, Field{}, Field{}, corners, halfPixel), both|SameScale|averages,
		v2v4+" half_pixel_centers:3"),
	row("RESIZE_NEAREST_NEIGHBOR", 97, "x p:size", options(74, corners, halfPixel), both|copies|averages,
		v2v4+" half_pixel_centers:3 align_corners:3"),
	row("SHAPE", 77, "x", options(55, elementType("out_type")), both|Moves, ""),
	row("RANK", 110, "x", nil, both|Moves, ""),
	row("BROADCAST_ARGS", 145, "p:a p:b", nil, Moves, ""),
	row("FILL", 94, "p:shape value", nil, both|copies, "bool:2 string:2 int8:3 int16:3"),
	row("ZEROS_LIKE", 93, "x", nil, Moves, ""),
	row("RANGE", 96, "p:start p:limit p:step", nil, 0, ""),

	// Look-ups and scatters. Those that fill with a stored 0, which need not mean zero, have no integer form.
	row("GATHER", 36, "x p:indices", options(23, axis, integer("batch_dims")), both|copies|Picks, v2v4+" bool:3 batch_dims:5 indices=int16:6"),
	row("GATHER_ND", 107, "x p:indices", nil, both|copies|Picks, "string:2 int16:3 indices=int16:4 bool:5"),
	row("EMBEDDING_LOOKUP", 7, "p:ids table", nil, Int8|Hybrid|copies|Picks, "per_channel:4 int4:4 int2:5 blocks:5"),
	row("EMBEDDING_LOOKUP_SPARSE", 33, "p:ids p:indices p:shape weights table", options(20, choice("combiner", "SUM MEAN SQRTN")), 0, ""),
	row("CONCAT_EMBEDDINGS", 29, "x...",
		options(3, integer("num_channels"), integers("num_columns_per_channel"), integers("embedding_dim_per_channel")), 0, ""),
	row("HASHTABLE_LOOKUP", 10, "p:wanted p:keys values -> 2", nil, Moves, ""),
	row("LSH_PROJECTION", 15, "p:seeds p:x p:weights?", options(4, choice("type", "UNKNOWN SPARSE DENSE")), 0, ""),
	row("SKIP_GRAM", 30, "p:text", options(18, integer("ngram_size"), integer("max_skip_size"), flag("include_all_ngrams")), 0, ""),
	row("ONE_HOT", 85, "p:indices p:depth on off", options(61, axis), Int8|copies, ""),
	row("SPARSE_TO_DENSE", 68, "p:indices p:shape values default", options(50, flag("validate_indices")), Int8|copies,
		"int64:2 int8:3 uint8:3"),
	row("SCATTER_ND", 122, "p:indices updates p:shape", nil, copies, ""),
	row("MATRIX_DIAG", 113, "x", nil, copies, ""),
	row("MATRIX_SET_DIAG", 115, "x diagonal", nil, both|copies, ""),
	row("WHERE", 109, "p:condition", nil, 0, "!condition=bool:2"),
	row("UNIQUE", 103, "x -> 2", options(80, elementType("idx_out_type").or("int32")), SameScale, ""),
	row("NON_MAX_SUPPRESSION_V4", 120, "boxes scores p:limit p:overlap p:threshold -> 2", nil, 0, ""),
	row("NON_MAX_SUPPRESSION_V5", 121, "boxes scores p:limit p:overlap p:threshold p:sigma -> 3", nil, 0, ""),

	// Fused recurrent ops. The BASIC kernel of LSTM has five operands and four outputs.
	row("UNIDIRECTIONAL_SEQUENCE_LSTM", 44, lstm, sequenceLSTMOptions, Int8|stateful, vRNN+" diagonal_recurrent_tensors:4"),
	row("BIDIRECTIONAL_SEQUENCE_LSTM", 52, twoWayLSTM+"-> 1...", twoWayLSTMOptions, stateful, vRNN),
	row("LSTM", 16, "x "+optional(lstm[len("x "):])+" -> 1...", lstmOptions, Int8|stateful,
		"kernel_type:2 hybrid:3 hybrid+asymmetric_quantize_inputs:4"),
	row("RNN", 24, "x "+rnnCell, options(7, activation, asymmetric), stateful, vRNN),
	row("UNIDIRECTIONAL_SEQUENCE_RNN", 35, "x "+rnnCell, options(31, timeMajor, activation, asymmetric), stateful, vRNN),
	row("BIDIRECTIONAL_SEQUENCE_RNN", 46, twoWayRNN+"-> 1...", options(70, timeMajor, activation, merge, asymmetric), stateful, vRNN),
	row("SVDF", 27, "x w:feature_weights w:time_weights b:bias? s:state", options(6, integer("rank"), activation, asymmetric),
		Int8|stateful, "hybrid:2 int8:3 hybrid+asymmetric_quantize_inputs:4"),

	// Calls, variables, tables and chance.
	row("WHILE", 119, "x?... -> 0...", options(93, call("cond_subgraph_index"), call("body_subgraph_index")), both|Moves, ""),
	row("IF", 118, "p:condition x?... -> 0...", options(92, call("then_subgraph_index"), call("else_subgraph_index")), both|Moves, ""),
	row("CALL", 31, "x?... -> 0...", options(16, call("subgraph")), Moves, ""),
	row(Composite, 206, "x?... -> 0...", compositeOptions, both|Moves, ""),
	row("CALL_ONCE", 129, "-> 0", options(103, call("init_subgraph_index")), Moves|Effects, ""),
	row("VAR_HANDLE", 142, "", options(111, text("container"), text("shared_name")), Moves|Effects, ""),
	row("READ_VARIABLE", 143, "p:handle", nil, both|Moves|Effects, ""),
	row("ASSIGN_VARIABLE", 144, "p:handle value -> 0", nil, both|Moves|Effects|NeedsExtremes, ""),
	row("HASHTABLE", 136, "", options(107, integer("table_id"), elementType("key_dtype"), elementType("value_dtype")), Moves|Effects, ""),
	row("HASHTABLE_FIND", 137, "p:table p:keys p:default", nil, Moves|Effects, ""),
	row("HASHTABLE_IMPORT", 138, "p:table p:keys p:values -> 0", nil, Moves|Effects, ""),
	row("HASHTABLE_SIZE", 139, "p:table", nil, Moves|Effects, ""),
	row("RANDOM_STANDARD_NORMAL", 146, "p:shape", randomOptions, Effects, ""),
	row("RANDOM_UNIFORM", 148, "p:shape", randomOptions, Effects, ""),
	row("MULTINOMIAL", 149, "logits p:count", randomOptions, Effects, ""),
	row("CUSTOM", 32, "x?... -> 0...", nil, Effects, ""),
}
