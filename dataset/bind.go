package dataset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// labelsName is the name of the column that holds labels.
const labelsName = "labels"

// column is a list of tensors that can be read from several goroutines.
type column interface {
	Len() int
	// Row reads tensor i, into buffer if that is large enough.
	Row(i int, buffer []byte) (ir.Tensor, error)
}

// table is what a file holds: named columns, each opened only if it is used.
type table struct {
	path    string
	columns map[string]func() (column, error)
}

// part is a table bound to the inputs of a signature.
type part struct {
	table
	inputs  []input
	feeds   []column // by input; nil for a fed-back input that starts at zero
	targets column   // may be nil
	labels  []int    // may be nil
	rows    int
	first   int // the index of its first sample among those of all parts
}

// errUnbound marks a table that is not meant for a signature, and may be for another.
var errUnbound = errors.New("no samples for input")

func (t table) bind(inputs []input) (*part, error) {
	names, err := t.match(inputs)
	if err != nil {
		return nil, err
	}
	p := &part{table: t, inputs: inputs, feeds: make([]column, len(inputs)), rows: -1}
	var counted string
	for i, name := range names {
		if name == "" {
			continue
		}
		if p.feeds[i], err = t.open(name, inputs[i]); err != nil {
			return nil, t.inColumn(name, err)
		}
		if p.rows >= 0 && p.feeds[i].Len() != p.rows {
			return nil, fmt.Errorf("%q has %d samples, but %q has %d; give each input as many", counted, p.rows, name, p.feeds[i].Len())
		}
		p.rows, counted = p.feeds[i].Len(), name
	}
	if p.rows <= 0 {
		return nil, errors.New("found no samples; give at least one, and a hundred or more to calibrate")
	}
	if open := t.columns[labelsName]; open != nil && !slices.Contains(names, labelsName) {
		if p.targets, err = open(); err == nil {
			err = p.readLabels()
		}
	}
	return p, t.inColumn(labelsName, err)
}

func (t table) inColumn(name string, err error) error {
	if err == nil || len(t.columns) == 1 {
		return err
	}
	return fmt.Errorf("%q: %w", name, err)
}

// match names the column of each input, or "" for a fed-back input that has none.
func (t table) match(inputs []input) ([]string, error) {
	held := slices.Sorted(maps.Keys(t.columns))
	unlabelled := slices.DeleteFunc(slices.Clone(held), func(name string) bool { return name == labelsName })
	names := make([]string, len(inputs))
	for i, in := range inputs {
		switch {
		case t.columns[in.port] != nil:
			names[i] = in.port
		case t.columns[in.Name] != nil:
			names[i] = in.Name
		case in.fedBack:
		case len(unlabelled) == 1 && len(needed(inputs)) == 1 && !slices.ContainsFunc(inputs, named(unlabelled[0])):
			names[i] = unlabelled[0]
		default:
			return nil, fmt.Errorf("%w %s among %s; save one array for each input, under the input's name: numpy.savez(path, **{%q: samples, ...})",
				errUnbound, in, quoted(held), in.port)
		}
	}
	return names, nil
}

// needed lists the inputs that the data must feed.
func needed(inputs []input) []input {
	return slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return in.fedBack })
}

func named(name string) func(input) bool {
	return func(in input) bool { return name == in.port || name == in.Name }
}

// open returns the column for an input. An array that fits the input only as a whole is one sample.
func (t table) open(name string, in input) (column, error) {
	c, err := t.columns[name]()
	array, ok := c.(*npy.Array)
	if err != nil || !ok || array.Len() == 0 {
		return c, err
	}
	if array.Shape.Elements() == 0 {
		return nil, fmt.Errorf("the samples are empty: the array has shape %s", array.Shape)
	}
	rowShape := array.Shape[min(1, len(array.Shape)):]
	if _, ok := in.fit(rowShape); !ok {
		if _, ok := in.fit(array.Shape); !ok {
			return nil, in.shapeError(rowShape)
		}
		array = array.AsRow()
	}
	return array, in.accepts(array.DType)
}

func (p *part) sampleName(row int) string {
	if p.rows == 1 {
		return p.path
	}
	return fmt.Sprintf("%s[%d]", p.path, row)
}

func (p *part) read(row int, into *Sample) error {
	if len(into.Inputs) != len(p.inputs) || len(into.buffers) != len(p.inputs) {
		into.Inputs, into.buffers = make([]ir.Tensor, len(p.inputs)), make([][]byte, len(p.inputs))
	}
	for i, in := range p.inputs {
		if p.feeds[i] == nil {
			into.Inputs[i] = in.zero()
			continue
		}
		t, err := p.feeds[i].Row(row, into.buffers[i])
		if err != nil {
			return err
		}
		into.buffers[i] = t.Data
		if into.Inputs[i], err = in.conform(t); err != nil {
			return err
		}
	}
	into.Target = ir.Tensor{}
	if p.targets == nil {
		return nil
	}
	target, err := p.targets.Row(row, nil)
	into.Target = ir.NewTensor(target.Shape, target.Floats())
	return err
}

// quoted lists names for a message.
func quoted(names []string) string {
	const most = 12
	list := strings.Join(each(names[:min(most, len(names))], func(name string) string { return fmt.Sprintf("%q", name) }), ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return "[" + list + "]"
}
