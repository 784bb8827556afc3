package tflite

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// The sizes of model from which large buffers trail the FlatBuffer, and from which they are no vectors of it.
var trailingFrom, outsideFrom = 64 << 20, math.MaxInt32

// trail is the buffers that are written after the FlatBuffer, straight from where they lie.
type trail struct {
	// least is the size from which a buffer trails.
	least int
	// outside has the file give their offsets and sizes, which only runtimes from TensorFlow 2.14 on understand.
	outside bool
	buffers map[int][]byte
}

func newTrail(modelBytes int) *trail {
	t := &trail{least: math.MaxInt, outside: modelBytes > outsideFrom, buffers: map[int][]byte{}}
	if modelBytes > trailingFrom {
		t.least = trailingFrom >> 10
	}
	return t
}

// place points the FlatBuffer that begins head at the buffers. It returns head and them, with the gaps between, and their size.
func (t *trail) place(head []byte) (parts [][]byte, size int) {
	const lengthBytes = 4
	tables, parts, end := newSource(head).root().children(modelBuffers), [][]byte{head}, len(head)
	for _, i := range slices.Sorted(maps.Keys(t.buffers)) {
		data, gap := t.buffers[i], make([]byte, lengthBytes+-(end+lengthBytes)&(bufferAlignment-1))
		if end += len(gap); t.outside {
			binary.LittleEndian.PutUint64(head[tables[i].field(bufferOffset):], uint64(end))
		} else {
			at := tables[i].field(bufferData)
			binary.LittleEndian.PutUint32(head[at:], uint32(end-lengthBytes-at))
			binary.LittleEndian.PutUint32(gap[len(gap)-lengthBytes:], uint32(len(data)))
		}
		parts, end = append(parts, gap, data), end+len(data)
	}
	return parts, end
}
