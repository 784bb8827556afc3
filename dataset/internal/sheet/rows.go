package sheet

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// rowReader divides text into rows.
type rowReader struct {
	text       *bufio.Reader
	separator  rune
	lazyQuotes bool
	plain      bool // Quotes are characters like any other.
	line       int
}

// take reads up to n rows. Of very wide ones it takes four, which is enough to find a header and units.
func (r *rowReader) take(n int) (rows []Row, err error) {
	for room := sampleCells; len(rows) < n && room > 0; {
		line := r.line + 1
		cells, err := r.cells()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return rows, err
		}
		width := 0
		for i := range cells {
			if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
				width = i + 1
			}
		}
		if width > 0 {
			rows, room = append(rows, Row{line, cells[:width]}), room-min(len(cells), sampleCells/4)
		}
	}
	return rows, nil
}

// cells reads the next row. Only one with quotes goes through encoding/csv, which takes some 70 bytes a cell.
func (r *rowReader) cells() ([]string, error) {
	before := r.line
	record, err := r.record()
	switch {
	case err != nil:
		return nil, err
	case strings.Contains(record, `"`) && !r.plain:
	case r.separator == ' ':
		return slices.DeleteFunc(strings.Split(record, " "), func(cell string) bool { return strings.TrimSpace(cell) == "" }), nil
	default:
		return strings.Split(record, string(r.separator)), nil
	}
	quoted := csv.NewReader(strings.NewReader(record))
	quoted.Comma, quoted.LazyQuotes, quoted.TrimLeadingSpace = r.separator, r.lazyQuotes, r.separator != '\t'
	cells, err := quoted.Read()
	if failure, ok := errors.AsType[*csv.ParseError](err); ok {
		failure.StartLine, failure.Line = before+failure.StartLine, before+failure.Line
		return nil, fmt.Errorf("%w; put a cell that has a quote in quotes, and double its own", err)
	}
	return cells, err
}

// record reads a line, and those that follow while a quote is open.
func (r *rowReader) record() (string, error) {
	var lines []string
	for quotes := 0; lines == nil || quotes%2 == 1 && !r.plain; {
		line, err := r.text.ReadString('\n')
		if err == io.EOF && line == "" && lines != nil {
			break
		}
		if err != nil && (err != io.EOF || line == "") {
			return "", err
		}
		lines, quotes = append(lines, line), quotes+strings.Count(line, `"`)
		r.line++
	}
	return strings.Join(lines, ""), nil
}
