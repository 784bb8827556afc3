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

func (l *loader) bind(t table, inputs []input) (*part, error) {
	names, err := l.match(slices.Sorted(maps.Keys(t.columns)), inputs)
	if err != nil {
		return nil, err
	}
	p := &part{table: t, inputs: inputs, feeds: make([]column, len(inputs))}
	var counted string
	for i, name := range names {
		if name == "" {
			continue
		}
		if p.feeds[i], err = t.open(name, inputs[i]); err != nil {
			return nil, t.inColumn(name, err)
		}
		if counted != "" && p.feeds[i].Len() != p.rows {
			return nil, fmt.Errorf("%q has %d samples, but %q has %d; give each input as many", counted, p.rows, name, p.feeds[i].Len())
		}
		p.rows, counted = p.feeds[i].Len(), name
	}
	switch {
	case counted == "" && t.random:
		p.rows = randomSamples
	case counted == "":
		return nil, unfit{errors.New("the model has no input to feed; --data random runs it all the same")}
	case p.rows == 0:
		return nil, errNoSamples
	}
	if l.samples += min(p.rows, maxSamples+1); l.samples > maxSamples {
		return nil, fmt.Errorf("its %d samples bring the total over %d; save a part of them", p.rows, maxSamples)
	}
	if open := t.columns[labelsName]; open != nil && !slices.Contains(names, labelsName) {
		p.targets, err = open()
	} else if t.label != nil {
		p.targets = computed{p.rows, func(row int, _ []byte) (ir.Tensor, error) { return t.label(row).tensor(), nil }}
	}
	if err == nil && p.targets != nil {
		err = l.readLabels(p)
	}
	p.columns = nil // What was not opened is never needed.
	return p, t.inColumn(labelsName, err)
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
		unnamed := fmt.Sprintf("arr_%d", in.position) // as numpy.savez names it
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
	if len(positional) > 0 {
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
		c, err = stored.samplesFor(in)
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
