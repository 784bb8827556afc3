package tflite

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Encode returns what [Write] writes.
func Encode(m *ir.Module) ([]byte, error) {
	parts, err := fileParts(m)
	if err != nil {
		return nil, err
	}
	file := slices.Grow(parts[0], lists.Sum(parts[1:], func(part []byte) int { return len(part) }))
	for _, part := range parts[1:] {
		file = append(file, part...)
	}
	return file, nil
}

// Write verifies a module and writes it as a .tflite file. The same module gives the same bytes.
// The weights of a large model are not copied on their way.
func Write(out io.Writer, m *ir.Module) error {
	parts, err := fileParts(m)
	for _, part := range parts {
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	return err
}

// fileParts returns the FlatBuffer, which has room for the archive, and then all that follows it.
func fileParts(m *ir.Module) ([][]byte, error) {
	if err := ir.Verify(m); err != nil {
		return nil, err
	}
	if err := checkCompiled(m); err != nil {
		return nil, err
	}
	w := writer{funcs: map[*ir.Func]int{}, indices: map[*ir.Value]int{}, blocks: map[*ir.Value][]*ir.Value{}, stored: map[memory.Region]int32{}}
	for i, f := range m.Funcs {
		w.funcs[f] = i
	}
	values := w.withBlockParameters(m.Values())
	whole := sizeBound(m, values, math.MaxInt)
	w.trail = newTrail(whole)
	size := sizeBound(m, values, w.trail.least)
	if size > math.MaxInt32 {
		return nil, fmt.Errorf("the model would take about %d MB apart from its large weights, and the format allows 2 GB", size>>20)
	}
	w.builder = newBuilder(size, archiveBound(m.Files))
	w.FinishWithFileIdentifier(w.model(m), []byte(identifier))
	head, err := appendBytecode(w.FinishedBytes(), w.dispatches)
	if err != nil {
		return nil, err
	}
	parts, size := w.trail.place(head)
	var archive bytes.Buffer
	if err := writeArchive(&archive, size, m.Files); err != nil {
		return nil, err
	}
	return append(parts, archive.Bytes()), nil
}

// sizeBound leaves out the constants of so many bytes or more. It is generous, because the builder copies all that it
// holds when it runs out of room.
func sizeBound(m *ir.Module, values []*ir.Value, leftOut int) int {
	const perItem = 256
	size, counted := 1<<16+len(m.Description), map[memory.Region]bool{}
	for _, blob := range m.Metadata {
		size += perItem + len(blob.Name) + len(blob.Data)
	}
	for _, f := range m.Funcs {
		size += perItem
		for _, op := range f.Ops {
			size += perItem + 4*len(op.Inputs) + len(op.CustomOptions)
		}
	}
	for _, v := range values {
		size += perItem + len(v.Name)
		if span := memory.RegionOf(v.Data); !counted[span] && len(v.Data) < leftOut {
			size, counted[span] = size+len(v.Data), true
		}
		if v.Quant != nil && v.Quant.BlockSize == 0 {
			size += 12 * len(v.Quant.Scales)
		}
		if v.Origin != nil {
			size += perItem + len(v.Origin.Name) + 4*(len(v.Origin.Scale)+len(v.Origin.Shift))
		}
		if v.Sparsity != nil {
			for _, level := range v.Sparsity.Levels {
				size += perItem + 4*(len(level.Segments)+len(level.Indices))
			}
		}
	}
	return size &^ (bufferAlignment - 1)
}

const bufferAlignment = 16

type writer struct {
	*builder
	funcs   map[*ir.Func]int
	indices map[*ir.Value]int
	// blocks holds the tensors with the scales and zero points of each value that is quantized in blocks.
	blocks map[*ir.Value][]*ir.Value
	// tensors lists the tensors of all subgraphs, in order.
	tensors []*ir.Value
	codes   numbering[opCode]
	buffers numbering[buffer]
	trail   *trail
	// stored holds the buffer of each span that has one, so that shared bytes are compared with others only once.
	stored     map[memory.Region]int32
	dispatches []dispatch
}

// buffer is a vector of the FlatBuffer, or else bytes that follow it.
type buffer struct {
	vector   offset
	trailing string
}

type opCode struct {
	code    int32
	custom  string
	version int
}

// numbering gives each different item the next number.
type numbering[T comparable] struct {
	items   []T
	numbers map[T]int32
}

func (n *numbering[T]) of(item T) int32 {
	if n.numbers == nil {
		n.numbers = map[T]int32{}
	}
	if _, known := n.numbers[item]; !known {
		n.numbers[item], n.items = int32(len(n.items)), append(n.items, item)
	}
	return n.numbers[item]
}

// buffer returns the index of a buffer that holds data. Buffer 0 is the empty one.
func (w *writer) buffer(data []byte) int32 {
	span := memory.RegionOf(data)
	switch {
	case len(data) == 0:
		return w.buffers.of(buffer{})
	case w.stored[span] != 0:
	case len(data) >= w.trail.least:
		w.stored[span] = w.buffers.of(buffer{trailing: unsafe.String(&data[0], len(data))})
		w.trail.buffers[int(w.stored[span])] = data
	default:
		w.stored[span] = w.buffers.of(buffer{vector: w.vector(data, 1, bufferAlignment)})
	}
	return w.stored[span]
}

func (w *writer) bufferTable(b buffer) offset {
	switch {
	case b.trailing == "":
		return w.table(lean(fields{bufferData: b.vector}))
	case w.trail.outside:
		return w.table(fields{bufferOffset: int64(0), bufferOffset + 1: int64(len(b.trailing))})
	}
	return w.table(fields{bufferData: w.vector(nil, 1, 4)})
}

func (w *writer) model(m *ir.Module) offset {
	w.buffer(nil)
	for _, v := range m.Values() { // Written first, the weights end the file, and the graph lies together before them.
		w.buffer(v.Data)
	}
	root := fields{modelVersion: int32(schemaVersion), modelDescription: w.CreateSharedString(m.Description)}
	root[modelSubgraphs] = tablesOf(w.builder, m.Funcs, w.subgraph)
	root[modelSignatures] = tablesOf(w.builder, m.Signatures, w.signature)
	w.metadata(m, root)
	root[modelCodes] = tablesOf(w.builder, w.codes.items, w.code)
	root[modelBuffers] = tablesOf(w.builder, w.buffers.items, w.bufferTable)
	return w.table(root)
}

func (w *writer) pair(name string, index int32) offset {
	return w.table(lean(fields{pairName: w.CreateSharedString(name), pairIndex: index}))
}

func (w *writer) code(c opCode) offset {
	f := lean(fields{codeNarrow: uint8(min(c.code, math.MaxInt8)), codeWide: c.code})
	if c.version != 1 {
		f[codeVersion] = int32(c.version)
	}
	if c.custom != "" {
		f[codeCustom] = w.CreateSharedString(c.custom)
	}
	return w.table(f)
}

func (w *writer) subgraph(f *ir.Func) offset {
	values := f.Values()
	for _, v := range values {
		values = append(values, w.blocks[v]...)
	}
	for i, v := range values {
		w.indices[v] = i
	}
	w.tensors = append(w.tensors, values...)
	return w.table(fields{
		subgraphTensors:   tablesOf(w.builder, values, w.tensor),
		subgraphInputs:    w.values(f.Inputs),
		subgraphOutputs:   w.values(f.Outputs),
		subgraphOperators: tablesOf(w.builder, f.Ops, w.operator),
		subgraphName:      w.CreateSharedString(f.Name),
	})
}

func (w *writer) values(values []*ir.Value) offset {
	indices := slices.Repeat([]int32{-1}, len(values))
	for i, v := range values {
		if v != nil {
			indices[i] = int32(w.indices[v])
		}
	}
	return list(w.builder, indices)
}

func (w *writer) operator(op *ir.Op) offset {
	row := ops.Named(op.Kind)
	f := fields{
		operatorCode:    w.codes.of(opCode{row.Code, op.Custom, max(version(op, row), op.CustomVersion)}),
		operatorInputs:  w.values(op.Inputs),
		operatorOutputs: w.values(op.Outputs),
	}
	if row.Options != nil {
		slot := optionsSlot(row.Options)
		f[slot], f[slot+1] = row.Options.Tag, w.options(op, row)
	}
	if len(op.Bytecode) > 0 { // Its options will change, so they are shared with no others.
		options := w.CreateByteVector(op.CustomOptions)
		f[operatorCustom], w.dispatches = options, append(w.dispatches, dispatch{op, options})
	} else if len(op.CustomOptions) > 0 {
		f[operatorCustom] = list(w.builder, op.CustomOptions)
	}
	if len(op.Intermediates) > 0 {
		f[operatorIntermediates] = w.values(op.Intermediates)
	}
	return w.table(lean(f))
}

func (w *writer) signature(s ir.Signature) offset {
	ports := func(ports []ir.Port, values []*ir.Value) offset {
		return tablesOf(w.builder, ports, func(p ir.Port) offset { return w.pair(p.Name, int32(w.indices[values[p.Index]])) })
	}
	return w.table(lean(fields{
		signatureInputs:   ports(s.Inputs, s.Func.Inputs),
		signatureOutputs:  ports(s.Outputs, s.Func.Outputs),
		signatureKey:      w.CreateSharedString(s.Key),
		signatureSubgraph: int32(w.funcs[s.Func]),
	}))
}
