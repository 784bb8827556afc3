package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/internal/tokenizer"
	"github.com/qtool-dev/qtool/ir"
)

// readSource reads files as text if they hold that and the set takes it, and otherwise by their kind.
func (l *loader) readSource(source string, entries []entry, s *Set) []table {
	ports := l.textPorts(s)
	takesStrings := slices.ContainsFunc(s.inputs(), func(in input) bool { return in.DType == ir.String })
	wanted := l.tokenizer != nil || slices.ContainsFunc(l.sets, func(s *Set) bool { return l.textPorts(s) != nil })
	const looked = 8 // The first file may be empty.
	isText := sync.OnceValue(func() bool {
		return wanted && !takesStrings && slices.ContainsFunc(entries[:min(len(entries), looked)], func(e entry) bool { return l.holdsText(e.path, s) })
	})
	switch {
	case ports != nil && l.tokenizer != nil && isText():
		return l.readText(source, entries, ports)
	case s.madeUp && kindOf(entries[0].path) == recordFiles && !isText():
		return l.eachFile(entries, l.readIDLines)
	}
	tables := l.readEntries(source, entries, s.inputs())
	if tables[0].err == nil && l.decoder == nil || !isText() {
		return tables
	} else if ports != nil {
		return []table{{path: source, err: errNoTokenizer}}
	}
	return []table{{path: source, err: unfit{fmt.Errorf("this is text, which fills one row of tokens with its mask, segments and positions, "+
		"but the model has %v; save an array for each input in an .npz file", needed(s.inputs()))}}}
}

// eachFile makes a table of each entry.
func (l *loader) eachFile(entries []entry, read func(*table) error) (tables []table) {
	for _, e := range entries {
		t := table{path: e.path, columns: columns{}}
		if e.label != (label{}) {
			t.label = func(int) label { return e.label }
		}
		t.err = read(&t)
		tables, l.files = append(tables, t), append(l.files, e.path)
	}
	return tables
}

func (l *loader) readText(source string, entries []entry, ports *textPorts) []table {
	l.usedText = true
	t, err := l.tokenizer.parse()
	if err != nil {
		return []table{{path: l.tokenizer.name, err: err}}
	}
	if scores := ports.logits(t); scores > 0 {
		ports.vocabulary = cmp.Or(ports.vocabulary, scores)
		return l.readRunningText(source, entries, ports, t)
	}
	if special := len(t.Before) + len(t.After); ports.length <= special {
		return []table{{path: source, err: unfit{fmt.Errorf("input %s has no room for text beside %d special tokens; give token ids", ports.byRole[tokenRole], special)}}}
	}
	tables := l.eachFile(entries, func(file *table) error { return l.readSentences(file, ports, t) })
	if tables = slices.DeleteFunc(tables, func(t table) bool { return errors.Is(t.err, errNoSamples) }); len(tables) == 0 {
		return []table{{path: source, err: errNoSamples}}
	}
	return tables
}

// readSentences makes a sample of each line or row. It is tokenized when it is read, so that --limit saves that work.
func (l *loader) readSentences(t *table, ports *textPorts, with *tokenizer.Tokenizer) error {
	records, texts := l.newRecords(t), &npy.List{Spool: &l.spool}
	err := l.eachDocument(t.path, func(d document) error {
		records.begin(d.line)
		if d.label != nil {
			label, err := d.label()
			if err := cmp.Or(err, records.add(labelsName, label)); err != nil {
				return err
			}
		}
		return texts.Append(ir.NewStrings(ir.Shape{}, []string{d.text}))
	})
	if err == nil && texts.Len() == 0 {
		return errNoSamples
	}
	ports.fill(t, texts.Len(), func(row int) (tokenizer.Frame, error) {
		text, err := texts.Row(row, nil)
		if err != nil {
			return tokenizer.Frame{}, err
		}
		return with.Frame(text.Strings()[0], ports.length, !ports.open)
	})
	return err
}
