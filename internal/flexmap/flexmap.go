// Package flexmap reads and writes the numbers in the options of custom ops: a FlexBuffer map, or a Flex op's attributes.
package flexmap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
)

// The FlexBuffer type codes that matter here. A packed type is such a code above two bits for a width.
const (
	flexInt    = 1
	flexUint   = 2
	flexFloat  = 3
	flexMap    = 9
	flexVector = 10
	flexBool   = 26
)

// longestKey bounds the search for a key's end, so that time stays linear in the buffer's size.
const longestKey = 255

var errNoMap = errors.New("they are no valid FlexBuffer map")

// flexReader reads a FlexBuffer. A read out of bounds gives 0 and sets broken.
type flexReader struct {
	data   []byte
	broken bool
}

// Numbers returns the numbers and booleans (as 0 or 1) in a map, and skips its other entries.
func Numbers(data []byte) (map[string]float64, error) {
	r, numbers := &flexReader{data: data}, map[string]float64{}
	r.entries(func(key string, at, width int, kind uint64) {
		if number, ok := r.number(at, width, kind); ok {
			numbers[key] = number
		}
	})
	if r.broken {
		return nil, errNoMap
	}
	return numbers, nil
}

// Set changes an integer in place, and reports whether the map has one under the key that is wide enough.
func Set(data []byte, key string, value uint64) (done bool) {
	r := &flexReader{data: data}
	r.entries(func(found string, at, width int, kind uint64) {
		if found == key && !r.broken && (kind == flexUint || kind == flexInt) && value>>(8*width-1) == 0 {
			copy(data[at:at+width], binary.LittleEndian.AppendUint64(nil, value))
			done = true
		}
	})
	return done
}

// entries visits each key, with the position, width and type of its value.
func (r *flexReader) entries(visit func(key string, at, width int, kind uint64)) {
	values, width := r.root(flexMap)
	keys, keyWidth := r.follow(values-3*width, width), r.count(values-2*width, width)
	count := r.count(values-width, width)
	for i := 0; i < count && !r.broken; i++ {
		visit(r.text(r.follow(keys+i*keyWidth, keyWidth)), values+i*width, width, r.unsigned(values+count*width+i, 1)>>2)
	}
}

// root gives the position and the width of the values in the outermost vector or map, which must be of the given type.
func (r *flexReader) root(kind uint64) (values, width int) {
	end := len(r.data)
	rootWidth, rootType := int(r.unsigned(end-1, 1)), r.unsigned(end-2, 1)
	r.broken = r.broken || rootType>>2 != kind
	return r.follow(end-2-rootWidth, rootWidth), 1 << (rootType & 3)
}

func (r *flexReader) unsigned(at, width int) uint64 {
	if width < 1 || width > 8 || at < 0 || at > len(r.data)-width {
		r.broken = true
		return 0
	}
	var padded [8]byte
	copy(padded[:], r.data[at:at+width])
	return binary.LittleEndian.Uint64(padded[:])
}

// count reads a size or a distance, which cannot exceed the buffer's size.
func (r *flexReader) count(at, width int) int {
	value := r.unsigned(at, width)
	if value > uint64(len(r.data)) {
		r.broken = true
		return 0
	}
	return int(value)
}

// follow returns the position that an offset points back to.
func (r *flexReader) follow(at, width int) int { return at - r.count(at, width) }

func (r *flexReader) text(at int) string {
	if r.unsigned(at, 1); r.broken {
		return ""
	}
	text, _, ended := bytes.Cut(r.data[at:min(at+longestKey+1, len(r.data))], []byte{0})
	r.broken = !ended
	return string(text)
}

func (r *flexReader) number(at, width int, kind uint64) (value float64, ok bool) {
	bits, unused := r.unsigned(at, width), 64-8*width
	switch {
	case kind == flexInt:
		return float64(int64(bits<<unused) >> unused), true
	case kind == flexUint || kind == flexBool:
		return float64(bits), true
	case kind == flexFloat && width == 4:
		return float64(math.Float32frombits(uint32(bits))), true
	case kind == flexFloat && width == 8:
		return math.Float64frombits(bits), true
	}
	return 0, false
}
