package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/ir"
)

const maxLineBytes = 64 << 20

// readRecords reads JSON Lines. A line is an object with a key for each input, or the value of the only input.
func (l *loader) readRecords(t *table, file *io.SectionReader, inputs []input) error {
	r := recordReader{loader: l, records: l.newRecords(t), inputs: inputs}
	t.whole = map[string]bool{}
	err := l.eachLine(t.path, file, func(number int, line []byte) error {
		r.records.begin(number)
		return r.read(line)
	})
	if r.keys == nil {
		return cmp.Or(err, errNoSamples)
	}
	return err
}

// errEnough ends the reading of a file, and is no fault.
var errEnough = errors.New("enough was read")

// eachLine visits the lines that are not blank, and gathers their faults.
func (l *loader) eachLine(path string, file io.Reader, visit func(number int, line []byte) error) error {
	lines := bufio.NewScanner(sheet.Text(file))
	lines.Buffer(nil, maxLineBytes)
	garbled := false
	var bad badRows
	for line := 1; lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		err := visit(line, lines.Bytes())
		if errors.Is(err, errEnough) || err != nil && !bad.add(fmt.Sprint("line ", line), fmt.Errorf("line %d: %w", line, err)) {
			break
		}
		garbled = garbled || l.noteGarbled(path, line, lines.Bytes())
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is over %d bytes; write one sample a line, and save samples so large as arrays", maxLineBytes)
	}
	return cmp.Or(lines.Err(), bad.err())
}

// noteGarbled reports whether a text that starts on a line lost a character in decoding.
func (l *loader) noteGarbled(path string, line int, text []byte) bool {
	before, _, garbled := bytes.Cut(text, []byte(string(utf8.RuneError)))
	if garbled {
		line += bytes.Count(before, []byte("\n"))
		l.notef("%s: line %d has a character that was lost in decoding; if the file is not UTF-8, save it as that", path, line)
	}
	return garbled
}

// recordReader reads lines by the keys of the first.
type recordReader struct {
	*loader
	records *records
	inputs  []input
	keys    []string // for each input; "" for a fed-back one that has none
	label   string   // may be ""
}

func (r *recordReader) read(line []byte) error {
	record, err := parseRecord(line)
	if err != nil {
		return err
	}
	if err := r.settleKeys(slices.Sorted(maps.Keys(record))); err != nil {
		return err
	}
	for i, key := range slices.Concat(r.keys, []string{r.label}) {
		if key == "" {
			continue
		}
		wanted := ir.Float64
		if key != r.label {
			wanted = r.inputs[i].dtype()
		}
		tensor, err := tensorOf(record[key], wanted)
		switch {
		case err != nil:
			err = fmt.Errorf("%q %w", key, err)
		case key == r.label:
			err = r.records.add(labelsName, tensor)
		default:
			in, whole := r.inputs[i], r.records.table.whole
			whole[in.port] = (whole[in.port] || len(r.records.lines) == 1) && !bytes.ContainsAny(record[key], ".eE")
			err = r.records.addInput(in, in.folded(tensor))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settleKeys chooses among the keys of the first line, and checks that no later line brings a label that it lacks.
func (r *recordReader) settleKeys(held []string) (err error) {
	label := r.labelKey(held, r.inputs)
	switch {
	case r.keys != nil && r.label == "" && label != "":
		return fmt.Errorf("it has a %q, but the first sample has none; give every line one", label)
	case r.keys != nil:
		return nil
	case r.LabelColumn != "" && label != r.LabelColumn:
		return fmt.Errorf("--label-column %q is not among the keys %s", r.LabelColumn, quoted(held))
	}
	r.label = label
	r.keys, err = r.match(slices.DeleteFunc(held, func(key string) bool { return key == label }), r.inputs)
	return err
}

func parseRecord(line []byte) (record map[string]json.RawMessage, err error) {
	if line = bytes.TrimSpace(line); line[0] == '{' {
		err = json.Unmarshal(line, &record)
	} else if record = (map[string]json.RawMessage{"value": line}); !json.Valid(line) {
		err = json.Unmarshal(line, new(any))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && json.Valid(line[:syntax.Offset-1]) {
		err = fmt.Errorf("%.20q follows the value", line[syntax.Offset-1:])
	}
	if err != nil {
		return nil, fmt.Errorf("%.40q is not one whole JSON value (%w); write one sample a line, with no comments, NaN or list around them", line, err)
	}
	return record, nil
}
