package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"github.com/qtool-dev/qtool/ir"
)

var (
	errNull   = errors.New("is missing or holds null; fill it in or remove the line")
	errNested = errors.New("holds objects, or lists of different depths; write one sample a line, as numbers or strings in lists")
	errRagged = errors.New("has lists of different lengths; pad them to one")
)

// tensorOf converts valid JSON: a number, boolean or string, or nested lists of one of them. It goes through the text
// once for the shape and once for the values, since a tree of them would take fifty times the text's memory.
// Numbers lose nothing on their way to the wanted type.
func tensorOf(value []byte, wanted ir.DType) (ir.Tensor, error) {
	shape, err := shapeOf(value)
	if err != nil {
		return ir.Tensor{}, err
	}
	var texts []string
	whole := wanted != ir.Float32 // A float64 cannot hold every int64.
	for leaf := range leaves(value) {
		if leaf[0] == '"' {
			var text string
			_ = json.Unmarshal(leaf, &text) // It is valid.
			texts = append(texts, text)
		} else if whole {
			_, err := strconv.ParseInt(digitsOf(leaf), 10, 64)
			whole = err == nil
		}
	}
	switch {
	case len(texts) == shape.Elements():
		return ir.NewStrings(shape, texts), nil
	case len(texts) > 0:
		return ir.Tensor{}, fmt.Errorf("has the text %.40q among numbers; mend or remove the line", texts[0])
	case whole:
		return numbersOf[int64](value, shape, func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) }), nil
	case wanted == ir.Float32:
		return numbersOf[float32](value, shape, parseReal), nil
	}
	return numbersOf[float64](value, shape, parseReal), nil
}

func parseReal(s string) (float64, error) { return strconv.ParseFloat(s, 64) }

func numbersOf[T int64 | float32 | float64, Parsed int64 | float64](value []byte, shape ir.Shape, parse func(string) (Parsed, error)) ir.Tensor {
	numbers := make([]T, 0, shape.Elements())
	for leaf := range leaves(value) {
		x, _ := parse(digitsOf(leaf)) // One out of range is infinite, and is refused as that.
		numbers = append(numbers, T(x))
	}
	return ir.NewTensor(shape, numbers)
}

func digitsOf(leaf []byte) string {
	switch leaf[0] {
	case 't':
		return "1"
	case 'f':
		return "0"
	}
	return string(leaf)
}

// shapeOf checks that nested lists make a tensor. The first leaf sets its rank, and the first list at a depth its size.
func shapeOf(value []byte) (ir.Shape, error) {
	var shape ir.Shape
	var items []int // so far, in each list that is open
	for token := range tokens(value) {
		depth := len(items)
		if token[0] == ']' {
			switch n := items[depth-1]; {
			case shape == nil:
				return nil, errors.New("is empty; give it values or remove the line")
			case n == 0, shape[depth-1] != 0 && shape[depth-1] != n:
				return nil, errRagged
			default:
				shape[depth-1], items = n, items[:depth-1]
			}
			continue
		}
		if depth > 0 {
			items[depth-1]++
		}
		switch {
		case token[0] == 'n':
			return nil, errNull
		case token[0] == '{', token[0] == '[' && shape != nil && depth == len(shape):
			return nil, errNested
		case token[0] == '[':
			items = append(items, 0)
		case shape == nil:
			shape = make(ir.Shape, depth)
		case depth < len(shape):
			return nil, errRagged
		}
	}
	if shape == nil {
		return nil, errNull
	}
	return shape, nil
}

func leaves(value []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for token := range tokens(value) {
			if token[0] != '[' && token[0] != ']' && !yield(token) {
				return
			}
		}
	}
}

// tokens yields the brackets, braces, strings, numbers and words of valid JSON.
func tokens(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start, end := 0, 1; start < len(text); start, end = end, end+1 {
			switch text[start] {
			case ',', ':', ' ', '\t', '\r', '\n':
				continue
			case '[', ']', '{', '}':
			case '"':
				for ; text[end] != '"'; end++ {
					if text[end] == '\\' {
						end++
					}
				}
				end++
			default:
				for end < len(text) && bytes.IndexByte([]byte(",]} \t\r\n"), text[end]) < 0 {
					end++
				}
			}
			if !yield(text[start:end]) {
				return
			}
		}
	}
}
