package language

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// Embedders holds, by the input that it computes, the name of each model that a bundle may keep apart from its decoder.
var Embedders = map[string]string{"embeddings": "embedder", "per_layer_embeddings": "per_layer_embedder"}

// Join returns one module with the signatures of both. Those of the embedder have its name and a slash before their keys.
func Join(decoder *ir.Module, name string, embedder *ir.Module) *ir.Module {
	joined := *decoder
	joined.Funcs, joined.Signatures = slices.Concat(decoder.Funcs, embedder.Funcs), slices.Clone(decoder.Signatures)
	for _, s := range embedder.Entries() {
		s.Key = name + "/" + s.Key
		joined.Signatures = append(joined.Signatures, s)
	}
	return &joined
}

// Split undoes [Join] on a module that has been rewritten since. The embedder has the metadata of its original.
func Split(joined *ir.Module, name string, original *ir.Module) (decoder, embedder *ir.Module) {
	decoder, embedder = new(*joined), new(*original)
	decoder.Signatures, embedder.Signatures = nil, nil
	var roots []*ir.Func
	for _, s := range joined.Signatures {
		key, own := strings.CutPrefix(s.Key, name+"/")
		if !own {
			decoder.Signatures = append(decoder.Signatures, s)
		} else if s.Key, roots = key, append(roots, s.Func); key != "" {
			embedder.Signatures = append(embedder.Signatures, s)
		}
	}
	embedder.Funcs, decoder.Funcs = graph.Reachable(roots...), graph.Reachable(graph.Roots(decoder)...)
	return decoder, embedder
}

// embedderOf finds the function that computes an input of one token from that token. It is nil for any other input.
func embedderOf(m *ir.Module, input string) (*ir.Func, error) {
	if Embedders[input] == "" {
		return nil, nil
	}
	for _, s := range m.Signatures {
		if f := s.Func; strings.HasPrefix(s.Key, Embedders[input]+"/") && len(f.Inputs) == 1 && len(f.Outputs) == 1 && f.Inputs[0].Shape.Elements() == 1 {
			return f, nil
		}
	}
	return nil, fmt.Errorf("the model takes %s, which a separate %s makes of a token; give the .litertlm or .task file that holds both", input, Embedders[input])
}
