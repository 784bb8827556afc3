package tflite

import (
	"fmt"

	"github.com/qtool-dev/qtool/ir"
)

// stale names the metadata that describes one particular file: its tensor and op numbers, layout or converter.
// Where a user may miss it, the entry says why.
var stale = map[string]string{
	"min_runtime_version": "", "CONVERSION_METADATA": "", "buffer_location": "", originsName: "",
	"model_control_dependencies": "", // Without it, LiteRT keeps all ops with effects in their order.
	"OfflineMemoryAllocation":    "TFLite Micro will plan the arena itself, and may need a larger one",
	"debug_metadata":             "tools will no longer show the source lines of ops",
}

// metadata reads all that the graph does not use. Tensors lists those of all subgraphs, in order.
func (r *reader) metadata(root table, tensors []*ir.Value) {
	r.place = nil
	files, err := readArchive(r.data)
	if err != nil {
		r.fail("%w", err)
	}
	r.m.Files = files
	named := map[int]bool{}
	for _, pair := range root.children(modelMetadata) {
		name := pair.text(pairName)
		named[pair.int(pairIndex)] = true
		r.place = func() string { return fmt.Sprintf("metadata %q", name) }
		data := pick(r.source, r.buffers, pair.int(pairIndex), "buffer")
		if !r.spend(len(data)) {
			return
		}
		if effect := stale[name]; effect != "" && checkCompiled(r.m) == nil { // Else no file will be written.
			r.lose("the metadata %s is dropped, as it fits only the old file; %s", name, effect)
		}
		// What is inside draws on the file's allowance.
		inner := &source{data: data, allowance: r.allowance}
		switch name {
		case originsName:
			if readOrigins(inner.root(), tensors); inner.err != nil {
				r.fail("%w", inner.err)
			}
		case descriptionName:
			readDescription(inner, r.m)
			fallthrough
		default:
			r.m.Metadata = append(r.m.Metadata, ir.Blob{Name: name, Data: data})
		}
		r.allowance = inner.allowance
	}
	// An older list has buffers without names. Converters repeat the named ones there, and editors leave it stale.
	for _, i := range root.ints(modelNameless) {
		if !named[i] && i >= 0 && i < len(r.buffers) && len(r.buffers[i]) > 0 && r.spend(len(r.buffers[i])) {
			r.m.Metadata = append(r.m.Metadata, ir.Blob{Data: r.buffers[i]})
		}
	}
}

// metadata adds the entries to the model's fields, once the tensors are numbered.
func (w *writer) metadata(m *ir.Module, root fields) {
	var named []ir.Blob
	var nameless []int32
	for _, blob := range m.Metadata {
		if _, isStale := stale[blob.Name]; blob.Name == "" && len(blob.Data) > 0 {
			nameless = append(nameless, w.buffer(blob.Data))
		} else if !isStale {
			named = append(named, blob)
		}
	}
	if origins := encodeOrigins(w.tensors); origins != nil {
		named = append(named, ir.Blob{Name: originsName, Data: origins})
	}
	root[modelMetadata] = tablesOf(w.builder, named, func(blob ir.Blob) offset { return w.pair(blob.Name, w.buffer(blob.Data)) })
	if nameless != nil {
		root[modelNameless] = list(w.builder, nameless)
	}
}
