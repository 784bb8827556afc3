package dataset

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// readLabels sets the part's labels if each row of its targets is a class index or is one-hot.
func (p *part) readLabels() error {
	if array, ok := p.targets.(*npy.Array); ok && p.rows == 1 && array.Len() > 1 {
		p.targets = array.AsRow()
	}
	if p.targets.Len() != p.rows {
		return fmt.Errorf("found %d labels for %d samples; give one for each", p.targets.Len(), p.rows)
	}
	labels := make([]int, p.rows)
	var t ir.Tensor
	for row := range labels {
		var err error
		if t, err = p.targets.Row(row, t.Data); err != nil {
			return err
		}
		if t.DType == ir.String {
			return fmt.Errorf("the labels are text; give class indices")
		}
		if labels[row] = classOf(t.Floats()); labels[row] < 0 {
			return nil
		}
	}
	p.labels = labels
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

func (p *part) offsetLabels(offset int) error {
	for row := range p.labels {
		if p.labels[row] += offset; p.labels[row] < 0 {
			return fmt.Errorf("%s: --label-offset %d makes label %d negative", p.sampleName(row), offset, p.labels[row]-offset)
		}
	}
	return nil
}
