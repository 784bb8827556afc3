package dataset

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/ir"
)

// sheetReader is a CSV or TSV file whose special columns are known. They are -1 if it has none.
type sheetReader struct {
	*loader
	*sheet.Sheet
	labelColumn, splitColumn int
}

// namesSamples reports whether a cell is the path of a file that a manifest may list.
func namesSamples(cell string) bool {
	return kindOf(cell) != unknownFiles && kindOf(cell) < recordFiles
}

// readSheet reads a table of numbers, with a sample in each row, or a manifest of files.
func (l *loader) readSheet(t table, file io.Reader, inputs []input) ([]table, error) {
	s, err := sheet.Open(file, namesSamples)
	if err != nil {
		return nil, err
	}
	if s.GuessedHeader {
		l.notef("%s: took line %d (0, 1, 2...) for a header; if it is a sample, put a header above it", t.path, s.Header.Line)
	}
	r := sheetReader{l, s, max(s.Column("label"), s.Column(labelsName)), s.Column("split")}
	if l.LabelColumn != "" {
		if r.labelColumn, err = r.find("--label-column", l.LabelColumn); err != nil {
			return nil, err
		}
	}
	if r.splitColumn >= 0 && l.Split == "" {
		l.notef("%s: using the rows of every split; choose one with --split", t.path)
	}
	if paths := slices.IndexFunc(s.First.Cells, namesSamples); paths >= 0 && len(l.Columns) == 0 {
		return r.readManifest(t.path, paths, inputs)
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
			if split := row.Cell(r.splitColumn); err == nil && !strings.EqualFold(split, r.Split) {
				others[split] = true
			} else if found = true; !yield(row, err) {
				return
			}
		}
		if !found {
			yield(sheet.Row{}, fmt.Errorf("no row is in --split %q; the splits are %s", r.Split, quoted(slices.Sorted(maps.Keys(others)))))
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

func (r sheetReader) readManifest(path string, paths int, inputs []input) ([]table, error) {
	if r.labelColumn < 0 && r.splitColumn < 0 && r.Width == 2 {
		r.labelColumn = 1 - paths
	}
	var entries []entry
	for row, err := range r.rows() {
		e := entry{path: filepath.FromSlash(strings.ReplaceAll(row.Cell(paths), `\`, "/"))}
		if err == nil {
			e.label, err = r.label(row)
		}
		if err != nil {
			return nil, err
		}
		if kindOf(e.path) != kindOf(r.First.Cell(paths)) {
			return nil, fmt.Errorf("%s holds %q, which is not a file of the kind of %q", r.Place(row, paths), e.path, r.First.Cell(paths))
		}
		if !filepath.IsAbs(e.path) {
			e.path = filepath.Join(filepath.Dir(path), e.path)
		}
		if _, err := sectionOf(e.path); err != nil {
			return nil, fmt.Errorf("%s: %w; paths start from the manifest's folder", r.Place(row, paths), inFile(e.path, err))
		}
		entries = append(entries, e)
	}
	if r.labelColumn < 0 && r.Width > 1 && r.Header.Cells != nil && (r.splitColumn < 0 || r.Width > 2) {
		r.notef("%s: none of the columns %s is named label; for accuracy, choose one with --label-column", path, quoted(r.Header.Cells))
	}
	return r.readEntries(filepath.Dir(path), entries, inputs)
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
	if err := r.checkOrder(t.path, fields); err != nil {
		return err
	}
	records := r.newRecords(t)
	var values []float64
	for row, err := range r.rows() {
		if err != nil {
			return err
		}
		records.begin(row.Line)
		for _, f := range fields {
			values = values[:0]
			for _, column := range f.columns {
				x, err := r.Number(row, column)
				if err != nil {
					return err
				}
				values = append(values, x)
			}
			if err := records.addInput(f.input, ir.NewTensor(f.shape, values)); err != nil {
				return err
			}
		}
		if r.labelColumn >= 0 {
			label, err := r.label(row)
			if err := cmp.Or(err, records.add(labelsName, label.tensor())); err != nil {
				return err
			}
		}
	}
	return nil
}
