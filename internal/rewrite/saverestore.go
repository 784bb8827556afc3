package rewrite

import (
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// AddSaveRestore gives a module with resource variables the signatures "save", which returns each variable under
// its name, and "restore", which takes them under the same names. A module without signatures also gains
// "serving_default". One without variables, or that has such a pair already, stays as it is.
func AddSaveRestore(m *ir.Module) error {
	variables := graph.Variables(m)
	taken := slices.DeleteFunc(slices.Clone(m.Signatures), func(s ir.Signature) bool { return s.Key != "save" && s.Key != "restore" })
	if len(variables) == 0 || len(taken) == 2 && len(m.Signatures)-len(m.Entries()) == 2 {
		return nil
	}
	if len(taken) > 0 {
		return fmt.Errorf("cannot add the signatures \"save\" and \"restore\": the model has its own signature %q; "+
			"rename that one, or quantize with --save-restore=false", taken[0].Key)
	}
	nameMainSignature(m)
	// Both call the model's own initializers first, not copies. Otherwise a save before the first step would find
	// nothing to read, and the first step after a restore would initialize the variables again.
	save, restore := &ir.Func{Name: "save", Ops: initializerCalls(m)}, &ir.Func{Name: "restore", Ops: initializerCalls(m)}
	var ports []ir.Port
	for i, v := range variables {
		saved, restored := stateValue(v, v.Name), stateValue(v, v.Name)
		handle := handleOf(v)
		save.Ops = append(save.Ops, handle, &ir.Op{Kind: "READ_VARIABLE", Inputs: slices.Clone(handle.Outputs), Outputs: []*ir.Value{saved}})
		restore.Ops = append(restore.Ops, assignment(v, restored)...)
		save.Outputs, restore.Inputs = append(save.Outputs, saved), append(restore.Inputs, restored)
		ports = append(ports, ir.Port{Name: v.Name, Index: i})
	}
	m.Funcs = append(m.Funcs, save, restore)
	m.Signatures = append(m.Signatures,
		ir.Signature{Key: "save", Func: save, Outputs: ports},
		ir.Signature{Key: "restore", Func: restore, Inputs: slices.Clone(ports)})
	return nil
}

// nameMainSignature gives a module without signatures one for its main function.
func nameMainSignature(m *ir.Module) {
	if len(m.Signatures) == 0 {
		m.Signatures = m.Entries()
		m.Signatures[0].Key = "serving_default"
	}
}

// initializerCalls returns a new CALL_ONCE for each initializer of m.
func initializerCalls(m *ir.Module) []*ir.Op {
	var calls []*ir.Op
	seen := map[*ir.Func]bool{}
	for _, op := range graph.Ops(m) {
		if isInitializerCall(op) && !seen[op.Calls[0]] {
			seen[op.Calls[0]], calls = true, append(calls, callOnce(op.Calls[0]))
		}
	}
	return calls
}

func isInitializerCall(op *ir.Op) bool { return op.Kind == "CALL_ONCE" }

func callOnce(f *ir.Func) *ir.Op { return &ir.Op{Kind: "CALL_ONCE", Calls: []*ir.Func{f}} }

func stateValue(v *graph.Variable, name string) *ir.Value {
	return &ir.Value{Name: name, Tensor: ir.Tensor{Type: v.Type()}}
}

func handleOf(v *graph.Variable) *ir.Op {
	handle := &ir.Value{Name: v.Name + "/handle"}
	handle.DType = ir.Resource
	return &ir.Op{Kind: "VAR_HANDLE", Options: maps.Clone(v.Options), Outputs: []*ir.Value{handle}}
}

func assignment(v *graph.Variable, content *ir.Value) []*ir.Op {
	handle := handleOf(v)
	return []*ir.Op{handle, {Kind: "ASSIGN_VARIABLE", Inputs: []*ir.Value{handle.Outputs[0], content}}}
}
