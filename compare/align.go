package compare

import (
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// splitLike returns float itself or, if the candidates have NAME_0 in place of an output NAME, a clone split alike.
func splitLike(float *ir.Module, candidates []*ir.Module) *ir.Module {
	named := map[[2]string]bool{}
	for _, m := range candidates {
		for _, entry := range m.Entries() {
			for _, port := range entry.Outputs {
				named[[2]string{entry.Key, port.Name}] = true
			}
		}
	}
	splitIn := func(m *ir.Module) map[*ir.Value]bool {
		split := map[*ir.Value]bool{}
		for _, entry := range m.Entries() {
			for _, port := range entry.Outputs {
				if !named[[2]string{entry.Key, port.Name}] && named[[2]string{entry.Key, port.Name + "_0"}] {
					split[entry.Func.Outputs[port.Index]] = true
				}
			}
		}
		return split
	}
	if len(splitIn(float)) == 0 {
		return float
	}
	clone := float.Clone()
	if rewrite.Canonicalize(clone) != nil {
		return float // Its outputs do not match, which is the error to report.
	}
	split := splitIn(clone)
	rewrite.SplitOutputs(clone, func(v *ir.Value) bool { return split[v] })
	return clone
}
