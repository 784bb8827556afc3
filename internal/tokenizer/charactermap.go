package tokenizer

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// characterMap is SentencePiece's normalization: a double-array trie whose leaves point at strings that end in a zero.
type characterMap struct {
	units        []uint32
	replacements string
}

func parseCharacterMap(data string) (m characterMap, err error) {
	if data == "" {
		return m, nil
	}
	var size uint32
	start, err := binary.Decode([]byte(data), binary.LittleEndian, &size)
	if err != nil || size < 4 || int64(size) > int64(len(data)-start) {
		return m, errors.New("its character map is cut short")
	}
	m = characterMap{make([]uint32, size/4), data[start+int(size):]}
	if slices.ContainsFunc(strings.Split(m.replacements, "\x00"), func(text string) bool { return len(text) > mostReplacement }) {
		return m, errGrowth
	}
	_, err = binary.Decode([]byte(data[start:]), binary.LittleEndian, m.units)
	return m, err
}

// replace gives what the longest key at the start of a text becomes, and its length. With none, a character stays.
func (m characterMap) replace(text string) (replacement string, length int) {
	const (
		longestKey = 256 // A damaged trie may have a loop.
		isValue    = 1 << 31
		hasLeaf    = 1 << 8
		isFar      = 1 << 9
	)
	unit := func(at uint32) uint32 {
		if at >= uint32(len(m.units)) {
			return isValue
		}
		return m.units[at]
	}
	offset := func(u uint32) uint32 { return u >> 10 << (u & isFar >> 6) }
	_, length = utf8.DecodeRuneInString(text)
	replacement = text[:length]
	at := offset(unit(0))
	for i := range min(len(text), longestKey) {
		at ^= uint32(text[i])
		u := unit(at)
		if u&(isValue|0xff) != uint32(text[i]) {
			break
		}
		at ^= offset(u)
		if start := int(unit(at) &^ isValue); u&hasLeaf != 0 && start < len(m.replacements) {
			replacement, _, _ = strings.Cut(m.replacements[start:], "\x00")
			length = i + 1
		}
	}
	return replacement, length
}
