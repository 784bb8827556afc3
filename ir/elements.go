package ir

import (
	"fmt"
	"math"
	"strconv"

	"github.com/x448/float16"
)

// elementWords spells the stored elements of a dense tensor.
func elementWords(t Tensor) []string {
	switch t.DType {
	case String:
		return spell(t.Strings(), strconv.Quote)
	case Bool:
		return spell(View[bool](t.Data), number)
	case Float64:
		return spell(View[float64](t.Data), number)
	case Float32, Float16:
		return spell(t.Floats(), number)
	default:
		return spell(t.Ints(), number)
	}
}

// packWords undoes elementWords.
func packWords(dtype DType, words []string) ([]byte, error) {
	if dtype == String {
		return packStrings(words)
	}
	bits := dtype.Bits()
	data := make([]byte, (len(words)*bits+7)/8)
	for i, word := range words {
		stored, ok := storedBits(dtype, word)
		if !ok {
			return nil, fmt.Errorf("element %d is %q, which is no %s", i, word, dtype)
		}
		putBits(data, i, bits, stored)
	}
	return data, nil
}

// putBits sets element i of data, which must still be zero there.
func putBits(data []byte, i, bits int, stored uint64) {
	for bit := 0; bit < bits; bit += 8 {
		at := i*bits + bit
		data[at/8] |= byte(stored>>bit) & byte(1<<min(bits, 8)-1) << (at % 8)
	}
}

func storedBits(dtype DType, word string) (uint64, bool) {
	switch dtype {
	case Bool:
		if word == "true" {
			return 1, true
		}
		return 0, word == "false"
	case Float64:
		x, err := strconv.ParseFloat(word, 64)
		return math.Float64bits(x), err == nil
	case Float32:
		x, err := parseFloat(word)
		return uint64(math.Float32bits(x)), err == nil
	case Float16:
		x, err := parseFloat(word)
		return uint64(float16.Fromfloat32(x).Bits()), err == nil
	default:
		lo, hi := dtype.Limits()
		n, err := strconv.ParseInt(word, 10, 64)
		return uint64(n), err == nil && lo < hi && lo <= n && n <= hi
	}
}

func parseFloat(word string) (float32, error) {
	x, err := strconv.ParseFloat(word, 32)
	return float32(x), err
}

func packStrings(words []string) ([]byte, error) {
	texts := make([]string, len(words))
	for i, word := range words {
		var err error
		if texts[i], err = strconv.Unquote(word); err != nil {
			return nil, fmt.Errorf("element %d is %q; want a string in quotes", i, word)
		}
	}
	return NewStrings(nil, texts).Data, nil
}
