// Package sheet reads tables in the forms that spreadsheets and scripts save as text.
package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// The separator and the header are found from the start of the file.
const (
	sampleBytes = 1 << 20
	sampleRows  = 50
	sampleCells = 1 << 19
)

// Row is a line that is not blank. Its cells have no spaces around them, and the last is not empty.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns cell i, which is empty past the end of the row.
func (r Row) Cell(i int) string {
	if i >= len(r.Cells) {
		return ""
	}
	return r.Cells[i]
}

// Sheet is a table that is being read.
type Sheet struct {
	// Header has no cells if the table has none. First is the first row of data.
	Header, First Row
	// Width is the number of columns.
	Width int
	// StandsAlone, if it is set, tells a row of one cell from a stray note.
	StandsAlone func(cell string) bool
	// GuessedHeader says that the header is 0, 1, 2 and so on, as pandas writes it, and so could be data.
	GuessedHeader bool

	reader  rowReader
	pending []Row
	marks   marks
}

// Open finds the table in a file, below any title. A row of data has a number, or a cell that isValue accepts.
func Open(file io.Reader, isValue func(cell string) bool) (*Sheet, error) {
	text, sample, err := peek(file)
	if err != nil {
		return nil, err
	}
	s := &Sheet{reader: rowReader{text: text, separator: separatorOf(sample)}}
	rows, err := s.reader.take(sampleRows)
	if err != nil {
		return nil, err
	}
	if s.findData(rows, func(cell string) bool { return isNumber(cell) || isTruth(cell) || isValue(cell) }); len(s.pending) == 0 {
		return nil, errors.New("found no rows of numbers or file names; give one sample a row (text needs --tokenizer, or JSON Lines for an input of strings)")
	}
	s.First = s.pending[0]
	return s, nil
}

func peek(file io.Reader) (text *bufio.Reader, sample []byte, err error) {
	text = bufio.NewReaderSize(Text(file), sampleBytes)
	sample, _ = text.Peek(sampleBytes) // A failure to read comes again later.
	if bytes.IndexByte(sample, 0) >= 0 {
		err = errors.New("not text in UTF-8, or in UTF-16 with a byte-order mark; save it as CSV UTF-8")
	}
	return text, sample, err
}

// Rows yields the rows of data, once. It ends with an error if their numbers could be read in two ways.
func (s *Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var err error
		for rows := s.pending; len(rows) > 0 && err == nil; rows, err = s.reader.take(1) {
			for _, row := range rows {
				if !yield(row, s.checkWidth(row)) {
					return
				}
			}
		}
		if err == nil {
			err = s.marks.check(s.reader.separator)
		}
		if err != nil {
			yield(Row{}, err)
		}
	}
}

func (s *Sheet) checkWidth(row Row) error {
	switch n := len(row.Cells); {
	case n > s.Width:
		return fmt.Errorf("line %d has %d cells, but the table has %d columns; mend or remove the row", row.Line, n, s.Width)
	case n == 1 && s.Width > 1 && (s.StandsAlone == nil || !s.StandsAlone(row.Cells[0])):
		return fmt.Errorf("line %d holds only %.40q, but the table has %d columns; remove it", row.Line, row.Cells[0], s.Width)
	}
	return nil
}

// Column finds a column by its name, in any letter case, or returns -1.
func (s *Sheet) Column(name string) int {
	if i := slices.Index(s.Header.Cells, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.Header.Cells, func(cell string) bool { return strings.EqualFold(cell, name) })
}

// Place names a cell for a message.
func (s *Sheet) Place(row Row, column int) string {
	place := fmt.Sprintf("line %d, column %d", row.Line, column+1)
	if name := s.Header.Cell(column); name != "" {
		place += fmt.Sprintf(" (%.40q)", name)
	}
	return place
}
