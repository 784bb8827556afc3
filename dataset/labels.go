package dataset

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// label is a number, the name of a class, or, as the zero value, nothing.
type label struct {
	name     string
	number   float64
	isNumber bool
}

func (l label) tensor() ir.Tensor {
	if l.isNumber {
		return ir.NewTensor(ir.Shape{}, []float64{l.number})
	}
	return ir.NewStrings(ir.Shape{}, []string{l.name})
}

// labelKey picks the name that holds the labels, among those of arrays or of a record's keys. It is "" if none does.
func (l *loader) labelKey(names []string, inputs []input) string {
	for _, key := range []string{l.LabelColumn, labelsName, "label"} {
		if key != "" && slices.Contains(names, key) && !slices.ContainsFunc(inputs, named(key)) {
			return key
		}
	}
	return ""
}

// hasTargetEach gives the targets a row for each sample, and reports whether it could.
func (p *part) hasTargetEach() bool {
	if array, ok := p.targets.(*npy.Array); ok && p.rows == 1 && array.Len() > 1 {
		p.targets = array.AsRow()
	}
	if s, ok := p.targets.(series); ok && s.Len() != p.rows {
		p.targets = s.unbatched()
	}
	return p.targets.Len() == p.rows
}

// readLabels sorts out what the part's targets are: class names, class indices, one-hot rows, or other values.
func (l *loader) readLabels(p *part) error {
	if !p.hasTargetEach() {
		return fmt.Errorf("found %d labels for %d samples; give one for each", p.targets.Len(), p.rows)
	}
	var t ir.Tensor
	for row := range p.rows {
		var err error
		if t, err = p.targets.Row(row, t.Data); err != nil {
			return err
		}
		if t.DType == ir.String && t.Shape.Elements() == 1 && p.labels == nil {
			p.classes = append(p.classes, t.Strings()...)
			continue
		}
		values := t.Floats()
		if len(values) == 0 || p.classes != nil {
			return fmt.Errorf("the label of %s is %s %s; give all the samples numbers, or else all a class name",
				p.sampleName(row), t.DType, t.Shape)
		}
		class := classOf(values)
		if class < 0 {
			if len(values) == 1 && row > 1 {
				l.notef("%s: label %v is no class index, so the labels count as regression values", p.sampleName(row), values[0])
			}
			p.labels = nil
			return nil
		}
		p.labels = append(p.labels, class)
	}
	if p.classes != nil {
		p.targets = nil
	}
	return nil
}

// classOf gives the class that an index or a one-hot vector stands for, or -1.
func classOf(values []float32) int {
	if len(values) == 1 {
		if x := float64(values[0]); x >= 0 && x < 1<<24 && x == math.Trunc(x) {
			return int(x)
		}
		return -1
	}
	hot := slices.Index(values, 1)
	for i, x := range values {
		if x != 0 && i != hot {
			return -1
		}
	}
	return hot
}

// settleLabels gives class names their indices, and adds the offset. A set is labelled whole or not at all.
func (l *loader) settleLabels(s *Set) error {
	if err := l.indexClasses(s); err != nil {
		return err
	}
	unlabelled := slices.IndexFunc(s.parts, func(p *part) bool { return p.labels == nil })
	var negative badRows
	for _, p := range s.parts {
		if unlabelled >= 0 && p.labels != nil {
			l.notef("%s has no class labels, so those of the other files are not used", s.parts[unlabelled].path)
			p.labels = nil
		}
		for row := range p.labels {
			if p.labels[row] += l.LabelOffset; p.labels[row] < 0 {
				name := p.sampleName(row)
				negative.add(name, fmt.Errorf("%s: --label-offset %d makes label %d negative", name, l.LabelOffset, p.labels[row]-l.LabelOffset))
			}
		}
	}
	if l.Check {
		l.noteUnscored(s)
	}
	return negative.err()
}

// noteUnscored names the samples whose class a classifier lacks, before a run ends without its accuracy.
// It is no error, since an output may be a vector of something else.
func (l *loader) noteUnscored(s *Set) {
	widths := s.scoreWidths()
	if len(widths) != 1 || len(s.Signature.Outputs) != 1 || s.Signature.Func.Outputs[s.Signature.Outputs[0].Index].Shape.Elements() < 2 {
		return
	}
	var unscored places
	for _, p := range s.parts {
		for row, label := range p.labels {
			if label >= widths[0] {
				unscored.add(p.sampleName(row))
			}
		}
	}
	if unscored.count > 0 {
		l.notef("the model scores classes 0 to %d, so no accuracy can be measured with the higher labels of %v; mend them, or see --label-offset",
			widths[0]-1, unscored)
	}
}
