package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/internal/lists"
)

// boxLayout is one way to name the four columns of a box. Names are compared by their letters and digits.
type boxLayout struct {
	names [4]string
	box   func(class int, a, b, c, d float64) Box
}

var boxLayouts = []boxLayout{
	{[4]string{"xmin x1 left", "ymin y1 top", "xmax x2 right", "ymax y2 bottom"}, func(class int, left, top, right, bottom float64) Box {
		return Box{class, left, top, right, bottom, false}
	}},
	{[4]string{"cx xc xcenter xcentre centerx centrex", "cy yc ycenter ycentre centery centrey", "w width", "h height"}, fromCentre},
	{[4]string{"xmin left bboxx x", "ymin top bboxy y", "bboxwidth bboxw w width", "bboxheight bboxh h height"}, fromCorner},
}

// columnAmong finds the column with the first of some names, or returns -1.
func (r sheetReader) columnAmong(names string) int {
	plain := lists.Map(r.Header.Cells, func(cell string) string { return strings.NewReplacer(" ", "", "-", "").Replace(loose(cell)) })
	for name := range strings.FieldsSeq(names) {
		if at := slices.Index(plain, name); at >= 0 {
			return at
		}
	}
	return -1
}

// boxColumns finds the layout and the columns of a table of boxes, if it is one. One column may be missing, as -1.
func (r sheetReader) boxColumns() (boxLayout, []int) {
	for missing := range 2 {
		for _, layout := range boxLayouts {
			if columns := lists.Map(layout.names[:], r.columnAmong); slices.Sorted(slices.Values(columns))[missing] >= 0 {
				return layout, columns
			}
		}
	}
	return boxLayout{}, nil
}

// readBoxes reads a table with a row for each box. A row with no box names an image that holds no object.
func (r sheetReader) readBoxes(paths int, inputs []input) ([]table, error) {
	layout, columns := r.boxColumns()
	if at := slices.Index(columns, -1); at >= 0 {
		return nil, fmt.Errorf("it has three columns of a box, but not the fourth; add one of %s", quoted(strings.Fields(layout.names[at])))
	}
	classes := r.labelColumn
	if classes < 0 {
		classes = r.columnAmong("class classid category categoryid classname labelname")
	}
	r.labelColumn, r.StandsAlone = -1, namesSamples
	var entries []entry
	var bad badRows
	index, greatest := map[string]int{}, 0.0
	for row, err := range r.inSplit(paths) {
		var e entry
		var objects []object
		if err == nil {
			e, err = r.entry(row, paths, -1)
		}
		if err == nil && slices.ContainsFunc(columns, func(column int) bool { return row.Cell(column) != "" }) {
			objects, err = r.object(row, layout, columns, classes)
		}
		if err != nil {
			bad.add(fmt.Sprint("line ", row.Line), err)
			continue
		}
		if _, seen := index[e.path]; !seen {
			index[e.path], entries = len(entries), append(entries, entry{path: e.path, objects: []object{}})
		}
		for _, o := range objects {
			entries[index[e.path]].objects, greatest = append(entries[index[e.path]].objects, o), max(greatest, o.Left, o.Top, o.Right-o.Left, o.Bottom-o.Top)
		}
	}
	if err := bad.err(); err != nil {
		return nil, err
	} else if missing := r.numberObjects(entries); missing != "" {
		return nil, fmt.Errorf("the class %q has no number; list the model's classes, in order, with --classes", missing)
	} else if greatest <= mostShare && loose(r.Header.Cell(columns[0])) == "x" {
		return nil, errors.New("x and y may be a box's centre or its corner; name the columns cx and cy, or left and top")
	}
	for _, e := range entries {
		for i := range e.objects {
			e.objects[i].inPixels = greatest > mostShare
		}
	}
	return r.readEntries(r.path, entries, inputs), nil
}

func (r sheetReader) object(row sheet.Row, layout boxLayout, columns []int, classes int) (_ []object, err error) {
	var sides [4]float64
	for i, column := range columns {
		if sides[i], err = r.Number(row, column); err != nil {
			return nil, err
		}
	}
	o := object{Box: layout.box(0, sides[0], sides[1], sides[2], sides[3])}
	switch {
	case !(o.Left <= o.Right && o.Top <= o.Bottom):
		return nil, fmt.Errorf("%s: the box %v has a negative size; check the names of the columns", r.Place(row, columns[0]), sides)
	case classes < 0:
	case !row.IsNumber(classes) && row.Cell(classes) != "":
		o.name = row.Cell(classes)
	default:
		if o.Class, err = parseClass(strings.Replace(row.Cell(classes), ",", ".", 1)); err != nil {
			return nil, fmt.Errorf("%s: %w; give a number or a name", r.Place(row, classes), err)
		}
	}
	return []object{o}, nil
}
