package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

var columnRange = regexp.MustCompile(`^(\d+)-(\d+)$`)

// valueColumns lists the columns that make samples.
func (r sheetReader) valueColumns() ([]int, error) {
	r.usedColumns = true
	if len(r.Columns) == 0 {
		return slices.DeleteFunc(lists.Below(r.Width), func(i int) bool {
			rowNumbers := i == 0 && r.Header.Cells != nil && r.Header.Cell(0) == "" // as pandas and R write them
			return rowNumbers || i == r.labelColumn || i == r.splitColumn
		}), nil
	}
	var chosen []int
	for _, name := range r.Columns {
		ends := []string{name, name}
		if match := columnRange.FindStringSubmatch(name); match != nil {
			ends = match[1:]
		}
		first, errFirst := r.find("--columns", ends[0])
		last, errLast := r.find("--columns", ends[1])
		if err := cmp.Or(errFirst, errLast); err != nil {
			return nil, err
		}
		if first > last {
			return nil, fmt.Errorf("--columns %s runs backwards; list such columns one by one", name)
		}
		for column := first; column <= last; column++ {
			chosen = append(chosen, column)
		}
	}
	return chosen, nil
}

// field is the cells of a row that make one input.
type field struct {
	input   input
	columns []int
	shape   ir.Shape
}

// assign gives each input the columns that are named after it. Failing that, a lone input gets all the chosen ones.
func (r sheetReader) assign(chosen []int, inputs []input) ([]field, error) {
	inputs = needed(inputs)
	var fields []field
	for _, in := range inputs {
		f := field{input: in, columns: r.columnsOf(in, chosen)}
		var ok bool
		if f.shape, ok = in.fold(len(f.columns)); !ok && len(inputs) == 1 {
			f.columns = chosen
			f.shape, ok = in.fold(len(chosen))
		}
		switch {
		case ok:
			fields = append(fields, f)
		case len(inputs) == 1:
			var names string
			if r.Header.Cells != nil {
				names = " " + quoted(lists.Map(chosen, r.Header.Cell))
			}
			return nil, fmt.Errorf("a row has %d values%s, but input %s takes %d; "+
				"set a label aside with --label-column, or choose the values with --columns", len(chosen), names, in, in.Shape.Elements())
		default:
			return nil, fmt.Errorf("%d columns are named after input %s, which takes %d values; name them %s_0, %s_1 and so on",
				len(f.columns), in, in.Shape.Elements(), in.port, in.port)
		}
	}
	if len(fields) == 0 {
		return nil, errors.New("the signature has no input to feed")
	}
	return fields, nil
}

// columnsOf lists the columns named NAME, or NAME_0, NAME[1], NAME2 and so on, in the order of their numbers.
func (r sheetReader) columnsOf(in input, chosen []int) []int {
	pattern := regexp.MustCompile(`(?i)^` + regexp.QuoteMeta(strings.ToValidUTF8(in.port, "")) + `(?:[_.\[ ]?(\d+)\]?)?$`)
	positions := map[int]int{}
	var own []int
	for _, column := range chosen {
		if match := pattern.FindStringSubmatch(r.Header.Cell(column)); match != nil {
			positions[column], _ = strconv.Atoi(match[1])
			own = append(own, column)
		}
	}
	slices.SortStableFunc(own, func(a, b int) int { return cmp.Compare(positions[a], positions[b]) })
	return own
}

// checkOrder refuses a file that has a named column in another place than an earlier file, since values go by position.
func (r sheetReader) checkOrder(fields []field) error {
	if r.Header.Cells == nil || len(r.Columns) > 0 {
		return nil
	}
	for _, f := range fields {
		names, earlier := lists.Map(f.columns, r.Header.Cell), r.columnNames[f.input.Value]
		if earlier.value == nil && !numberedInOrder(names) {
			r.notef("%s: input %q takes the columns in the order %s; to confirm or change that, list them with --columns",
				r.path, f.input.port, quoted(names))
		}
		places := map[string]int{}
		for i, name := range earlier.value {
			places[strings.ToLower(name)] = i
		}
		for i, name := range names[:min(len(names), len(earlier.value))] {
			if place, shared := places[strings.ToLower(name)]; shared && !strings.EqualFold(name, earlier.value[i]) {
				return fmt.Errorf("column %q is value %d of a sample, but value %d in %s; list the columns in the model's order with --columns",
					name, i+1, place+1, earlier.path)
			}
		}
		r.columnNames[f.input.Value] = precedent[[]string]{r.path, names}
	}
	return nil
}

var digits = regexp.MustCompile(`\d+`)

// numberedInOrder reports whether names such as x0, y0, x1, y1 vouch for their own order.
func numberedInOrder(names []string) bool {
	numbers := lists.Map(names, func(name string) int {
		n, err := strconv.Atoi(digits.FindString(name))
		if err != nil {
			return -1
		}
		return n
	})
	return len(names) == 1 || slices.IsSorted(numbers) && numbers[0] >= 0
}
