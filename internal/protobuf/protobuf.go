// Package protobuf reads a few fields of a protocol buffer, with no schema.
package protobuf

import "google.golang.org/protobuf/encoding/protowire"

// Field is one occurrence of a field.
type Field struct {
	ID   protowire.Number
	kind protowire.Type
	// value is as it is encoded, but without a length.
	value []byte
}

// Bytes gives a text or a nested message, and nil for a number.
func (f Field) Bytes() []byte {
	if f.kind != protowire.BytesType {
		return nil
	}
	return f.value
}

// Message lists fields in their order.
type Message []Field

// Parse returns the fields before any damage, and whether there is none.
func Parse(data []byte) (m Message, whole bool) {
	for len(data) > 0 {
		id, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return m, false
		}
		_, _, tag := protowire.ConsumeTag(data)
		value := data[tag:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		m, data = append(m, Field{id, kind, value}), data[size:]
	}
	return m, true
}

// Values gives each occurrence of a field as it is encoded, but without a length.
func (m Message) Values(id protowire.Number) (values [][]byte) {
	for _, f := range m {
		if f.ID == id {
			values = append(values, f.value)
		}
	}
	return values
}

// Number gives the last value of a field, which for a float is its bits, or else its default.
func (m Message) Number(id protowire.Number, value uint64) uint64 {
	for _, f := range m {
		switch {
		case f.ID != id:
		case f.kind == protowire.VarintType:
			value, _ = protowire.ConsumeVarint(f.value)
		case f.kind == protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(f.value)
			value = uint64(bits)
		default:
			value = 0
		}
	}
	return value
}

// Text gives the last value of a field, or else its default.
func (m Message) Text(id protowire.Number, value string) string {
	for _, f := range m {
		if f.ID == id {
			value = string(f.Bytes())
		}
	}
	return value
}
