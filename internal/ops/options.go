package ops

import "strings"

// Table describes an options table.
type Table struct {
	// Tag is the table's place in the format's first union of options or, if Second is set, in its second.
	Tag    uint8
	Second bool
	// Fields holds the options by slot.
	Fields []Field
}

// Field is one option.
type Field struct {
	Name string
	Wire Wire
	// Default has the Go type that the option has in ir.Options. It is nil for a slot that names functions or is Retired.
	Default any
	// Enum, if not nil, names the stored numbers from 0 on. The option then holds a name.
	Enum []string
	// Rare marks a list that is not written when empty. Runtimes expect the others to be there.
	Rare bool
}

// Wire says how a file stores an option.
type Wire uint8

// The wire types.
const (
	Retired Wire = iota // a slot that is no longer read
	Call                // the 32-bit index of a function, which becomes an entry of ir.Op.Calls
	Bool
	Byte
	Int
	Long
	Float
	String
	Bytes
	Ints
	Floats
	Longs
	Calls // a list of functions, of any length
)

func integer(name string) Field  { return Field{Name: name, Wire: Int, Default: 0} }
func long(name string) Field     { return Field{Name: name, Wire: Long, Default: 0} }
func number(name string) Field   { return Field{Name: name, Wire: Float, Default: float32(0)} }
func flag(name string) Field     { return Field{Name: name, Wire: Bool, Default: false} }
func text(name string) Field     { return Field{Name: name, Wire: String, Default: ""} }
func integers(name string) Field { return Field{Name: name, Wire: Ints, Default: []int(nil)} }
func longs(name string) Field    { return integers(name).stored(Longs) }
func blob(name string) Field     { return Field{Name: name, Wire: Bytes, Default: []byte(nil)} }
func calls(name string) Field    { return Field{Name: name, Wire: Calls} }
func call(name string) Field     { return Field{Name: name, Wire: Call} }

func choice(name, values string) Field {
	enum := strings.Fields(values)
	return Field{Name: name, Wire: Byte, Default: enum[0], Enum: enum}
}

func elementType(name string) Field {
	return choice(name, `float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64
		resource variant uint32 uint16 int4 bfloat16 int2 uint4 float8e4m3 float8e5m2`)
}

// or gives the field another default.
func (f Field) or(value any) Field {
	f.Default = value
	return f
}

func (f Field) stored(wire Wire) Field {
	f.Wire = wire
	return f
}

func options(tag uint8, fields ...Field) *Table { return &Table{Tag: tag, Fields: fields} }

func laterOptions(tag uint8, fields ...Field) *Table {
	return &Table{Tag: tag, Second: true, Fields: fields}
}

// Options that several tables have.
var (
	activation           = choice("fused_activation_function", "NONE RELU RELU_N1_TO_1 RELU6 TANH SIGN_BIT")
	padding              = choice("padding", "SAME VALID")
	strideW, strideH     = integer("stride_w"), integer("stride_h")
	dilationW, dilationH = integer("dilation_w_factor").or(1), integer("dilation_h_factor").or(1)
	biasType             = elementType("quantized_bias_type")
	asymmetric           = flag("asymmetric_quantize_inputs")
	powerOfTwo           = flag("pot_scale_int16").or(true)
	axis                 = integer("axis")
	cellClip, projClip   = number("cell_clip"), number("proj_clip")
	timeMajor, merge     = flag("time_major"), flag("merge_outputs")
	corners, halfPixel   = flag("align_corners"), flag("half_pixel_centers")
)

// Tables that are shared, or too long for a row.
var (
	convOptions      = options(1, padding, strideW, strideH, activation, dilationW, dilationH, biasType)
	depthwiseOptions = options(2, padding, strideW, strideH, integer("depth_multiplier"), activation, dilationW, dilationH)
	poolOptions      = options(5, padding, strideW, strideH, integer("filter_width"), integer("filter_height"), activation)
	denseOptions     = options(8, activation, choice("weights_format", "DEFAULT SHUFFLED4x16INT8"), flag("keep_num_dims"),
		asymmetric, biasType, Field{Name: "quant_spec", Wire: Bytes, Default: []byte(nil), Rare: true})
	lstmOptions   = options(14, activation, cellClip, projClip, choice("kernel_type", "FULL BASIC"), asymmetric)
	reduceOptions = options(27, flag("keep_dims"))
	sliceOptions  = options(32, integer("begin_mask"), integer("end_mask"), integer("ellipsis_mask"), integer("new_axis_mask"),
		integer("shrink_axis_mask"), flag("offset"))
	transposeConvOptions = options(49, padding, strideW, strideH, activation, biasType)
	twoWayLSTMOptions    = options(69, activation, cellClip, projClip, merge, timeMajor.or(true), asymmetric)
	sequenceLSTMOptions  = options(71, activation, cellClip, projClip, timeMajor, asymmetric, flag("diagonal_recurrent_tensors"))
	conv3DOptions        = options(106, padding, integer("stride_d"), strideW, strideH, activation,
		integer("dilation_d_factor").or(1), dilationW, dilationH)
	randomOptions    = options(114, long("seed"), long("seed2"))
	bucketOptions    = options(115, Field{Name: "boundaries", Wire: Floats, Default: []float32(nil)})
	windowOptions    = laterOptions(20, choice("reduce_function", "UNSUPPORTED ADD MUL MINIMUM MAXIMUM ALL ANY").stored(Int))
	compositeOptions = laterOptions(21, text("name"), call("decomposition_subgraph_index"), blob("composite_attributes"),
		choice("composite_attributes_format", "FLEXBUFFERS"), integer("version"))
)
