package tflite

import (
	"fmt"
	"maps"
	"unsafe"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/qtool-dev/qtool/ir"
)

type offset = flatbuffers.UOffsetT

// builder writes a FlatBuffer in which equal vectors, and equal tables where asked, are stored once.
type builder struct {
	*flatbuffers.Builder
	vectors map[vectorKey]offset
	tables  map[string]offset
}

type vectorKey struct {
	contents        string
	size, alignment int
}

// newBuilder expects about size bytes. The finished ones can grow by spare without being copied.
func newBuilder(size, spare int) *builder {
	b := &builder{flatbuffers.NewBuilder(0), map[vectorKey]offset{}, map[string]offset{}}
	room := make([]byte, size+spare)
	b.Bytes = room[:size:size]
	b.Reset()
	b.Bytes = room[:size]
	return b
}

// fields holds a table's fields by slot. An entry is a uint8, int32, int64, float32, bool or offset.
type fields map[int]any

// bySlot has nil for a field that is absent.
func (f fields) bySlot() []any {
	values := make([]any, 0, 16)
	for slot, value := range f {
		for len(values) <= slot {
			values = append(values, nil)
		}
		values[slot] = value
	}
	return values
}

func (b *builder) table(f fields) offset {
	values := f.bySlot()
	b.StartObject(len(values))
	for _, narrow := range []bool{false, true} { // Bytes go last, where they need the least padding.
		for slot, value := range values {
			if value != nil && isNarrow(value) == narrow {
				b.prepend(value)
				b.Slot(slot)
			}
		}
	}
	return b.EndObject()
}

func isNarrow(value any) bool {
	switch value.(type) {
	case uint8, bool:
		return true
	}
	return false
}

func (b *builder) prepend(value any) {
	switch value := value.(type) {
	case bool:
		b.PrependBool(value)
	case uint8:
		b.PrependUint8(value)
	case int32:
		b.PrependInt32(value)
	case int64:
		b.PrependInt64(value)
	case float32:
		b.PrependFloat32(value)
	default:
		b.PrependUOffsetT(value.(offset))
	}
}

// lean drops the fields that hold zero, for a table in which that is every field's default.
func lean(f fields) fields {
	maps.DeleteFunc(f, func(_ int, value any) bool {
		return value == false || value == uint8(0) || value == int32(0) || value == offset(0)
	})
	return f
}

func (b *builder) sharedTable(f fields) offset {
	var key []byte
	for slot, value := range f.bySlot() {
		if value != nil {
			key = fmt.Appendf(key, "%d %T %v,", slot, value, value)
		}
	}
	if b.tables[string(key)] == 0 {
		b.tables[string(key)] = b.table(f)
	}
	return b.tables[string(key)]
}

// vector stores elements of the given size. The caller must not change data while the builder is in use.
func (b *builder) vector(data []byte, size, alignment int) offset {
	key := vectorKey{unsafe.String(unsafe.SliceData(data), len(data)), size, alignment}
	at, known := b.vectors[key]
	if !known {
		b.Prep(alignment, len(data)) // The byte vector that follows then needs no padding of its own.
		at = b.CreateByteVector(data)
		flatbuffers.WriteUint32(b.Bytes[b.Head():], uint32(len(data)/size))
		b.vectors[key] = at
	}
	return at
}

func list[T number](b *builder, items []T) offset {
	return b.vector(ir.NewTensor(nil, items).Data, sizeOf[T](), max(sizeOf[T](), 4))
}

func (b *builder) ints(items []int) offset { return list(b, convert[int32](items)) }

// tablesOf stores a vector with one table for each item.
func tablesOf[T any](b *builder, items []T, write func(T) offset) offset {
	offsets := make([]offset, len(items))
	for i, item := range items {
		offsets[i] = write(item)
	}
	return b.CreateVectorOfTables(offsets)
}
