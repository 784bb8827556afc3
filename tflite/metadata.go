package tflite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// stale names the metadata that describes one particular file: its tensor and op numbers, layout or converter.
var stale = []string{
	"min_runtime_version", "CONVERSION_METADATA", "model_control_dependencies", "OfflineMemoryAllocation",
	"buffer_location", "debug_metadata", "reduced_precision_support", originsName,
}

// metadata reads all that the graph does not use. Tensors lists those of all subgraphs, in order.
func (r *reader) metadata(root table, tensors []*ir.Value) {
	r.place = nil
	files, err := readArchive(r.data)
	if err != nil {
		r.fail("%w", err)
	}
	r.m.Files = files
	for _, pair := range root.children(modelMetadata) {
		name := pair.text(pairName)
		r.place = func() string { return fmt.Sprintf("metadata %q", name) }
		data := pick(r.source, r.buffers, pair.int(pairIndex), "buffer")
		if !r.spend(len(data)) {
			return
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
}

// metadata lists the entries to write, once the tensors are numbered.
func (w *writer) metadata(m *ir.Module) []ir.Blob {
	kept := slices.DeleteFunc(slices.Clone(m.Metadata), func(blob ir.Blob) bool { return slices.Contains(stale, blob.Name) })
	if origins := encodeOrigins(w.tensors); origins != nil {
		kept = append(kept, ir.Blob{Name: originsName, Data: origins})
	}
	return kept
}
