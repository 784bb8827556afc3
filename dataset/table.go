package dataset

import (
	"fmt"

	"github.com/qtool-dev/qtool/ir"
)

// labelsName is the name of the column that holds labels.
const labelsName = "labels"

// table is what a source holds. Every format becomes one, and is bound to inputs in the same way.
type table struct {
	path    string
	columns columns
	// name, if not nil, says where a row came from.
	name func(row int) string
	// label, if not nil, stands in for a column of labels.
	label func(row int) label
	// annotate, if not nil, adds boxes or a mask to the sample of a row that has been read.
	annotate func(row int, into *Sample) error
	// texts holds the rows, if they are token ids.
	texts [][]int
	// sound says how a WAV file is cut.
	sound recording
	// images says that each row is a file.
	random, images bool
	// appended says that the columns are the arrays that were saved to one .npy file.
	appended bool
	// tokenized says that the rows were made from text.
	tokenized bool
	// whole says, by port, that JSON gave only integers. They are kept in the input's type.
	whole map[string]bool
	// err is why the file could not be read. The others are read all the same, so that one error can name every bad one.
	err error
}

// columns are opened only if they are used.
type columns map[string]func() (column, error)

// column is a list of tensors that can be read from several goroutines.
type column interface {
	Len() int
	// Row reads tensor i, into buffer if that is large enough. The caller owns the result.
	Row(i int, buffer []byte) (ir.Tensor, error)
}

func ready(c column) func() (column, error) { return func() (column, error) { return c, nil } }

// computed is a column whose rows a function makes.
type computed struct {
	rows int
	row  func(i int, buffer []byte) (ir.Tensor, error)
}

func (c computed) Len() int { return c.rows }

func (c computed) Row(i int, buffer []byte) (ir.Tensor, error) { return c.row(i, buffer) }

// part is a table bound to the inputs of a signature.
type part struct {
	table
	inputs  []input
	feeds   []column // by input; nil for a fed-back input that starts at zero
	targets column   // may be nil
	classes []string // labels that are still names
	labels  []int    // may be nil
	rows    int
	first   int // the index of its first sample among those of all parts
}

func (p *part) sampleName(row int) string {
	switch {
	case p.name != nil:
		return p.name(row)
	case p.rows == 1:
		return p.path
	}
	return fmt.Sprintf("%s[%d]", p.path, row)
}

func (p *part) read(row int, into *Sample) error {
	if len(into.Inputs) != len(p.inputs) || len(into.read) != len(p.inputs) {
		into.Inputs, into.read = make([]ir.Tensor, len(p.inputs)), make([]ir.Tensor, len(p.inputs))
	}
	for i, in := range p.inputs {
		if p.feeds[i] == nil {
			into.Inputs[i] = in.zero()
			continue
		}
		t, err := p.feeds[i].Row(row, into.read[i].Data)
		if err != nil {
			return err
		}
		into.read[i] = t
		if into.Inputs[i], err = in.conform(t); err != nil {
			return err
		}
	}
	into.Label, into.Target, into.Boxes, into.Rate = -1, ir.Tensor{}, nil, p.sound.rate
	if p.labels != nil {
		into.Label = p.labels[row]
	}
	if p.annotate != nil {
		return p.annotate(row, into)
	} else if p.targets == nil {
		return nil
	}
	target, err := p.targets.Row(row, nil)
	into.Target = ir.NewTensor(target.Shape, target.Floats())
	return err
}
