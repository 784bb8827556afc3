package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
)

// maxSamples bounds the indices, which are all that is held in memory.
const maxSamples = 1 << 26

var errNoSamples = errors.New("found no samples; give at least one, and a hundred or more to calibrate")

func (l *loader) bind(t table, s *Set) (*part, error) {
	inputs := s.inputs()
	names, err := l.match(slices.Sorted(maps.Keys(t.columns)), inputs)
	if err != nil {
		return nil, err
	}
	p := &part{table: t, inputs: inputs, feeds: make([]column, len(inputs))}
	for i, name := range names {
		if name == "" {
			continue
		}
		if p.feeds[i], err = t.open(name, inputs[i]); err != nil {
			return nil, t.inColumn(name, err)
		}
	}
	labels, unused := l.leftOver(t, names)
	if labels != "" {
		if p.targets, err = t.columns[labels](); err != nil {
			return nil, t.inColumn(labels, err)
		}
	}
	p.splitBatches(s.Signature.Func)
	if err := l.countRows(p, names); err != nil {
		return nil, err
	}
	if _, paired := p.targets.(series); labels != "" && labels != labelsName {
		if !p.hasTargetEach() {
			p.targets, unused = nil, append([]string{labels}, unused...)
		} else if !paired {
			l.notef("%s: %s follows the inputs, so it is taken for labels; if it is, name it labels", t.path, labels)
		}
	}
	if unused != nil {
		l.notef("%s: the arrays %s are not used: they are neither inputs of the model, nor one label for each sample", t.path, quoted(unused))
	}
	if p.targets == nil && t.label != nil {
		p.targets = computed{p.rows, func(row int, _ []byte) (ir.Tensor, error) { return t.label(row).tensor(), nil }}
	}
	if p.targets != nil {
		err = l.readLabels(p)
	}
	p.columns = nil // What was not opened is never needed.
	return p, t.inColumn(cmp.Or(labels, labelsName), err)
}

// countRows holds the inputs to one number of samples.
func (l *loader) countRows(p *part, names []string) error {
	var counted string
	for i, name := range names {
		if name == "" {
			continue
		}
		if counted != "" && p.feeds[i].Len() != p.rows {
			return fmt.Errorf("%q has %d samples, but %q has %d; give each input as many", counted, p.rows, name, p.feeds[i].Len())
		}
		p.rows, counted = p.feeds[i].Len(), name
	}
	switch {
	case counted == "" && p.random:
		p.rows = randomSamples
	case counted == "":
		return unfit{errors.New("the model has no input to feed; --data random runs it all the same")}
	case p.rows == 0:
		return errNoSamples
	}
	if l.samples += min(p.rows, maxSamples+1); l.samples > maxSamples {
		return fmt.Errorf("its %d samples bring the total over %d; save a part of them", p.rows, maxSamples)
	}
	return nil
}

// unnamed is what numpy.savez calls an array that it is given without a name.
func unnamed(position int) string { return fmt.Sprintf("arr_%d", position) }

// leftOver finds the column of labels, if any, and the unnamed arrays past the last input. As in a pair (x, y),
// the first of those stands in for labels.
func (l *loader) leftOver(t table, inputs []string) (labels string, unused []string) {
	position := slices.Max(lists.Map(l.sets, func(s *Set) int { return len(s.Signature.Inputs) }))
	for ; t.columns[unnamed(position)] != nil && !slices.Contains(inputs, unnamed(position)); position++ {
		unused = append(unused, unnamed(position))
	}
	switch {
	case t.columns[labelsName] != nil && !slices.Contains(inputs, labelsName):
		return labelsName, unused
	case len(unused) == 1:
		return unused[0], nil
	case len(unused) > 1:
		return unused[0], unused[1:]
	}
	return "", nil
}

func (t table) inColumn(name string, err error) error {
	if err == nil || len(t.columns) == 1 {
		return err
	}
	return fmt.Errorf("%q: %w", name, err)
}

// match picks the name of each input's column, or "" for a fed-back input that has none.
func (l *loader) match(held []string, inputs []input) ([]string, error) {
	lone := slices.DeleteFunc(slices.Clone(held), func(name string) bool { return name == labelsName })
	takesLone := len(lone) == 1 && len(needed(inputs)) == 1 &&
		!slices.ContainsFunc(l.sets, func(s *Set) bool { return slices.ContainsFunc(s.inputs(), named(lone[0])) })
	names := make([]string, len(inputs))
	var positional []string
	for i, in := range inputs {
		unnamed := unnamed(in.position)
		switch {
		case slices.Contains(held, in.port):
			names[i] = in.port
		case slices.Contains(held, in.Name):
			names[i] = in.Name
		case takesLone && !in.fedBack:
			names[i] = lone[0]
		case slices.Contains(held, unnamed) && !takesLone:
			names[i], positional = unnamed, append(positional, fmt.Sprintf("%s to %q", unnamed, in.port))
		case !in.fedBack:
			remedy := "; name the samples after the inputs " + quoted(lists.Map(needed(inputs), func(in input) string { return in.port }))
			if len(needed(inputs)) == 1 {
				remedy += ", and the labels \"labels\" or with --label-column"
			}
			return nil, unfit{fmt.Errorf("found %s, but no samples for input %s%s", quoted(held), in, cmp.Or(suggest.Hint(in.port, held), remedy))}
		}
	}
	if len(positional) > 0 && len(inputs) > 1 {
		l.notef("samples without names feed the inputs in their stored order: %s", strings.Join(positional, ", "))
	}
	return names, nil
}

// needed lists the inputs that the data must feed.
func needed(inputs []input) []input {
	return slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return in.fedBack })
}

// onlyInput returns the input for files that cannot name one.
func onlyInput(inputs []input, files string) (input, error) {
	if inputs = needed(inputs); len(inputs) != 1 {
		return input{}, unfit{fmt.Errorf("%s feed one input, but the model has %v; save an array for each in an .npz file, "+
			"or close a loop of state with --feed-back", files, inputs)}
	}
	return inputs[0], nil
}

func named(name string) func(input) bool {
	return func(in input) bool { return name == in.port || name == in.Name }
}

// open returns the column for an input. One that is not named after the input may be meant for another signature.
func (t table) open(name string, in input) (column, error) {
	c, err := t.columns[name]()
	if err != nil {
		return nil, err
	}
	switch stored := c.(type) {
	case *npy.Array:
		c, err = arrayFor(stored, in)
	case series:
		if c, err = stored.samplesFor(in); err != nil && t.appended {
			err = fmt.Errorf("the file holds %d arrays, each taken for samples; if some are labels or other inputs, name them with numpy.savez: %w", len(stored), err)
		}
	}
	if err != nil && !named(name)(in) {
		err = unfit{err}
	}
	return c, err
}

// quoted lists names for a message.
func quoted(names []string) string {
	const most = 12
	list := strings.Join(lists.Map(names[:min(most, len(names))], func(name string) string { return fmt.Sprintf("%.80q", name) }), ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return "[" + list + "]"
}
