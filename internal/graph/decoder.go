package graph

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/ir"
)

// Decoder is a language model as its exporters write it: one signature takes a token, and others a prompt.
type Decoder struct {
	Step     ir.Signature
	Prefills []ir.Signature
	// Logits is an output of Step, and Vocabulary its size. Context is how many tokens the smallest cache holds.
	Logits              *ir.Value
	Vocabulary, Context int
}

// TextKey is the key of the signature that [Decoder.Text] makes up.
const TextKey = "text"

// AsDecoder returns m as a decoder, or nil if it is none.
func AsDecoder(m *ir.Module) *Decoder {
	const unbounded = 1 << 20
	d := &Decoder{Context: unbounded}
	for _, s := range m.Signatures {
		inputs, logits := PortNames(s.Inputs), slices.Index(PortNames(s.Outputs), "logits")
		switch {
		case !slices.Contains(inputs, "input_pos") || !slices.Contains(inputs, "tokens") && !slices.Contains(inputs, "embeddings"):
		case strings.HasPrefix(s.Key, "prefill"):
			d.Prefills = append(d.Prefills, s)
		case strings.HasPrefix(s.Key, "decode") && logits >= 0 && d.Logits == nil:
			d.Step, d.Logits = s, s.Func.Outputs[s.Outputs[logits].Index]
		}
	}
	if d.Logits == nil || d.Logits.Shape.Elements() != Channels(d.Logits) {
		return nil
	}
	d.Vocabulary = Channels(d.Logits)
	for _, op := range Ops(&ir.Module{Funcs: Reachable(d.Step.Func)}) {
		if axis := CacheAxis(op); axis >= 0 {
			d.Context = min(d.Context, op.Inputs[0].Shape[axis])
		}
	}
	return d
}

// CacheAxis returns the axis along which an op writes one token's entry into a cache, or -1.
func CacheAxis(op *ir.Op) int {
	if op.Kind != "DYNAMIC_UPDATE_SLICE" || len(op.Inputs[0].Shape) != len(op.Inputs[1].Shape) {
		return -1
	}
	cache, entry := op.Inputs[0].Shape, op.Inputs[1].Shape
	for axis, size := range cache {
		if size > 1 && entry[axis] == 1 && cache.Elements() == size*entry.Elements() {
			return axis
		}
	}
	return -1
}

// Text returns a signature that the file lacks, from a text of any length to the logits at each of its positions.
// It has no ops, and serves to bind samples. Its declared length is the one that running text is best cut into.
func (d *Decoder) Text() ir.Signature {
	const short, long, mostLogits = 128, 256, 1 << 24
	length := min(d.Context, long, max(mostLogits/d.Vocabulary, short))
	tokens := &ir.Value{Name: "tokens", Tensor: ir.Tensor{Type: ir.Type{DType: ir.Int32, Shape: ir.Shape{1, length}, Dynamic: ir.Shape{1, -1}}}}
	logits := &ir.Value{Name: "logits", Tensor: ir.Tensor{Type: ir.Type{Shape: ir.Shape{1, length, d.Vocabulary}, Dynamic: ir.Shape{1, -1, d.Vocabulary}}}}
	return ir.Signature{
		Key: TextKey, Func: &ir.Func{Name: TextKey, Inputs: []*ir.Value{tokens}, Outputs: []*ir.Value{logits}},
		Inputs: []ir.Port{{Name: "tokens"}}, Outputs: []ir.Port{{Name: "logits"}},
	}
}
