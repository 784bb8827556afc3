package language

import (
	"cmp"
	"context"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Texts returns the set of the data that holds texts for a decoder, or nil.
func Texts(m *ir.Module, data dataset.Data) *dataset.Set {
	if len(data) == 1 && data[0].Signature.Key == graph.TextKey && graph.AsDecoder(m) != nil {
		return data[0]
	}
	return nil
}

// Compile returns a program that takes the data: that of m, or for texts that of m widened to their length.
func Compile(ctx context.Context, m *ir.Module, data dataset.Data, opts runtime.Options) (*runtime.Program, error) {
	if texts := Texts(m, data); texts != nil {
		first, err := Tokens(texts, 0)
		if err == nil {
			m, err = Widen(ctx, m, len(first), &opts)
		}
		if err != nil {
			return nil, err
		}
	}
	return runtime.Compile(m, opts)
}

// Tokens reads one of some texts, which are all equally long.
func Tokens(texts *dataset.Set, i int) ([]int, error) {
	var sample dataset.Sample
	if err := texts.Read(i, &sample); err != nil {
		return nil, err
	}
	return sample.Inputs[0].Ints(), nil
}

// Calls turns texts into samples of a decoder's own signatures: the calls that take each text from its start, with the
// caches fed back. It leaves out the signatures whose length is open. Each token makes a sample, so it takes few texts.
func Calls(ctx context.Context, m *ir.Module, texts *dataset.Set, opts runtime.Options) (data dataset.Data, err error) {
	program, err := runtime.Compile(m, opts)
	if err != nil {
		return nil, err
	}
	const mostTexts = 32
	texts = drive.Spread(dataset.Data{texts}, mostTexts)[0]
	c := caller{ctx: ctx, module: m, instance: program.NewInstance()}
	for i := range texts.Len() {
		tokens, err := Tokens(texts, i)
		if err != nil {
			return nil, err
		}
		c.tokens, c.length = append(c.tokens, tokens...), len(tokens)
	}
	for _, s := range m.Signatures {
		at := slices.IndexFunc(s.Inputs, func(port ir.Port) bool { return port.Name == "input_pos" || len(s.Inputs) == 1 })
		if at < 0 || s.Func.Inputs[s.Inputs[at].Index].Dynamic != nil {
			continue
		}
		sets, err := c.callsOf(s, s.Func.Inputs[s.Inputs[at].Index].Shape.Elements())
		if err != nil {
			return nil, err
		}
		data = append(data, sets...)
	}
	return data, nil
}

type caller struct {
	ctx      context.Context
	module   *ir.Module
	instance *runtime.Instance
	// tokens holds the texts in turn, each of the same length.
	tokens []int
	length int
}

// callsOf serves a signature that takes so many tokens at once. If that is more than a text has, it runs on into the next.
func (c caller) callsOf(s ir.Signature, width int) (dataset.Data, error) {
	opts, arrays, span := dataset.Options{SequenceLength: max(c.length/width, 1)}, map[string]ir.Tensor{}, max(c.length, width)
	tokens := slices.Repeat(c.tokens, (span+len(c.tokens)-1)/len(c.tokens))
	for _, port := range s.Inputs {
		t := sized(s.Func.Inputs[port.Index], span)
		if stateOf(s, port.Name) >= 0 {
			opts.FeedBack = append(opts.FeedBack, port.Name+"="+port.Name)
			continue
		}
		array := ir.Tensor{Type: ir.Type{DType: t.DType, Shape: slices.Concat(ir.Shape{0}, t.Shape)}}
		for ; array.Shape[0] < len(tokens)/span*opts.SequenceLength; array.Shape[0]++ {
			text, start := array.Shape[0]/opts.SequenceLength, array.Shape[0]%opts.SequenceLength*width
			input, err := c.input(port.Name, t, tokens[text*span+start:][:width], start)
			if err != nil {
				return nil, err
			}
			array.Data = append(array.Data, input...)
		}
		arrays[port.Name] = array
	}
	alone := *c.module
	alone.Signatures = []ir.Signature{s}
	return dataset.FromTensors(&alone, arrays, opts)
}

func (c caller) input(name string, t ir.Type, tokens []int, start int) (data []byte, err error) {
	embedder, err := embedderOf(c.module, name)
	if embedder == nil {
		input, other := inputFor(name, t, tokens, start)
		return input.Data, cmp.Or(err, other)
	}
	for _, token := range tokens {
		rows, err := c.instance.Run(c.ctx, embedder, []ir.Tensor{integers(embedder.Inputs[0].Type, []int{token})})
		if err != nil {
			return nil, err
		}
		data = append(data, rows[0].Data...)
	}
	return data, nil
}
