package ops

import "strings"

// StableHLO is how the names of the StableHLO ops begin.
const StableHLO = "STABLEHLO_"

// IsStableHLO reports whether a kind of op is one of StableHLO's own, which a composite is not.
func IsStableHLO(kind string) bool { return strings.HasPrefix(kind, StableHLO) && kind != Composite }

// stableHLO holds the rows of those ops. None has an integer form: it gets one by being spelled with builtin ops.
var stableHLO = []*Op{
	// Those that LiteRT has kernels for.
	row("STABLEHLO_ADD", 163, "a b", nil, 0, ""),
	row("STABLEHLO_MULTIPLY", 165, "a b", nil, 0, ""),
	row("STABLEHLO_MAXIMUM", 166, "a b", nil, 0, ""),
	row("STABLEHLO_MINIMUM", 181, "a b", nil, 0, ""),
	row("STABLEHLO_AND", 176, "p:a p:b", nil, 0, ""),
	row("STABLEHLO_SHIFT_LEFT", 207, "p:a p:b", nil, 0, ""),
	row("STABLEHLO_PAD", 195, "x value", laterOptions(10, longs("edge_padding_low"), longs("edge_padding_high"), longs("interior_padding")), Moves, ""),
	row("STABLEHLO_GATHER", 201, "x p:indices", laterOptions(16, longs("offset_dims"), longs("collapsed_slice_dims"),
		longs("start_index_map"), long("index_vector_dim"), longs("slice_sizes"), flag("indices_are_sorted")), Moves|Picks, ""),
	row("STABLEHLO_SCATTER", 190, "x indices updates... -> 1...", laterOptions(7, flag("indices_are_sorted"), longs("update_window_dims"),
		longs("inserted_window_dims"), longs("scatter_dims_to_operand_dims"), long("index_vector_dim"), flag("unique_indices"),
		call("update_computation_subgraph_index")), Combines, ""),
	row("STABLEHLO_REDUCE_WINDOW", 198, "x initial... -> 1...", laterOptions(13, longs("window_dimensions"), longs("window_strides"),
		longs("base_dilations"), longs("window_dilations"), longs("padding"), call("body_subgraph_index")), Combines, ""),
	row("STABLEHLO_CASE", 209, "p:index x?... -> 0...", laterOptions(23, calls("branch_subgraph_indices")), Moves, ""),
	row("STABLEHLO_RNG_BIT_GENERATOR", 204, "p:state -> 2", laterOptions(19, choice("algorithm", "DEFAULT PHILOX THREEFRY")), 0, ""),

	// Those that only the format has.
	row("STABLEHLO_ABS", 175, "x", nil, 0, ""),
	row("STABLEHLO_CBRT", 208, "x", nil, 0, ""),
	row("STABLEHLO_CONVERT", 192, "x", nil, 0, ""),
	row("STABLEHLO_COSINE", 177, "x", nil, 0, ""),
	row("STABLEHLO_EXPONENTIAL", 178, "x", nil, 0, ""),
	row("STABLEHLO_FLOOR", 179, "x", nil, 0, ""),
	row("STABLEHLO_LOG", 180, "x", nil, 0, ""),
	row("STABLEHLO_LOGISTIC", 162, "x", nil, 0, ""),
	row("STABLEHLO_NEGATE", 182, "x", nil, 0, ""),
	row("STABLEHLO_RSQRT", 186, "x", nil, 0, ""),
	row("STABLEHLO_TANH", 189, "x", nil, 0, ""),
	row("STABLEHLO_DIVIDE", 164, "a b", nil, 0, ""),
	row("STABLEHLO_OR", 183, "p:a p:b", nil, 0, ""),
	row("STABLEHLO_POWER", 184, "a b", nil, 0, ""),
	row("STABLEHLO_REMAINDER", 185, "a b", nil, 0, ""),
	row("STABLEHLO_SUBTRACT", 188, "a b", nil, 0, ""),
	row("STABLEHLO_COMPARE", 191, "a b", laterOptions(8, choice("comparison_direction", "EQ NE GE GT LE LT").stored(Int),
		choice("compare_type", "NOTYPE FLOAT FLOAT_TOTAL_ORDER SIGNED UNSIGNED").stored(Int)), 0, ""),
	row("STABLEHLO_CLAMP", 168, "least x most", nil, 0, ""),
	row("STABLEHLO_SELECT", 187, "p:condition then else", nil, Moves, ""),
	row("STABLEHLO_RESHAPE", 167, "x", nil, Moves, ""),
	row("STABLEHLO_TRANSPOSE", 202, "x", laterOptions(17, longs("permutation")), Moves, ""),
	row("STABLEHLO_BROADCAST_IN_DIM", 170, "x", laterOptions(2, longs("broadcast_dimensions")), Moves, ""),
	row("STABLEHLO_CONCATENATE", 169, "x...", laterOptions(1, long("dimension")), Moves, ""),
	row("STABLEHLO_SLICE", 172, "x", laterOptions(3, longs("start_indices"), longs("limit_indices"), longs("strides")), Moves, ""),
	row("STABLEHLO_DYNAMIC_SLICE", 193, "x p:begin?...", laterOptions(9, longs("slice_sizes")), Moves, ""),
	row("STABLEHLO_DYNAMIC_UPDATE_SLICE", 194, "x update p:begin?...", nil, Moves, ""),
	row("STABLEHLO_IOTA", 196, "", laterOptions(11, long("iota_dimension")), 0, ""),
	row("STABLEHLO_DOT_GENERAL", 197, "a b", laterOptions(12, longs("lhs_batching_dimensions"), longs("rhs_batching_dimensions"),
		longs("lhs_contracting_dimensions"), longs("rhs_contracting_dimensions"), integers("precision_config")), 0, ""),
	row("STABLEHLO_CONVOLUTION", 171, "x filter", laterOptions(4, longs("window_strides"), longs("padding"), longs("lhs_dilation"),
		longs("rhs_dilation"), blob("window_reversal"),
		long("input_batch_dimension"), long("input_feature_dimension"), longs("input_spatial_dimensions"),
		long("kernel_input_feature_dimension"), long("kernel_output_feature_dimension"), longs("kernel_spatial_dimensions"),
		long("output_batch_dimension"), long("output_feature_dimension"), longs("output_spatial_dimensions"),
		long("feature_group_count"), long("batch_group_count"), integers("precision_config")), 0, ""),
	row("STABLEHLO_REDUCE", 174, "x initial... -> 1...", laterOptions(6, longs("dimensions"), call("body_subgraph_index")), Combines, ""),
	row("STABLEHLO_SORT", 199, "x... -> 1...", laterOptions(14, long("dimension"), flag("is_stable"), call("comparator_subgraph_index")), Combines, ""),
	row("STABLEHLO_WHILE", 200, "x?... -> 0...", laterOptions(15, call("cond_subgraph_index"), call("body_subgraph_index")), Moves, ""),
	row("STABLEHLO_CUSTOM_CALL", 173, "x?... -> 0...", laterOptions(5, text("call_target_name"), flag("has_side_effect"),
		text("backend_config"), integer("api_version"), calls("called_computations"), blob("custom_attributes")), Combines|Effects, ""),
}
