package flexmap

import (
	"encoding/binary"
	"maps"
	"slices"
)

// Encode returns a FlexBuffer map of integers.
func Encode(numbers map[string]int32) []byte {
	const width, widthCode = 4, 2
	var data []byte
	word := func(n int) { data = binary.LittleEndian.AppendUint32(data, uint32(n)) }
	keys := slices.Sorted(maps.Keys(numbers)) // Readers search by halves.
	var places []int
	for _, key := range keys {
		places, data = append(places, len(data)), append(append(data, key...), 0)
	}
	data = append(data, make([]byte, -len(data)&(width-1))...)
	word(len(keys))
	for _, place := range places {
		word(len(data) - place)
	}
	word(width * len(keys)) // Back to the first of those.
	word(width)
	word(len(keys))
	values := len(data)
	for _, key := range keys {
		word(int(numbers[key]))
	}
	data = append(data, slices.Repeat([]byte{flexInt<<2 | widthCode}, len(keys))...)
	data = append(data, make([]byte, -len(data)&(width-1))...)
	word(len(data) - values)
	return append(data, flexMap<<2|widthCode, width)
}
