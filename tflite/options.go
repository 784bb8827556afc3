package tflite

import (
	"reflect"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

func optionsSlot(t *ops.Table) int {
	if t != nil && t.Second {
		return operatorLaterOptions
	}
	return operatorOptions
}

// options reads the options that differ from their defaults, and the calls. It refuses any that it would lose.
func (r *reader) options(operator table, row *ops.Op, op *ir.Op) {
	own := table{source: r.source}
	for _, slot := range []int{operatorOptions, operatorLaterOptions} {
		tag, t, known := scalar[uint8](operator, slot, 0), operator.child(slot+1), 0
		if row.Options != nil && slot == optionsSlot(row.Options) && tag == row.Options.Tag {
			own, known = t, len(row.Fields())
		}
		for i := known; i < t.slots && tag != 0 && r.spend(2); i++ {
			if t.field(i) != 0 {
				r.fail("%s has an unknown option (table %d, slot %d); a newer qtool may know it", row.Name, tag, i)
			}
		}
	}
	for slot, field := range row.Fields() {
		for _, index := range own.callees(slot, field) {
			op.Calls = append(op.Calls, pick(r.source, r.m.Funcs, index, "function"))
		}
		if value := own.option(slot, field); !reflect.DeepEqual(value, field.Default) {
			if op.Options == nil {
				op.Options = ir.Options{}
			}
			op.Options[field.Name] = value
		}
	}
}

func (t table) callees(slot int, field ops.Field) []int {
	switch field.Wire {
	case ops.Call:
		return []int{t.int(slot)}
	case ops.Calls:
		return t.ints(slot)
	}
	return nil
}

func (t table) option(slot int, field ops.Field) any {
	switch {
	case field.Wire == ops.Bool && !t.present():
		return false // To a runtime, no table means zeros and not defaults.
	case field.Default == nil || t.field(slot) == 0:
		return field.Default
	case field.Enum != nil && field.Wire == ops.Byte:
		return pick(t.source, field.Enum, int(scalar[uint8](t, slot, 0)), field.Name)
	case field.Enum != nil:
		return pick(t.source, field.Enum, t.int(slot), field.Name)
	}
	switch field.Wire {
	case ops.Bool:
		return t.flag(slot)
	case ops.Long:
		return int(scalar[int64](t, slot, 0))
	case ops.Float:
		return scalar[float32](t, slot, 0)
	case ops.String:
		return t.text(slot)
	case ops.Bytes:
		return vector[uint8](t, slot)
	case ops.Ints:
		return t.ints(slot)
	case ops.Longs:
		return convert[int](vector[int64](t, slot))
	case ops.Floats:
		return vector[float32](t, slot)
	default:
		return t.int(slot)
	}
}

func (w *writer) options(op *ir.Op, row *ops.Op) offset {
	stored, calls := fields{}, op.Calls
	for slot, field := range row.Fields() {
		value, set := op.Options[field.Name]
		if !set {
			value = field.Default
		}
		switch {
		case field.Wire == ops.Call:
			stored[slot], calls = int32(w.funcs[calls[0]]), calls[1:]
		case field.Wire == ops.Calls:
			stored[slot] = w.ints(lists.Map(calls, func(f *ir.Func) int { return w.funcs[f] }))
		case field.Wire >= ops.String && !field.Rare || !reflect.DeepEqual(value, field.Default):
			stored[slot] = w.option(field, value)
		}
	}
	return w.sharedTable(stored)
}

// option returns a value as the builder takes it.
func (w *writer) option(field ops.Field, value any) any {
	if field.Enum != nil {
		value = slices.Index(field.Enum, value.(string))
	}
	switch field.Wire {
	case ops.Byte:
		return uint8(value.(int))
	case ops.Int:
		return int32(value.(int))
	case ops.Long:
		return int64(value.(int))
	case ops.String:
		return w.CreateSharedString(value.(string))
	case ops.Bytes:
		return list(w.builder, value.([]byte))
	case ops.Ints:
		return w.ints(value.([]int))
	case ops.Longs:
		return list(w.builder, convert[int64](value.([]int)))
	case ops.Floats:
		return list(w.builder, value.([]float32))
	default:
		return value
	}
}
