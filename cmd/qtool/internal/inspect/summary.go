// Package inspect describes a model, and the ops that qtool knows, for people and for scripts.
package inspect

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Summary is what can be said of a model without running it.
type Summary struct {
	FileBytes     int            `json:"file_bytes" doc:"the size of the file"`
	Section       string         `json:"section,omitempty" doc:"for a bundle: the model that is described, whose size file_bytes then is"`
	Sections      []string       `json:"sections,omitempty" doc:"for a bundle: the names of all its models"`
	ConstantBytes int            `json:"constant_bytes" doc:"the size of the weights and other constants"`
	Quantization  string         `json:"quantization" doc:"the nearest --scheme, uint8, or none"`
	CompiledFor   string         `json:"compiled_for,omitempty" doc:"the accelerator that a compiler has prepared the model for, if any"`
	FloatOps      int            `json:"float_ops" doc:"how many ops compute in floating point"`
	Functions     int            `json:"functions" doc:"how many functions (subgraphs) there are"`
	Signatures    []Signature    `json:"signatures" doc:"the ways into the model; the key is empty if it has no signature"`
	Ops           []OpCount      `json:"ops" doc:"the ops by kind and type, most frequent first"`
	Variables     []string       `json:"variables" doc:"the names of the resource variables"`
	Metadata      []string       `json:"metadata" doc:"the names of the metadata entries"`
	Files         []string       `json:"files" doc:"the names of the appended files"`
	Findings      []string       `json:"findings" doc:"the quantization rules that the model breaks"`
	Cost          *cost.Estimate `json:"cost,omitempty" doc:"what it takes on the target, or in LiteRT if none is named; absent for a compiled model"`
	Target        *Fit           `json:"target,omitempty" doc:"with --target, how the model fits it"`
}

// Signature is a way into a model.
type Signature struct {
	Key     string `json:"key" doc:"the signature's name"`
	Inputs  []Port `json:"inputs" doc:"its inputs"`
	Outputs []Port `json:"outputs" doc:"its outputs"`
}

// Port is an input or an output.
type Port struct {
	Name      string   `json:"name" doc:"its name in the signature"`
	Tensor    string   `json:"tensor" doc:"the name of its tensor"`
	Type      ir.DType `json:"type" doc:"its element type"`
	Shape     ir.Shape `json:"shape" doc:"its dimensions, with -1 for one that may change"`
	Scale     float32  `json:"scale" doc:"real = scale * (stored - zero_point); 0 if it is not quantized"`
	ZeroPoint int32    `json:"zero_point" doc:"the stored integer that means zero"`
}

// OpCount is how many ops have one kind and type.
type OpCount struct {
	Kind     string `json:"op" doc:"the kind of op, or the name of a custom op"`
	Type     string `json:"type" doc:"the type of its data, and of its weights if that differs"`
	Count    int    `json:"count" doc:"how many there are"`
	Runnable bool   `json:"runnable" doc:"whether qtool has a kernel for this kind"`
}

// Fit says how a model fits a target.
type Fit struct {
	Name       string           `json:"name" doc:"the target"`
	Source     string           `json:"source" doc:"where its rules come from"`
	Findings   []target.Finding `json:"findings" doc:"the ops that break a rule"`
	ArenaBytes int              `json:"arena_bytes,omitempty" doc:"for micro, an arena that is enough on a 64-bit host too"`
}

// Summarize describes a verified module that was read from a file of the given size. The target may be nil.
func Summarize(m *ir.Module, fileBytes int, t *target.Target) *Summary {
	s := &Summary{
		FileBytes: fileBytes, ConstantBytes: graph.ConstantBytes(m), Quantization: scheme(m), Functions: len(m.Funcs),
		Signatures: signatures(m), Metadata: blobNames(m.Metadata), Files: blobNames(m.Files),
	}
	s.Ops, s.FloatOps = countOps(m)
	for _, op := range graph.Ops(m) {
		s.CompiledFor = cmp.Or(s.CompiledFor, graph.CompiledFor(op))
	}
	s.Variables = lists.Map(graph.Variables(m), func(v *graph.Variable) string { return v.Name })
	s.Findings = lists.Map(ir.CheckQuantization(m), func(err error) string { return err.Error() })
	if s.CompiledFor == "" { // A compiler has its own plan.
		s.Cost = new(cmp.Or(t, target.Named("litert")).Cost(m, fileBytes, nil))
	}
	if t != nil {
		s.Target = &Fit{Name: t.Name, Source: t.Source, Findings: findings(m, t)}
		if t.Name == "micro" && s.Cost != nil {
			s.Target.ArenaBytes = target.Arena(m)
		}
	}
	return s
}

func blobNames(blobs []ir.Blob) (names []string) {
	return lists.Map(blobs, func(blob ir.Blob) string { return cmp.Or(blob.Name, "(no name)") })
}

func signatures(m *ir.Module) (described []Signature) {
	all := m.Signatures
	if len(all) == 0 {
		all = m.Entries()
	}
	for _, s := range all {
		described = append(described, Signature{s.Key, ports(s.Inputs, s.Func.Inputs), ports(s.Outputs, s.Func.Outputs)})
	}
	return described
}

func ports(named []ir.Port, values []*ir.Value) (described []Port) {
	for _, port := range named {
		v := values[port.Index]
		described = append(described, Port{port.Name, v.Name, v.DType, graph.Pattern(v), v.Scale(), v.ZeroPoint()})
	}
	return described
}

func countOps(m *ir.Module) (counts []OpCount, floatOps int) {
	tally := map[OpCount]int{}
	for _, op := range graph.Ops(m) {
		x, w := computedOn(op), graph.Operand(op, ops.Weights)
		entry := OpCount{Kind: cmp.Or(op.Custom, op.Kind), Runnable: runtime.Options{}.CanRun(op)}
		if x != nil {
			entry.Type = x.DType.String()
		}
		if x != nil && w != nil && w.DType != x.DType {
			entry.Type += ", " + w.DType.String() + " weights"
		}
		if tally[entry]++; graph.IsFloat(x) && !ops.Named(op.Kind).Has(ops.Moves) {
			floatOps++
		}
	}
	for entry, count := range tally {
		entry.Count = count
		counts = append(counts, entry)
	}
	slices.SortFunc(counts, func(a, b OpCount) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Type, b.Type))
	})
	return counts, floatOps
}

// scheme names the most telling kind of quantization that any op shows.
func scheme(m *ir.Module) string {
	order := []string{"none", "float16", "weight-only", "dynamic", "uint8", "int16x8", "int8", "int4"}
	found := 0
	for _, op := range graph.Ops(m) {
		found = max(found, slices.Index(order, schemeOf(op)))
	}
	return order[found]
}

func schemeOf(op *ir.Op) string {
	x, w := computedOn(op), graph.Operand(op, ops.Weights)
	switch {
	case x == nil:
		return "none"
	case op.Kind == "DEQUANTIZE" && x.DType == ir.Float16:
		return "float16"
	case x.Const() && x.Quant != nil && len(op.Outputs) > 0 && graph.IsFloat(op.Outputs[0]):
		return "weight-only"
	case x.Quant == nil && w != nil && w.Quant != nil:
		return "dynamic"
	case x.Quant == nil || ops.Named(op.Kind).Has(ops.Moves):
		return "none"
	case x.DType == ir.Int16:
		return "int16x8"
	case w != nil && w.DType == ir.Int4:
		return "int4"
	}
	return x.DType.String()
}
