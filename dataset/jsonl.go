package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/ir"
)

const maxLineBytes = 256 << 20

// readRecords reads JSON Lines. A line is an object with a key for each input, or the value of the only input.
func (l *loader) readRecords(t *table, file *io.SectionReader, inputs []input) error {
	lines := bufio.NewScanner(sheet.Text(file))
	lines.Buffer(nil, maxLineBytes)
	records := l.newRecords(t)
	var keys []string // for each input, and then for the label
	for line := 1; lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		record, err := parseRecord(lines.Bytes())
		if err == nil && keys == nil {
			keys, err = l.keysOf(record, inputs)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		records.begin(line)
		for i, key := range keys {
			if key == "" {
				continue
			}
			tensor, err := tensorOf(record[key])
			if err != nil {
				return fmt.Errorf("line %d: %q %w", line, key, err)
			}
			if i == len(inputs) {
				err = records.add(labelsName, tensor)
			} else {
				err = records.addInput(inputs[i], inputs[i].folded(tensor))
			}
			if err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is over %d bytes; save samples so large as arrays", maxLineBytes)
	}
	if keys == nil {
		return cmp.Or(lines.Err(), errNoSamples)
	}
	return lines.Err()
}

func parseRecord(line []byte) (map[string]any, error) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	if rest := bytes.TrimSpace(line[decoder.InputOffset():]); err == nil && len(rest) > 0 {
		err = fmt.Errorf("%.20q follows the value", rest)
	}
	if err != nil {
		return nil, fmt.Errorf("%.40q is not one whole JSON value (%w); write one sample a line, with no comments, NaN or list around them", line, err)
	}
	if record, ok := value.(map[string]any); ok {
		return record, nil
	}
	return map[string]any{"value": value}, nil
}

// keysOf names the key of each input and then that of the label. A key is "" where there is none.
func (l *loader) keysOf(record map[string]any, inputs []input) ([]string, error) {
	held := slices.Sorted(maps.Keys(record))
	labelKey := l.LabelColumn
	if labelKey != "" && record[labelKey] == nil {
		return nil, fmt.Errorf("--label-column %q is not among the keys %s", labelKey, quoted(held))
	}
	for _, key := range []string{"label", labelsName} {
		if labelKey == "" && record[key] != nil && !slices.ContainsFunc(inputs, named(key)) {
			labelKey = key
		}
	}
	keys, err := l.match(slices.DeleteFunc(held, func(key string) bool { return key == labelKey }), inputs)
	return append(keys, labelKey), err
}

// tensorOf converts a number, boolean or string, or nested lists of one of them.
func tensorOf(value any) (ir.Tensor, error) {
	shape, leaves := ir.Shape{}, []any{value}
	for len(leaves) > 0 {
		first, isList := leaves[0].([]any)
		if !isList {
			break
		}
		var next []any
		for _, leaf := range leaves {
			list, isList := leaf.([]any)
			if !isList || len(list) != len(first) {
				return ir.Tensor{}, errors.New("has lists of different lengths; pad them to one")
			}
			next = append(next, list...)
		}
		shape, leaves = append(shape, len(first)), next
	}
	if len(leaves) == 0 {
		return ir.Tensor{}, errors.New("is empty; give it values or remove the line")
	}
	var texts []string
	var ints []int64 // kept while every number is whole, since a float64 cannot hold all of them
	var reals []float64
	for _, leaf := range leaves {
		switch leaf := leaf.(type) {
		case string:
			texts = append(texts, leaf)
		case bool:
			n := map[bool]int64{true: 1}[leaf]
			ints, reals = append(ints, n), append(reals, float64(n))
		case json.Number:
			if n, err := leaf.Int64(); err == nil {
				ints = append(ints, n)
			}
			x, _ := leaf.Float64() // One out of range is infinite, and is refused as that.
			reals = append(reals, x)
		case nil:
			return ir.Tensor{}, errors.New("is missing or holds null; fill it in or remove the line")
		default:
			return ir.Tensor{}, errors.New("holds objects, or lists of different depths; write one sample a line, as numbers or strings in lists")
		}
	}
	switch len(leaves) {
	case len(texts):
		return ir.NewStrings(shape, texts), nil
	case len(ints):
		return ir.NewTensor(shape, ints), nil
	case len(reals):
		return ir.NewTensor(shape, reals), nil
	}
	return ir.Tensor{}, fmt.Errorf("has the text %.40q among numbers; mend or remove the line", texts[0])
}
