package sheet

import (
	"bufio"
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/lists"
)

// separatorOf picks the first candidate that divides most rows. A comma comes late, as it may be a decimal mark.
func separatorOf(sample []byte) rune {
	candidates := []rune{'\t', ';', ','}
	divided := func(separator rune) (count, of int) {
		reader := rowReader{text: bufio.NewReader(bytes.NewReader(sample)), separator: separator, lazyQuotes: true}
		rows, _ := reader.take(sampleRows)
		return len(rows) - lists.Count(rows, func(r Row) bool { return len(r.Cells) == 1 }), len(rows)
	}
	counts := make([]int, len(candidates))
	for i, separator := range candidates {
		counts[i], _ = divided(separator)
	}
	if i := slices.IndexFunc(counts, func(n int) bool { return 2*n > slices.Max(counts) }); i >= 0 {
		return candidates[i]
	}
	if count, of := divided(' '); count == of { // as numpy.savetxt writes
		return ' '
	}
	return ','
}

// findData sets the header and leaves the rows from the first of data on pending.
func (s *Sheet) findData(rows []Row, isValue func(string) bool) {
	widths := map[int]int{}
	for _, row := range rows {
		if slices.ContainsFunc(row.Cells, isValue) {
			if widths[len(row.Cells)]++; widths[len(row.Cells)] >= widths[s.Width] {
				s.Width = len(row.Cells)
			}
		}
	}
	filled := func(r Row) int { return lists.Count(r.Cells, func(cell string) bool { return cell != "" }) }
	for i, row := range rows {
		if s.Header.Cells == nil && !slices.ContainsFunc(row.Cells, isValue) {
			row.uncomment(s.reader.separator)
		}
		values, wide, headed := lists.Count(row.Cells, isValue), len(row.Cells) >= s.Width, s.Header.Cells != nil
		switch {
		case !headed && wide && numbersColumns(row.Cells):
			s.Header, s.GuessedHeader = row, values == len(row.Cells)
		case values > 0 && (wide || headed || values == filled(row)):
			s.pending, s.Width = rows[i:], max(s.Width, len(s.Header.Cells))
			return
		case wide && filled(row) > filled(s.Header):
			s.Header = row
		}
	}
}

// numbersColumns reports whether the numbers in a row are 0, 1, 2 and so on, as in a header by pandas.
func numbersColumns(cells []string) bool {
	next := 0
	for _, cell := range cells {
		if cell == strconv.Itoa(next) {
			next++
		} else if isNumber(cell) {
			return false
		}
	}
	return next >= 3 || next > 0 && cells[0] == ""
}

// uncomment drops the mark that numpy.savetxt puts ahead of a header.
func (r *Row) uncomment(separator rune) {
	if separator == ' ' && r.Cells[0] == "#" {
		r.Cells = r.Cells[1:]
	} else if name, ok := strings.CutPrefix(r.Cells[0], "# "); ok {
		r.Cells[0] = name
	}
}
