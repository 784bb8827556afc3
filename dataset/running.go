package dataset

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/tokenizer"
)

// These bound what a language model takes of a source. No calibration needs more.
const (
	mostTokens    = 1 << 20
	mostTextBytes = 4 * mostTokens
)

// readRunningText joins the documents of a source with blank lines, and cuts their tokens into windows.
func (l *loader) readRunningText(source string, entries []entry, ports *textPorts, with *tokenizer.Tokenizer) []table {
	var text []byte
	add := func(d document) error {
		if len(text) > 0 && d.text != "" {
			text = append(text, "\n\n"...)
		}
		if text = append(text, d.text...); len(text) > mostTextBytes {
			return errEnough
		}
		return nil
	}
	failed := slices.DeleteFunc(l.eachFile(entries, func(t *table) error {
		if len(text) > mostTextBytes {
			return nil
		} else if !isPlain(t.path) {
			return l.eachDocument(t.path, add)
		}
		whole, err := l.readWhole(t.path)
		_ = add(document{text: whole}) // The next file sees whether it was enough.
		return err
	}), func(t table) bool { return t.err == nil })
	if len(failed) > 0 {
		return failed
	}
	if len(text) > mostTextBytes {
		text = bytes.ToValidUTF8(text[:mostTextBytes], nil)
		l.notef("%s: took the first %d MiB of text, which is about a million tokens", source, mostTextBytes>>20)
	}
	ids, err := with.Encode(string(text))
	if err != nil {
		return []table{{path: l.tokenizer.name, err: err}}
	}
	start := with.Before
	if l.Text.Start != nil {
		start = l.Text.Start
	}
	t := table{path: source, columns: columns{}}
	rows, err := ports.windows(ids, start)
	t.err = err
	ports.fillRows(&t, rows)
	return []table{t}
}

// readWhole reads a file as one document, but not far past what is taken of it.
func (l *loader) readWhole(path string) (string, error) {
	file, err := l.open(path)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(sheet.Text(file), 2*mostTextBytes))
	l.noteGarbled(path, 1, text)
	return string(bytes.TrimSpace(text)), err
}

// windows cuts a long text into rows that each begin with start. What is left over counts only if it is all there is.
func (p *textPorts) windows(ids, start []int) (rows [][]int, err error) {
	room := p.length - len(start)
	if room < 1 {
		return nil, fmt.Errorf("input %s has no room for text after the start tokens %v; give rows of token ids", p.byRole[tokenRole], start)
	}
	least := room
	if p.open && len(ids) < room {
		least = max(1, 2-len(start))
	}
	for window := range slices.Chunk(ids, room) {
		if len(window) >= least {
			rows = append(rows, slices.Concat(start, window))
		}
	}
	if rows == nil {
		return nil, fmt.Errorf("a sample takes %d tokens of text, but it has %d; give more text", least, len(ids))
	}
	return rows, p.checkIDs(slices.Concat(start, ids))
}

func (p *textPorts) fillRows(t *table, rows [][]int) {
	t.texts = rows
	p.fill(t, len(rows), func(row int) (tokenizer.Frame, error) {
		return tokenizer.Frame{IDs: rows[row], Positions: lists.Below(len(rows[row]))}, nil
	})
}
