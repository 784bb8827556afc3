// Package target says what each deployment target runs, checks models against that, and rewrites what a target lacks.
package target

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Target is a runtime, or an accelerator beside one.
type Target struct {
	Name string
	// Source says where the rules come from, and which version of the target they describe.
	Source string
	// Activations lists the types that a plan may choose for accuracy's sake without leaving the target's fast path.
	Activations []ir.DType
	// Embedded targets want static shapes and integer inputs and outputs, and have no use for further signatures.
	// They run no op with float activations and integer or half-float weights.
	Embedded bool
	// Static says that a target which is not embedded wants static shapes too.
	Static bool
	// PerTensorDense says that the weights of a dense layer may have only one scale.
	PerTensorDense bool
	// Int4 says that some layers may have 4-bit weights.
	Int4 bool

	device device
	// host, if not nil, runs the ops that break a rule. Without one, such an op stops the model from loading or running.
	host *Target
	// kernels gives the types of each kind of op, or of each custom op by name. If it is nil, the op table does.
	kernels map[string][]ir.DType
	// customs lists the custom ops that come with the target, and that no rule applies to.
	customs []string
	// legalized lists the kinds of op that [Target.Rewrite] replaces with their equivalents.
	legalized []string
	// respellings holds, by kind, what [Target.Mend] does to an op that breaks a rule.
	respellings map[string]func(speller)
	// loaded, if not nil, gives a stand-in for each op of a function, as the target sees it.
	loaded func(f *ir.Func) []*ir.Op
	// An op that breaks a fatal rule is refused even if the host could run it.
	rules, fatal []rule
	// uncalled holds further fatal rules, for the functions that the first never calls.
	uncalled []rule
}

var targets = []*Target{litert, gpu, micro, ethosU, ethosU85, edgeTPU}

var litert = &Target{
	Name: "litert", Source: "TensorFlow 2.19 and LiteRT 2.4",
	Activations: []ir.DType{ir.Int8, ir.Int16, ir.Float32}, Int4: true, device: oneCore,
	respellings: map[string]func(speller){"SQUEEZE": speller.squeezeToRows},
	customs:     strings.Fields("TFLite_Detection_PostProcess NumericVerify Mfcc AudioSpectrogram aeq.hadamard_rotation"),
	rules: []rule{
		{"CUSTOM", isFlex, "LiteRT has no such op built in", "register its kernel in the app"},
		{"CUSTOM", func(op *ir.Op) bool { return !isFlex(op) }, "it needs TensorFlow's kernel", "link the Flex delegate into the app"},
	},
}

func isFlex(op *ir.Op) bool { return strings.HasPrefix(op.Custom, flexmap.Prefix) }

// Names lists the targets, the default first.
func Names() []string {
	return lists.Map(targets, func(t *Target) string { return t.Name })
}

// Named returns a target, or nil if there is none of that name.
func Named(name string) *Target {
	if i := slices.Index(Names(), name); i >= 0 {
		return targets[i]
	}
	return nil
}

// FixesShapes reports whether [Target.Rewrite] gives every value a static shape.
func (t *Target) FixesShapes() bool { return t.Embedded || t.Static }

// Runs reports whether the target, or the processor beside it, has a kernel for an op with the given activation type.
// The processor does not count where the target could have the op in float.
func (t *Target) Runs(kind string, activations ir.DType) bool {
	return t.Has(kind, activations) || t.host != nil && !t.Has(kind, ir.Float32) && t.host.Runs(kind, activations)
}

// Has reports whether the target itself has such a kernel.
func (t *Target) Has(kind string, dtype ir.DType) bool {
	if t.kernels != nil {
		return slices.Contains(t.kernels[kind], dtype)
	}
	return ops.Named(kind).HasForm(dtype.Bits())
}

// PrefersL2Normalization reports whether that op is safe to bring in. A file for LiteRT may come to run on a GPU, which lacks it.
func (t *Target) PrefersL2Normalization() bool {
	return t.Embedded && t.Has("L2_NORMALIZATION", ir.Int8)
}

// LooksUp reports whether a GATHER can apply a table to each element of a value without leaving the fast path.
func (t *Target) LooksUp() bool { return t.host == nil }

// Knows reports whether an embedded target has any kernel for a kind of op, or for a custom op by name.
func (t *Target) Knows(kind string) bool {
	return t.kernels[kind] != nil || slices.Contains(t.customs, kind)
}

// kernelTable turns lists of types, each with a list of ops, into the types of each op.
func kernelTable(groups map[string]string) map[string][]ir.DType {
	table := map[string][]ir.DType{}
	for types, kinds := range groups {
		for name := range strings.FieldsSeq(types) {
			var dtype ir.DType
			if err := dtype.UnmarshalText([]byte(name)); err != nil {
				panic(err) // A slip in a table, which stops every test.
			}
			for kind := range strings.FieldsSeq(kinds) {
				table[kind] = append(table[kind], dtype)
				slices.Sort(table[kind])
			}
		}
	}
	return table
}
