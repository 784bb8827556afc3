package tokenizer

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// field is a number or bytes in a protocol buffer.
type field struct {
	id     protowire.Number
	number uint64
	bytes  []byte
}

type message []field

func parseMessage(data []byte) (m message, err error) {
	for len(data) > 0 {
		id, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil, errors.New("it is neither JSON nor a whole SentencePiece model")
		}
		_, _, tag := protowire.ConsumeTag(data)
		f := field{id: id}
		switch kind {
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(data[tag:])
		case protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(data[tag:])
			f.number = uint64(bits)
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(data[tag:])
		}
		m, data = append(m, f), data[size:]
	}
	return m, nil
}

// number gives the last value of a field, or else its default.
func (m message) number(id protowire.Number, value uint64) uint64 {
	for _, f := range m {
		if f.id == id {
			value = f.number
		}
	}
	return value
}

func (m message) text(id protowire.Number, value string) string {
	for _, f := range m {
		if f.id == id {
			value = string(f.bytes)
		}
	}
	return value
}
