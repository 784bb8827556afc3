package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
)

// sheetReader is a CSV or TSV file whose special columns are known. They are -1 if it has none.
type sheetReader struct {
	*loader
	*sheet.Sheet
	path                     string
	labelColumn, splitColumn int
}

func (l *loader) newSheetReader(s *sheet.Sheet, path string) (r sheetReader, err error) {
	r = sheetReader{l, s, path, max(s.Column("label"), s.Column(labelsName)), s.Column("split")}
	if l.LabelColumn != "" {
		r.labelColumn, err = r.find("--label-column", l.LabelColumn)
	}
	return r, err
}

func (r sheetReader) noteSplits() {
	if r.splitColumn >= 0 && r.Split == "" {
		r.notef("%s: using the rows of every split; choose one with --split", r.path)
	}
}

// readSheet reads a table of numbers, with a sample in each row, or a manifest of files.
func (l *loader) readSheet(t table, file io.Reader, inputs []input) ([]table, error) {
	s, err := sheet.Open(file, namesFile)
	if err != nil {
		return nil, err
	}
	if s.GuessedHeader {
		l.notef("%s: took line %d (0, 1, 2...) for a header; if it is a sample, put a header above it", t.path, s.Header.Line)
	}
	r, err := l.newSheetReader(s, t.path)
	if err != nil {
		return nil, err
	}
	r.noteSplits()
	if paths := slices.IndexFunc(s.First.Cells, namesFile); paths >= 0 && len(l.Columns) == 0 {
		if _, columns := r.boxColumns(); columns != nil && kindOf(s.First.Cell(paths)) == imageFiles && !l.givesOneRow() {
			return r.readBoxes(paths, inputs)
		}
		return r.readManifest(paths, inputs), nil
	}
	err = r.readNumbers(&t, inputs)
	return []table{t}, err
}

// find resolves a column's name or number.
func (r sheetReader) find(flag, name string) (int, error) {
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= r.Width {
		return n - 1, nil
	}
	if i := r.Column(name); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%s %q is neither a number from 1 to %d nor among the column names %s", flag, name, r.Width, quoted(r.Header.Cells))
}

// rows yields the rows of the chosen split.
func (r sheetReader) rows() iter.Seq2[sheet.Row, error] {
	if r.Split == "" || r.splitColumn < 0 {
		return r.Rows()
	}
	r.usedSplit = true
	return func(yield func(sheet.Row, error) bool) {
		found, others := false, map[string]bool{}
		for row, err := range r.Rows() {
			if split := row.Cell(r.splitColumn); err == nil && loose(split) != loose(r.Split) {
				others[split] = true
			} else if found = true; !yield(row, err) {
				return
			}
		}
		splits := slices.Sorted(maps.Keys(others))
		if !found {
			yield(sheet.Row{}, fmt.Errorf("no row is in --split %q; the splits are %s", r.Split, quoted(splits)))
		} else if near := suggest.Nearest(r.Split, splits); near != nil {
			r.notef("%s: --split %s leaves out the rows of %s; if they belong to it, spell them alike", r.path, r.Split, quoted(near))
		}
	}
}

// label reads a row's label. The first row says whether labels are numbers or names.
func (r sheetReader) label(row sheet.Row) (label, error) {
	if r.labelColumn < 0 {
		return label{}, nil
	}
	if name := row.Cell(r.labelColumn); name != "" && !r.First.IsNumber(r.labelColumn) {
		return label{name: name}, nil
	}
	number, err := r.Number(row, r.labelColumn)
	return label{number: number, isNumber: true}, err
}

func (r sheetReader) readNumbers(t *table, inputs []input) error {
	chosen, err := r.valueColumns()
	if err != nil {
		return err
	}
	fields, err := r.assign(chosen, inputs)
	if err != nil {
		return unfit{err}
	}
	if err := r.checkOrder(fields); err != nil {
		return err
	}
	records := r.newRecords(t)
	return r.eachRow(func(row sheet.Row) error { return r.addRow(records, row, fields) })
}

// eachRow visits the rows of the chosen split, and gathers their faults.
func (r sheetReader) eachRow(visit func(sheet.Row) error) error {
	var bad badRows
	for row, err := range r.rows() {
		if err == nil {
			err = visit(row)
		}
		if errors.Is(err, errEnough) {
			break
		} else if err != nil && row.Line == 0 { // It is about the whole table.
			return cmp.Or(bad.err(), err)
		} else if err != nil && !bad.add(fmt.Sprint("line ", row.Line), err) {
			break
		}
	}
	return bad.err()
}

func (r sheetReader) addRow(records *records, row sheet.Row, fields []field) (err error) {
	records.begin(row.Line)
	for _, f := range fields {
		values := make([]float64, len(f.columns))
		for i, column := range f.columns {
			if values[i], err = r.Number(row, column); err != nil {
				return err
			}
		}
		if err := records.addInput(f.input, ir.NewTensor(f.shape, values)); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	if r.labelColumn < 0 {
		return nil
	}
	label, err := r.label(row)
	return cmp.Or(err, records.add(labelsName, label.tensor()))
}
