package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

var idNames = []string{"tokens", "input_ids"}

// idMask marks the padding among ids, which a decoder must not see.
const idMask = "attention_mask"

// idName picks the array or key that holds a decoder's tokens.
func idName(held []string) (string, error) {
	held = slices.DeleteFunc(held, func(name string) bool { return name == labelsName || name == "label" || name == idMask })
	if at := slices.IndexFunc(idNames, func(name string) bool { return slices.Contains(held, name) }); at >= 0 {
		return idNames[at], nil
	} else if len(held) == 1 {
		return held[0], nil
	}
	return "", unfit{fmt.Errorf("found %s, but a language model takes text, or token ids named \"tokens\" or \"input_ids\"", quoted(held))}
}

// readIDLines reads JSON Lines whose rows of ids may differ in length.
func (l *loader) readIDLines(t *table) error {
	file, err := l.open(t.path)
	if err != nil {
		return err
	}
	records, total := l.newRecords(t), 0
	err = l.eachLine(t.path, file, func(number int, line []byte) error {
		record, err := parseRecord(line)
		if err != nil {
			return err
		}
		name, err := idName(slices.Sorted(maps.Keys(record)))
		if err != nil {
			return err
		} else if total > 2*mostTokens { // Masks count too.
			return errEnough
		}
		records.begin(number)
		for _, keys := range [][2]string{{name, idNames[0]}, {idMask, idMask}} {
			if record[keys[0]] == nil {
				continue
			}
			values, err := tensorOf(record[keys[0]], ir.Int64)
			if err != nil {
				return fmt.Errorf("%q %w", keys[0], err)
			}
			if err := records.add(keys[1], values); err != nil {
				return err
			}
			total += values.Shape.Elements()
		}
		return nil
	})
	if total == 0 {
		return cmp.Or(err, errNoSamples)
	}
	return err
}

// idTable turns the ids of a table into a decoder's texts. A flat array, or a row that no cache holds, is cut into windows.
func (l *loader) idTable(t table, s *Set) (table, error) {
	name, err := idName(slices.Sorted(maps.Keys(t.columns)))
	if err != nil {
		return t, err
	}
	ids, flat, err := openIDs(t.columns[name])
	var masks column
	if open := t.columns[idMask]; open != nil && err == nil {
		if masks, _, err = openIDs(open); err == nil && masks.Len() != ids.Len() {
			err = fmt.Errorf("%q has %d rows, but %q has %d; give them as many", name, ids.Len(), idMask, masks.Len())
		}
	}
	if err != nil {
		return t, err
	}
	ports, total := l.textPorts(s), 0
	var rows [][]int
	for i := 0; i < ids.Len() && total <= mostTokens; i++ {
		texts, err := idRows(ids, masks, i)
		for _, text := range texts {
			total += len(text)
			windows, bad := [][]int{text}, ports.checkIDs(text)
			if flat || len(text) > l.decoder.Context {
				windows, bad = ports.windows(l.afterStart(text), l.Text.Start)
			}
			rows, err = append(rows, windows...), cmp.Or(err, bad)
		}
		if err != nil && t.name != nil {
			return table{path: t.name(i)}, err
		} else if err != nil {
			return t, fmt.Errorf("row %d: %w", i, err)
		}
	}
	if total > mostTokens {
		l.notef("%s: took about the first million tokens", t.path)
	}
	t = table{path: t.path, columns: columns{}}
	ports.fillRows(&t, rows)
	return t, nil
}

// evenOut joins a decoder's texts and cuts them anew, unless they have one length that suits it.
func (l *loader) evenOut(s *Set, besideCalls bool) error {
	var texts [][]int
	for _, p := range s.parts {
		texts = append(texts, p.texts...)
	}
	ports, t := l.textPorts(s), table{path: s.parts[0].path, columns: columns{}}
	if besideCalls {
		return inFile(t.path, errors.New("this is text, and other sources hold the inputs of signatures; give only one of the two kinds"))
	}
	if length := len(texts[0]); length > 1 && length <= 2*ports.length && !slices.ContainsFunc(texts, func(text []int) bool { return len(text) != length }) {
		return nil
	}
	rows, err := ports.windows(slices.Concat(lists.Map(texts, l.afterStart)...), l.Text.Start)
	if err == nil {
		ports.fillRows(&t, rows)
		s.parts = make([]*part, 1)
		s.parts[0], err = l.bind(t, s)
	}
	if err != nil {
		s.parts = nil
		return inFile(t.path, err)
	}
	return nil
}

// afterStart returns a text without the start tokens, if it has them.
func (l *loader) afterStart(text []int) []int {
	if start := l.Text.Start; len(text) >= len(start) && slices.Equal(text[:len(start)], start) {
		return text[len(start):]
	}
	return text
}

// openIDs takes as much of a flat array as is needed for its one row.
func openIDs(open func() (column, error)) (c column, flat bool, err error) {
	if c, err = open(); err != nil {
		return nil, false, err
	}
	array, ok := c.(*npy.Array)
	if ok && array.Shape.Elements() == 0 {
		return nil, false, errNoSamples
	} else if !ok || len(array.Shape) != 1 {
		return c, false, nil
	}
	head := *array
	head.Shape = ir.Shape{min(array.Len(), mostTokens+1)}
	return head.AsRow(), true, nil
}

// idRows reads one text or a batch of them, without their padding.
func idRows(ids, masks column, i int) (texts [][]int, err error) {
	values, shape, err := wholeNumbers(ids, i)
	kept := slices.Repeat([]int{1}, len(values))
	if masks != nil && err == nil {
		if kept, _, err = wholeNumbers(masks, i); err == nil && len(kept) != len(values) {
			err = fmt.Errorf("it has %d tokens, but %q has %d values; give them as many", len(values), idMask, len(kept))
		}
	}
	if err == nil && (len(shape) == 0 || len(squeezed(shape)) > 2) {
		err = fmt.Errorf("it has shape %s; give a list of token ids for each text", shape)
	}
	if err != nil {
		return nil, err
	}
	var text []int
	for at, id := range values {
		if kept[at] != 0 {
			text = append(text, id)
		}
		if (at+1)%shape[len(shape)-1] == 0 && text != nil {
			texts, text = append(texts, text), nil
		}
	}
	return texts, nil
}

func wholeNumbers(c column, i int) ([]int, ir.Shape, error) {
	t, err := c.Row(i, nil)
	in := input{Value: &ir.Value{Tensor: ir.Tensor{Type: ir.Type{DType: ir.Int64, Shape: t.Shape}}}, port: idNames[0]}
	if err == nil {
		t, err = in.conform(t)
	}
	if err != nil {
		return nil, nil, err
	}
	return t.Ints(), t.Shape, nil
}
