package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/lists"
)

// IsProse reports whether most lines at the start of a file are words, and not numbers or what isValue accepts.
func IsProse(file io.Reader, isValue func(cell string) bool) bool {
	sample, _ := io.ReadAll(io.LimitReader(Text(file), sampleBytes/16)) // A failure to read comes again later.
	lead := 0
	for line := range strings.Lines(string(sample)) {
		cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n,;\"", r) })
		if 2*lists.Count(cells, isNumber) < len(cells) && !slices.ContainsFunc(cells, isValue) {
			lead++
		} else if len(cells) > 0 {
			lead--
		}
	}
	return lead > 0 && bytes.IndexByte(sample, 0) < 0
}

// OpenProse finds a table whose cells may be sentences. Those are full of separators, so it takes the one that gives
// the most rows of one width. The first such row is the header, unless it has a number or a sentence.
func OpenProse(file io.Reader) (*Sheet, error) {
	text, sample, err := peek(file)
	if err != nil {
		return nil, err
	}
	// In one column, only a quote at the start of a line means anything.
	s, most := &Sheet{Width: 1, reader: rowReader{separator: 0x1f, plain: true}}, 0
	if _, ok := sampleWith(sample, rowReader{separator: 0x1f}); ok {
		s.reader.plain = false
	}
	for _, reader := range []rowReader{{separator: '\t'}, {separator: ';'}, {separator: ','}, {separator: '\t', plain: true}} {
		rows, _ := sampleWith(sample, reader)
		widths := map[int]int{}
		for _, row := range rows {
			width := len(row.Cells)
			if widths[width]++; width > 1 && widths[width] > max(most, len(rows)/2) && !strings.EqualFold(strings.Join(rows[0].Cells, ""), "text") {
				s.Width, s.reader, most = width, reader, widths[width]
			}
		}
	}
	s.reader.text, s.StandsAlone = text, func(string) bool { return true }
	rows, err := s.reader.take(sampleRows)
	rows = rows[max(0, slices.IndexFunc(rows, func(row Row) bool { return len(row.Cells) >= s.Width })):]
	const longestName = 3 // words
	if len(rows) > 0 && !slices.ContainsFunc(rows[0].Cells, func(cell string) bool { return isNumber(cell) || len(strings.Fields(cell)) > longestName }) {
		s.Header, s.Width, rows = rows[0], len(rows[0].Cells), rows[1:]
	}
	if len(rows) == 0 && err == nil {
		err = errors.New("found no rows of text; give one sample a row")
	}
	if err != nil {
		return nil, err
	}
	s.First, s.pending = rows[0], rows
	return s, nil
}

// sampleWith reads the first rows, as far as it can, and reports whether their quotes were in order.
func sampleWith(sample []byte, reader rowReader) ([]Row, bool) {
	reader.text = bufio.NewReader(bytes.NewReader(sample))
	rows, err := reader.take(sampleRows)
	return rows, err == nil || len(sample) == sampleBytes && len(rows) > 0 && reader.text.Buffered() == 0
}
