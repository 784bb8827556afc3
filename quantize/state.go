package quantize

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// dropSaveRestore removes the signatures that only move state, and their functions. No sample reaches them, so they
// would keep the variables in float. They are made anew for the quantized model.
func dropSaveRestore(m *ir.Module) {
	entries := m.Entries()
	if len(m.Signatures) <= len(entries) {
		return
	}
	m.Signatures = entries
	reached := map[*ir.Func]bool{}
	var reach func(*ir.Func)
	reach = func(f *ir.Func) {
		if reached[f] {
			return
		}
		reached[f] = true
		for _, op := range f.Ops {
			for _, callee := range op.Calls {
				reach(callee)
			}
		}
	}
	reach(m.Funcs[0])
	for _, entry := range entries {
		reach(entry.Func)
	}
	m.Funcs = slices.DeleteFunc(m.Funcs, func(f *ir.Func) bool { return !reached[f] })
}

func (j *job) wantsSaveRestore() bool {
	return !j.Recipe.NoSaveRestore && !j.Recipe.target().Embedded && len(graph.Variables(j.source)) > 0
}

// checkSaveRestore finds a name that is taken before any work is spent.
func (j *job) checkSaveRestore() error {
	if !j.wantsSaveRestore() {
		return nil
	}
	return rewrite.AddSaveRestore(j.source.Clone())
}

func (j *job) addSaveRestore(m *ir.Module) error {
	if !j.wantsSaveRestore() {
		return nil
	}
	if err := rewrite.AddSaveRestore(m); err != nil {
		return err
	}
	j.note(`The signatures "save" and "restore" snapshot the model's state; --save-restore=false leaves them out.`)
	if len(j.reference.Signatures) < 2 {
		j.noteForApps("get_signature_runner() now needs the key %q.", m.Entries()[0].Key)
	}
	return nil
}
