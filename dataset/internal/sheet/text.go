package sheet

import (
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text decodes a file by its byte-order mark, or else as UTF-8, and ends each line with "\n".
func Text(file io.Reader) io.Reader {
	return &lineEnds{r: transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))}
}

// lineEnds is there because spreadsheets on macOS still offer CSV whose lines end in a lone "\r".
type lineEnds struct {
	r       io.Reader
	afterCR bool
}

func (l *lineEnds) Read(buffer []byte) (int, error) {
	n, err := io.ReadFull(l.r, buffer) // A scanner searches a long line again after every short read.
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	kept := buffer[:0]
	for _, b := range buffer[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !l.afterCR {
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}
