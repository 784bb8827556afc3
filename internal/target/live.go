package target

import (
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// liveBytes adds up the most that each function's values take at once, and gives the op during which that is greatest.
// Inputs, state and constants that are expanded to float count throughout. Other constants, and scratch, do not count.
func liveBytes(_ *Target, m *ir.Module) (total int, peak *ir.Op) {
	highest := -1
	for _, f := range m.Funcs {
		live, most := 0, 0
		for i, change := range liveChanges(f)[:len(f.Ops)] {
			live += change
			if most = max(most, live); live > highest {
				highest, peak = live, f.Ops[i]
			}
		}
		total += most
	}
	return total, peak
}

// liveChanges says by how much the memory in use grows before each op.
func liveChanges(f *ir.Func) []int {
	first, end := map[*ir.Value]int{}, map[*ir.Value]int{}
	lasting := slices.Concat(f.Inputs, f.Outputs)
	for i, op := range f.Ops {
		for _, v := range slices.Concat(op.Inputs, op.Outputs) {
			end[v] = i + 1
		}
		if expandsConstant(op) {
			lasting = append(lasting, op.Outputs...)
			continue
		}
		for _, v := range op.Outputs {
			first[v] = i
		}
	}
	for _, v := range lasting {
		end[v] = len(f.Ops)
	}
	changes := make([]int, len(f.Ops)+1)
	for v, until := range end {
		if v == nil || v.Const() {
			continue
		}
		if changes[first[v]] += v.Bytes(); !v.State {
			changes[until] -= v.Bytes()
		}
	}
	return changes
}
