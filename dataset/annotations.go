package dataset

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/picture"
	"github.com/qtool-dev/qtool/ir"
)

// object is a box as a file of annotations has it: in the upright image's pixels, or else in shares of its size.
type object struct {
	Box
	inPixels bool
	// name is that of its class, if the file has that in place of a number.
	name string
}

func (e entry) annotated() bool { return e.objects != nil || e.mask != "" }

// givesOneRow reports whether the model's one output is a list of scores. Boxes beside its images are not meant for it.
func (l *loader) givesOneRow() bool {
	outputs := l.module.Funcs[0].Outputs
	return len(outputs) == 1 && len(outputs[0].Shape) == 2 && outputs[0].Shape[0] == 1 &&
		!slices.ContainsFunc(l.module.Funcs[0].Ops, func(op *ir.Op) bool { return strings.HasPrefix(op.Kind, "NON_MAX") })
}

func fromCentre(class int, x, y, width, height float64) Box {
	return Box{Class: class, Left: x - width/2, Top: y - height/2, Right: x + width/2, Bottom: y + height/2}
}

func fromCorner(class int, left, top, width, height float64) Box {
	return Box{Class: class, Left: left, Top: top, Right: left + width, Bottom: top + height}
}

// parseClass reads a class's number, which spreadsheets and NumPy may write with a fraction.
func parseClass(text string) (int, error) {
	x, err := strconv.ParseFloat(text, 32)
	if class := classOf([]float32{float32(x)}); err == nil && class >= 0 {
		return class, nil
	}
	return 0, fmt.Errorf("the class %.40q is no whole number from 0 up", text)
}

// addBoxes gives a sample the boxes of its image, moved as the image was.
func (l *loader) addBoxes(objects []object, frame picture.Frame, placed picture.Placement, into *Sample) error {
	into.Boxes = []Box{}
	for _, o := range objects {
		b, width, height := o.Box, float64(placed.Size.X), float64(placed.Size.Y)
		if o.inPixels {
			if b.Left >= width || b.Top >= height {
				return fmt.Errorf("a box begins at %.0f, %.0f, outside the image of %vx%v; give the boxes of the image at this size", b.Left, b.Top, width, height)
			}
			b.Left, b.Top, b.Right, b.Bottom = b.Left/width, b.Top/height, b.Right/width, b.Bottom/height
		}
		b.Left, b.Top = placed.Point(b.Left*width, b.Top*height)
		b.Right, b.Bottom = placed.Point(b.Right*width, b.Bottom*height)
		if !((b.Right-b.Left)+(b.Bottom-b.Top) < math.MaxFloat32) {
			return fmt.Errorf("a box reaches from %g, %g to %g, %g; give finite numbers that fit the image", o.Left, o.Top, o.Right, o.Bottom)
		} else if frame.Fit == picture.Crop {
			b.Left, b.Top, b.Right, b.Bottom = max(b.Left, 0), max(b.Top, 0), min(b.Right, 1), min(b.Bottom, 1)
		}
		if b.Class += l.LabelOffset; b.Left < b.Right && b.Top < b.Bottom {
			into.Boxes = append(into.Boxes, b)
		}
	}
	return nil
}

// numberObjects gives the objects that have class names the numbers that those have for the model.
// It reports a name that the list of classes lacks, and then changes nothing.
func (l *loader) numberObjects(entries []entry) (missing string) {
	classes, names := l.Classes, map[string]bool{}
	if len(classes) == 0 {
		classes = l.module.Labels
	}
	for _, e := range entries {
		for _, o := range e.objects {
			names[o.name] = true
		}
	}
	delete(names, "")
	index, lacking := indexIn(classes, slices.Sorted(maps.Keys(names)))
	if lacking != nil {
		return lacking[0]
	}
	for _, e := range entries {
		for i, o := range e.objects {
			if o.name != "" {
				e.objects[i].Class = index[o.name]
			}
		}
	}
	return ""
}
