package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// textName is the name of the column or key that holds text.
const textName = "text"

// chatKeys hold conversations, which only the model's own template can lay out.
var chatKeys = []string{"messages", "conversations"}

// document is the text of a line or a row.
type document struct {
	text string
	line int
	// label is nil if the file has none.
	label func() (ir.Tensor, error)
}

func isPlain(path string) bool { return extension(path) == ".txt" || extension(path) == ".md" }

// holdsText looks at the start of a file. Numbers under the name of an input come before any text beside them.
func (l *loader) holdsText(path string, s *Set) bool {
	if kindOf(path) < recordFiles && !isPlain(path) || len(l.Columns) > 0 {
		return false
	}
	file, err := l.open(path)
	switch {
	case err != nil:
		return false
	case extension(path) == ".md", l.Text.Column != "":
		return true
	case isPlain(path):
		return sheet.IsProse(file, namesSamples)
	case kindOf(path) == tableFiles:
		table, err := sheet.OpenProse(file)
		if err != nil {
			return false
		}
		r, _ := l.newSheetReader(table, path) // A fault comes again when it is read.
		named := slices.ContainsFunc(s.inputs(), func(in input) bool { return in.port != textName && r.columnsOf(in, lists.Below(r.Width)) != nil })
		return !named && len(r.textColumns()) > 0 && !slices.ContainsFunc(r.First.Cells, namesSamples)
	}
	lines := bufio.NewScanner(sheet.Text(file))
	for lines.Buffer(nil, maxLineBytes); lines.Scan(); {
		if len(bytes.TrimSpace(lines.Bytes())) > 0 {
			record, _ := parseRecord(lines.Bytes())
			return l.recordHoldsText(record, s)
		}
	}
	return false
}

func (l *loader) recordHoldsText(record map[string]json.RawMessage, s *Set) bool {
	var texts, numbers bool
	label := l.labelKey(slices.Collect(maps.Keys(record)), nil)
	for key, value := range record {
		isList := bytes.HasPrefix(value, []byte("[")) && !bytes.Contains(value, []byte(`"`))
		if isList && (slices.ContainsFunc(s.inputs(), named(key)) || s.madeUp && slices.Contains(idNames, key)) {
			return false
		}
		texts = texts || key != label && isString(value) || slices.Contains(chatKeys, key)
		numbers = numbers || key != label && isList
	}
	return texts && !numbers || isString(record[textName]) || string(record[textName]) == "null"
}

func isString(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte(`"`)) }

// eachDocument visits the lines of plain text or of JSON Lines, or the rows of a table.
func (l *loader) eachDocument(path string, visit func(document) error) error {
	file, err := l.open(path)
	switch {
	case err != nil:
		return err
	case isPlain(path) && l.Text.Column == "":
		return l.eachLine(path, file, func(number int, line []byte) error {
			return visit(document{text: string(bytes.TrimSpace(line)), line: number})
		})
	case kindOf(path) == recordFiles:
		r := textRecords{loader: l, path: path}
		return cmp.Or(l.eachLine(path, file, func(number int, line []byte) error { return r.read(number, line, visit) }), r.checkSplit())
	}
	table, err := sheet.OpenProse(file)
	if err != nil {
		return err
	}
	r, err := l.newSheetReader(table, path)
	if err != nil {
		return err
	}
	return r.eachText(visit)
}

// textColumns lists the columns that may hold the text.
func (r sheetReader) textColumns() []int {
	if column := r.Column(textName); column >= 0 {
		return []int{column}
	}
	return slices.DeleteFunc(lists.Below(r.Width), func(column int) bool {
		return column == r.labelColumn || column == r.splitColumn || r.First.Cell(column) == "" || r.First.IsNumber(column)
	})
}

func (r sheetReader) eachText(visit func(document) error) (err error) {
	var column int
	if candidates := r.textColumns(); r.Text.Column != "" {
		column, err = r.find("--text-column", r.Text.Column)
	} else if len(candidates) == 1 {
		column = candidates[0]
	} else {
		err = fmt.Errorf("%d of the columns %s hold text; choose one with --text-column, by name or number", len(candidates), quoted(r.Header.Cells))
	}
	if err != nil {
		return err
	}
	r.noteSplits()
	garbled := false
	return r.eachRow(func(row sheet.Row) error {
		d := document{text: row.Cell(column), line: row.Line}
		if d.text == "" {
			r.notef("%s: skipped the rows that have no text", r.path)
			return nil
		}
		if garbled = garbled || r.noteGarbled(r.path, row.Line, []byte(d.text)); r.labelColumn >= 0 {
			d.label = func() (ir.Tensor, error) {
				label, err := r.label(row)
				return label.tensor(), err
			}
		}
		return visit(d)
	})
}

// textRecords reads lines of JSON by the keys of the first.
type textRecords struct {
	*loader
	path, key, label string
	// hasSplits says that lines name their split, and inSplit that one is in the chosen one.
	hasSplits, inSplit bool
}

func (r *textRecords) read(number int, line []byte, visit func(document) error) error {
	record, err := parseRecord(line)
	if err == nil && r.key == "" {
		err = r.settleKeys(record)
	}
	if err != nil {
		return err
	}
	var split string
	if json.Unmarshal(record["split"], &split) == nil && r.Split != "" {
		if r.hasSplits, r.usedSplit = true, true; loose(split) != loose(r.Split) {
			return nil
		}
		r.inSplit = true
	}
	d := document{line: number}
	if !isString(record[r.key]) || json.Unmarshal(record[r.key], &d.text) != nil {
		return fmt.Errorf("%q is missing or is no string; mend or remove the line", r.key)
	} else if strings.TrimSpace(d.text) == "" {
		r.notef("%s: skipped the lines that have no text", r.path)
		return nil
	}
	if r.label != "" {
		d.label = func() (ir.Tensor, error) {
			label, err := tensorOf(record[r.label], ir.Float64)
			if err != nil {
				err = fmt.Errorf("%q %w", r.label, err)
			}
			return label, err
		}
	}
	return visit(d)
}

// settleKeys marks its faults as unfit, since every line would repeat them.
func (r *textRecords) settleKeys(record map[string]json.RawMessage) error {
	held := slices.Sorted(maps.Keys(record))
	r.label = r.labelKey(held, nil)
	texts := slices.DeleteFunc(slices.Clone(held), func(key string) bool { return key == r.label || key == "split" || !isString(record[key]) })
	switch wanted := cmp.Or(r.Text.Column, textName); {
	case r.LabelColumn != "" && r.label != r.LabelColumn:
		return unfit{fmt.Errorf("--label-column %q is not among the keys %s", r.LabelColumn, quoted(held))}
	case record[wanted] != nil:
		r.key = wanted
	case slices.ContainsFunc(chatKeys, func(key string) bool { return record[key] != nil }):
		return unfit{errors.New(`it holds a chat; lay each one out with the model's chat template, and save that under the key "text"`)}
	case r.Text.Column == "" && len(texts) == 1:
		r.key = texts[0]
	default:
		return unfit{fmt.Errorf("found no text under the key %q; choose among %s with --text-column", wanted, quoted(texts))}
	}
	return nil
}

func (r *textRecords) checkSplit() error {
	if r.hasSplits && !r.inSplit {
		return fmt.Errorf("no line is in --split %q; check its spelling", r.Split)
	}
	return nil
}
