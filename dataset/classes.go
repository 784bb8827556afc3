package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/suggest"
)

// mostHinted bounds the missing classes that are each compared with the whole list.
const mostHinted = 100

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
	case missing == nil:
	case len(l.Classes) > 0:
		return inputfile.Join(lists.Map(missing, func(name string) error {
			hint := "; add it"
			if len(missing) <= mostHinted {
				hint = cmp.Or(suggest.Hint(name, l.Classes), hint)
			}
			return inFile(holders[name], fmt.Errorf("its class %q is not in --classes%s", name, hint))
		})...)
	case !l.sortedOrderFits(s, names):
		return nil
	default:
		s.Classes = names
		index, _ = indexIn(names, names)
	}
	if widths := s.scoreWidths(); len(widths) == 1 && widths[0] != len(s.Classes)+l.LabelOffset {
		l.notef("%d classes are numbered from %d, but the model scores %d; check --classes and --label-offset",
			len(s.Classes), l.LabelOffset, widths[0])
	}
	s.Classes = shifted(s.Classes, l.LabelOffset)
	for _, p := range s.parts {
		if p.classes != nil {
			p.labels, p.classes = lists.Map(p.classes, func(name string) int { return index[name] }), nil
		}
	}
	return nil
}

// loose is the same for names that differ only in letter case, underscores or the coding of their characters.
func loose(name string) string {
	return strings.ToLower(strings.TrimSpace(strings.ReplaceAll(norm.NFKC.String(name), "_", " ")))
}

// indexIn finds names in a list of classes, and returns those that are missing. Lists often have
// lines such as "n01440764 tench" or "0 Cat", so a line also answers to its first word and to the rest.
func indexIn(classes, names []string) (index map[string]int, missing []string) {
	known, alike := map[string]int{}, map[string]int{}
	for i, line := range slices.Backward(classes) { // First, so that any other match outranks a cell of a table.
		if parts := numberFirst.FindStringSubmatch(line); parts != nil {
			for cell := range strings.FieldsFuncSeq(parts[2], func(r rune) bool { return strings.ContainsRune(",;\t\"", r) }) {
				alike[loose(cell)] = i
			}
		}
	}
	for i, line := range slices.Backward(classes) {
		first, rest, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " ")
		if strings.ContainsAny(first, "0123456789") {
			alike[loose(first)], alike[loose(rest)] = i, i
		}
		if parts := numberFirst.FindStringSubmatch(line); parts != nil {
			alike[parts[1]], alike[cmp.Or(strings.TrimLeft(parts[1], "0"), "0")], alike[loose(parts[2])] = i, i, i
		}
		known[line], alike[loose(line)] = i, i
	}
	index = map[string]int{}
	for _, name := range names {
		i, ok := known[name]
		if !ok {
			if i, ok = alike[loose(name)]; !ok {
				missing = append(missing, name)
			}
		}
		index[name] = i
	}
	return index, missing
}

// shifted moves names up or down a list.
func shifted(names []string, offset int) []string {
	if offset < 0 {
		return names[-max(offset, -len(names)):]
	}
	return append(make([]string, min(offset, len(names))), names...)
}

// scoreWidths gives the number of classes that each output of one row could score. A lone score stands for two.
func (s *Set) scoreWidths() (widths []int) {
	for _, port := range s.Signature.Outputs {
		if shape := s.Signature.Func.Outputs[port.Index].Shape; len(squeezed(shape)) <= 1 {
			widths = append(widths, max(shape.Elements(), 2))
		}
	}
	return widths
}

// sortedOrderFits reports whether the model has a score for each name and no more, as it has if it was trained
// on these classes. Otherwise their sorted order would be a guess.
func (l *loader) sortedOrderFits(s *Set, names []string) bool {
	if widths := s.scoreWidths(); l.LabelOffset == 0 && !slices.Contains(widths, len(names)) {
		const form = "the samples have no labels: they have %d class names, such as %q, but the model scores %d classes; " +
			"for accuracy, list the model's classes in order with --classes"
		switch { // Any other model is hardly a classifier, and its folders are just folders.
		case slices.Contains(widths, len(names)+1):
			l.notef(form+", or give --label-offset 1 if its first is a background", len(names), names[0], len(names)+1)
		case len(widths) == 1 && len(s.Signature.Outputs) == 1:
			l.notef(form, len(names), names[0], widths[0])
		}
		return false
	}
	numbers := lists.Map(names, func(name string) int {
		n, _ := strconv.Atoi(name)
		return n
	})
	if slices.Max(numbers) >= len(names)-1 && !slices.IsSorted(numbers) {
		l.notef("class names are sorted as text, so \"10\" comes before \"2\"; if the model has another order, list it with --classes")
	}
	return true
}
