package ir

// Module is a whole model.
type Module struct {
	// Funcs holds the main function first.
	Funcs       []*Func
	Signatures  []Signature
	Description string
	// Metadata holds the model's named buffers, and Files the members of the zip archive appended to it.
	Metadata, Files []Blob
	// Normalization and Labels are what Metadata and Files say of the main function. Changing them changes no file.
	// Normalization is nil, or has an entry for each input, which is empty where the model says nothing.
	Normalization []Normalization
	Labels        []string
	// Lost says, in a warning each, what the model's file held that no file written from the module will.
	Lost []string
}

// Normalization says that an input takes (x - Mean) / Std, with one entry in each list or one for each channel.
type Normalization struct {
	Mean, Std []float32
}

// Blob is named bytes that the graph does not use.
type Blob struct {
	Name string
	Data []byte
}

// Signature is a way into a module: a function, and the names by which callers know its inputs and outputs.
type Signature struct {
	Key             string
	Func            *Func
	Inputs, Outputs []Port
}

// Port names the function input or output at Index.
type Port struct {
	Name  string
	Index int
}

// Func is a list of ops in execution order. TFLite calls it a subgraph.
type Func struct {
	Name string
	// An output may be listed twice, and may be an input or a constant.
	Inputs, Outputs []*Value
	Ops             []*Op
}

// Value is a tensor of a function. It is a constant if its Data is not nil.
type Value struct {
	// Name may be empty, and need not be unique.
	Name string
	Tensor
	// State marks a tensor that a fused recurrent op changes in place. It starts as real zero.
	State bool
	// Sparsity, if not nil, says that Data holds only the stored elements.
	Sparsity *Sparsity
	// ID is the key of the value's statistics, and 0 until calibration sets it. Clones keep it, and files do not.
	ID int
	// Origin, if not nil, says that a rewrite changed what the value holds.
	Origin *Origin
}

// Origin relates a value to the one that it stands for in the float model. For each index c of the last axis,
// original = value*Scale[c] + Shift[c]. Either list may be empty. With no Name, the value stands for none.
type Origin struct {
	Name         string
	Scale, Shift []float32
	// Turned, if not 0, says that each run of so many elements must first be turned back: see docs/ir.md.
	Turned int
	// Centered says that the original has a mean in each such run, which the value lacks.
	Centered bool
}

// Const reports whether the value is a constant. An absent operand (nil) is not.
func (v *Value) Const() bool { return v != nil && v.Data != nil }

// Values lists every value of the function once, in order of first mention.
func (f *Func) Values() []*Value {
	values, seen := make([]*Value, 0, f.aboutValues()), make(map[*Value]bool, f.aboutValues())
	add := func(list []*Value) {
		for _, v := range list {
			if v != nil && !seen[v] {
				seen[v] = true
				values = append(values, v)
			}
		}
	}
	add(f.Inputs)
	for _, op := range f.Ops {
		add(op.Inputs)
		add(op.Intermediates)
		add(op.Outputs)
	}
	add(f.Outputs)
	return values
}

// aboutValues is a size for a map of the values, which would otherwise spend most of its time growing.
func (f *Func) aboutValues() int { return 2 * len(f.Ops) }

// Values lists the values of all functions.
func (m *Module) Values() []*Value {
	var values []*Value
	for _, f := range m.Funcs {
		values = append(values, f.Values()...)
	}
	return values
}
