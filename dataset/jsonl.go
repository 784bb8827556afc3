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
	"unicode/utf8"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/ir"
)

const maxLineBytes = 64 << 20

// readRecords reads JSON Lines. A line is an object with a key for each input, or the value of the only input.
func (l *loader) readRecords(t *table, file *io.SectionReader, inputs []input) error {
	lines := bufio.NewScanner(sheet.Text(file))
	lines.Buffer(nil, maxLineBytes)
	r := recordReader{loader: l, records: l.newRecords(t), inputs: inputs}
	garbled := false
	for line := 1; lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		r.records.begin(line)
		if err := r.read(lines.Bytes()); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if !garbled && bytes.ContainsRune(lines.Bytes(), utf8.RuneError) {
			garbled = true
			l.notef("%s: line %d has a character that was lost in decoding; if the file is not UTF-8, save it as that", t.path, line)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is over %d bytes; write one sample a line, and save samples so large as arrays", maxLineBytes)
	}
	if r.keys == nil {
		return cmp.Or(lines.Err(), errNoSamples)
	}
	return lines.Err()
}

// recordReader reads lines by the keys of the first.
type recordReader struct {
	*loader
	records *records
	inputs  []input
	keys    []string // for each input; "" for a fed-back one that has none
	label   string   // may be ""
}

func (r *recordReader) read(line []byte) error {
	record, err := parseRecord(line)
	if err != nil {
		return err
	}
	if err := r.settleKeys(slices.Sorted(maps.Keys(record))); err != nil {
		return err
	}
	for i, key := range slices.Concat(r.keys, []string{r.label}) {
		if key == "" {
			continue
		}
		tensor, err := tensorOf(record[key])
		switch {
		case err != nil:
			err = fmt.Errorf("%q %w", key, err)
		case key == r.label:
			err = r.records.add(labelsName, tensor)
		default:
			err = r.records.addInput(r.inputs[i], r.inputs[i].folded(tensor))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settleKeys chooses among the keys of the first line, and checks that no later line brings a label that it lacks.
func (r *recordReader) settleKeys(held []string) (err error) {
	label := r.labelKey(held, r.inputs)
	switch {
	case r.keys != nil && r.label == "" && label != "":
		return fmt.Errorf("it has a %q, but the first sample has none; give every line one", label)
	case r.keys != nil:
		return nil
	case r.LabelColumn != "" && label != r.LabelColumn:
		return fmt.Errorf("--label-column %q is not among the keys %s", r.LabelColumn, quoted(held))
	}
	r.label = label
	r.keys, err = r.match(slices.DeleteFunc(held, func(key string) bool { return key == label }), r.inputs)
	return err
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

// tensorOf converts a number, boolean or string, or nested lists of one of them.
func tensorOf(value any) (ir.Tensor, error) {
	shape, leaves, err := flatten(value)
	if err != nil {
		return ir.Tensor{}, err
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

// flatten gives the shape of nested lists, and their items in order.
func flatten(value any) (ir.Shape, []any, error) {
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
				return nil, nil, errors.New("has lists of different lengths; pad them to one")
			}
			next = append(next, list...)
		}
		shape, leaves = append(shape, len(first)), next
	}
	if len(leaves) == 0 {
		return nil, nil, errors.New("is empty; give it values or remove the line")
	}
	return shape, leaves, nil
}
