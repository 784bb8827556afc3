package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
)

// ReadClasses reads a text file with one class name a line, for [Options.Classes].
func ReadClasses(file io.Reader) ([]string, error) {
	const mostBytes = 64 << 20
	text, err := io.ReadAll(io.LimitReader(sheet.Text(file), mostBytes))
	names := strings.TrimRight(string(text), " \t\n")
	if names == "" || len(text) == mostBytes {
		return nil, cmp.Or(err, errors.New("not a list of classes; write one name a line, in the order of the model's scores"))
	}
	return each(strings.Split(names, "\n"), strings.TrimSpace), err
}

// indexClasses turns class names into labels.
func (l *loader) indexClasses(s *Set) error {
	if s.Classes = l.Classes; len(s.Classes) == 0 {
		s.Classes = l.module.Labels
	}
	holders := map[string]string{} // for each name, its first sample
	for _, p := range s.parts {
		for row, name := range p.classes {
			if holders[name] == "" {
				holders[name] = p.sampleName(row)
			}
		}
	}
	if len(holders) == 0 {
		return nil
	}
	if holder := holders[""]; holder != "" {
		l.notef("%s has no class, so the classes of the other samples are not used", holder)
		return nil
	}
	names := slices.Sorted(maps.Keys(holders))
	index, missing := indexIn(s.Classes, names)
	switch {
	case missing == "":
	case len(l.Classes) > 0:
		return fmt.Errorf("%s: its class %q is not in --classes%s", holders[missing], missing, cmp.Or(suggest.Hint(missing, l.Classes), "; add it"))
	case !l.sortedOrderFits(s, names):
		return nil
	default:
		s.Classes = names
		index, _ = indexIn(names, names)
	}
	if shift := l.LabelOffset; shift > 0 {
		s.Classes = append(make([]string, min(shift, len(s.Classes))), s.Classes...)
	} else {
		s.Classes = s.Classes[-max(shift, -len(s.Classes)):]
	}
	for _, p := range s.parts {
		if p.classes != nil {
			p.labels, p.classes = each(p.classes, func(name string) int { return index[name] }), nil
		}
	}
	return nil
}

// indexIn finds names in a list of classes, or returns the first that is missing. Lists often have
// lines such as "n01440764 tench" or "0 Cat", so a line also answers to its first word and to the rest.
func indexIn(classes, names []string) (index map[string]int, missing string) {
	loose := func(name string) string {
		return strings.ToLower(strings.TrimSpace(strings.ReplaceAll(name, "_", " ")))
	}
	known, alike := map[string]int{}, map[string]int{}
	for i, line := range slices.Backward(classes) {
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.ContainsAny(first, "0123456789") {
			alike[loose(first)], alike[loose(rest)] = i, i
		}
		known[line], alike[loose(line)] = i, i
	}
	index = map[string]int{}
	for _, name := range names {
		i, ok := known[name]
		if !ok {
			if i, ok = alike[loose(name)]; !ok {
				return nil, name
			}
		}
		index[name] = i
	}
	return index, ""
}

// sortedOrderFits reports whether the model has a score for each name and no more, as it has if it was trained
// on these classes. Otherwise their sorted order would be a guess.
func (l *loader) sortedOrderFits(s *Set, names []string) bool {
	scores := each(s.Signature.Outputs, func(p ir.Port) int { return s.Signature.Func.Outputs[p.Index].Shape.Elements() })
	if l.LabelOffset == 0 && !slices.Contains(scores, len(names)) && (len(names) != 2 || !slices.Contains(scores, 1)) {
		remedy := "list the model's classes in order with --classes"
		if slices.Contains(scores, len(names)+1) {
			remedy += ", or give --label-offset 1 if its first is a background"
		}
		l.notef("the samples have no labels: their %d class names, such as %q, do not match outputs of %v scores; for accuracy, %s",
			len(names), names[0], scores, remedy)
		return false
	}
	numbers := each(names, func(name string) int {
		n, _ := strconv.Atoi(name)
		return n
	})
	if slices.Max(numbers) >= len(names)-1 && !slices.IsSorted(numbers) {
		l.notef("class names are sorted as text, so \"10\" comes before \"2\"; if the model has another order, list it with --classes")
	}
	return true
}
