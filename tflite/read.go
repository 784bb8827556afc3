package tflite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

type reader struct {
	*source
	m       *ir.Module
	codes   []table
	buffers [][]byte
	paid    map[memory.Region]bool
	// blocks and zeros are shared, since the parameters of blocks would otherwise take more memory than their weights.
	blocks map[[3]any]*ir.Quant
	zeros  []int64
}

func (r *reader) model(root table) {
	if version := root.int(modelVersion); version != schemaVersion {
		r.fail("the model has format version %d, and this qtool reads version %d", version, schemaVersion)
	}
	r.m.Description, r.codes = root.text(modelDescription), root.children(modelCodes)
	r.paid, r.blocks = map[memory.Region]bool{}, map[[3]any]*ir.Quant{}
	for _, buffer := range root.children(modelBuffers) {
		r.buffers = append(r.buffers, r.payOnce(buffer.inlineOrOutside(bufferData, bufferOffset)))
	}
	for _, code := range r.codes {
		code.bytes(codeCustom) // Even one that no op uses is part of the model, and not of its tail.
	}
	subgraphs := root.children(modelSubgraphs)
	for _, subgraph := range subgraphs {
		r.m.Funcs = append(r.m.Funcs, &ir.Func{Name: subgraph.text(subgraphName)})
	}
	values := make([][]*ir.Value, len(subgraphs))
	for i, subgraph := range subgraphs {
		values[i] = r.subgraph(i, subgraph)
	}
	for i, signature := range root.children(modelSignatures) {
		r.place = func() string { return fmt.Sprintf("signature %d", i) }
		r.signature(signature, values)
		r.loseNewFields("a signature", signatureSlots, signature)
	}
	r.metadata(root, slices.Concat(values...))
	r.loseNewFields("the model", modelSlots, root)
	r.loseNewFields("a function", subgraphSlots, subgraphs...)
	r.loseTail()
}

// payOnce lets any number of buffers be the same bytes, but pays for those that merely overlap.
func (r *reader) payOnce(data []byte) []byte {
	if span := memory.RegionOf(data); !r.paid[span] {
		r.paid[span] = r.spend(len(data))
	}
	return data
}

// inlineOrOutside returns bytes that are in a vector or else, by an offset and a size, after the FlatBuffer.
func (t table) inlineOrOutside(vectorSlot, offsetSlot int) []byte {
	if data := t.bytes(vectorSlot); len(data) > 0 {
		return data
	}
	if offset, size := scalar[int64](t, offsetSlot, 0), scalar[int64](t, offsetSlot+1, 0); uint64(offset) > 1 && size != 0 {
		return t.span(int(offset), int(size))
	}
	return nil
}

// subgraph fills a function, and returns its values by tensor index.
func (r *reader) subgraph(index int, t table) []*ir.Value {
	f, tensors := r.m.Funcs[index], t.children(subgraphTensors)
	values := make([]*ir.Value, len(tensors))
	for i, tensor := range tensors {
		r.place = func() string { return fmt.Sprintf("function %d: tensor %d", index, i) }
		values[i] = r.tensor(tensor, tensors)
	}
	r.place = func() string { return fmt.Sprintf("function %d", index) }
	f.Inputs, f.Outputs = t.values(subgraphInputs, values), t.values(subgraphOutputs, values)
	for i, operator := range t.children(subgraphOperators) {
		r.place = func() string { return fmt.Sprintf("function %d: op %d", index, i) }
		f.Ops = append(f.Ops, r.operator(operator, values))
		r.loseNewFields("an op", operatorSlots, operator)
	}
	r.loseNewFields("a tensor", tensorSlots, tensors...)
	defined := definedIn(f)
	markEmptyConstants(values, defined)
	markScratch(f, defined)
	return values
}

// values resolves a list of tensor indices, in which -1 stands for an absent one.
func (t table) values(slot int, values []*ir.Value) []*ir.Value {
	var list []*ir.Value
	for _, i := range t.ints(slot) {
		if i == -1 {
			list = append(list, nil)
		} else {
			list = append(list, pick(t.source, values, i, "tensor"))
		}
	}
	return list
}

func definedIn(f *ir.Func) map[*ir.Value]bool {
	defined := map[*ir.Value]bool{}
	define := func(list []*ir.Value) {
		for _, v := range list {
			defined[v] = true
		}
	}
	define(f.Inputs)
	for _, op := range f.Ops {
		define(op.Outputs)
		define(op.Intermediates)
	}
	return defined
}

// markEmptyConstants finds constants without elements, which a file marks only by not defining them.
func markEmptyConstants(values []*ir.Value, defined map[*ir.Value]bool) {
	for _, v := range values {
		if v.Data == nil && !v.State && !defined[v] && (slices.Contains(v.Shape, 0) || v.Sparsity != nil) {
			v.Data = []byte{}
		}
	}
}

func (r *reader) operator(t table, values []*ir.Value) *ir.Op {
	op := &ir.Op{
		Inputs:        t.values(operatorInputs, values),
		Outputs:       t.values(operatorOutputs, values),
		Intermediates: t.values(operatorIntermediates, values),
	}
	entry := pick(r.source, r.codes, t.int(operatorCode), "operator code")
	code := max(int32(scalar[int8](entry, codeNarrow, 0)), scalar[int32](entry, codeWide, 0)) // Old files have only the first.
	row := ops.Coded(code)
	switch {
	case row == nil:
		r.fail("the operator code %d is unknown; a newer qtool may know it", code)
	case row.Name == "CUSTOM":
		op.Kind, op.Custom = row.Name, entry.text(codeCustom)
		op.CustomOptions = t.inlineOrOutside(operatorCustom, operatorCustomOffset)
		if version := entry.int(codeVersion); version > 1 {
			op.CustomVersion = version
		}
		if r.spend(len(op.CustomOptions)) {
			op.Bytecode = r.bytecode(op)
		}
	default:
		op.Kind = row.Name
		r.options(t, row, op)
	}
	return op
}

func (r *reader) signature(t table, values [][]*ir.Value) {
	index := t.int(signatureSubgraph)
	if f := pick(r.source, r.m.Funcs, index, "function"); f != nil && r.spend(tableCost*(len(f.Inputs)+len(f.Outputs))) {
		r.m.Signatures = append(r.m.Signatures, ir.Signature{
			Key:     t.text(signatureKey),
			Func:    f,
			Inputs:  t.ports(signatureInputs, values[index], f.Inputs),
			Outputs: t.ports(signatureOutputs, values[index], f.Outputs),
		})
	}
}

// ports finds each named tensor in a function's inputs or outputs. One that is listed twice there gives each place in turn.
func (t table) ports(slot int, values, among []*ir.Value) []ir.Port {
	places := map[*ir.Value][]int{}
	for i, v := range among {
		places[v] = append(places[v], i)
	}
	var ports []ir.Port
	for _, pair := range t.children(slot) {
		v := pick(t.source, values, pair.int(pairIndex), "tensor")
		port := ir.Port{Name: pair.text(pairName), Index: -1}
		if left := places[v]; len(left) > 0 {
			port.Index, places[v] = left[0], left[min(1, len(left)-1):]
		}
		ports = append(ports, port)
	}
	return ports
}
