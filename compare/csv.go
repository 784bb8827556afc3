package compare

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
)

// WriteCSV writes the layers as a table, under the names of their JSON fields. It needs [Options.Layers].
// A name that a spreadsheet could take for a formula gets an apostrophe in front.
func (r *Report) WriteCSV(w io.Writer) error {
	rows := [][]string{strings.Fields("name op type own_sqnr accumulated_sqnr effect_sqnr clipped levels " +
		"min max range_min range_max float_bytes quantized_bytes")}
	for _, l := range r.Layers {
		rows = append(rows, []string{
			textCell(l.Name), textCell(l.Op), l.Type.String(), numberCell(l.OwnSQNR), numberCell(l.AccumulatedSQNR), numberCell(l.EffectSQNR),
			numberCell(l.Clipped), strconv.Itoa(l.Levels), numberCell(l.Min), numberCell(l.Max),
			numberCell(l.RangeMin), numberCell(l.RangeMax), strconv.Itoa(l.FloatBytes), strconv.Itoa(l.QuantizedBytes),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// formulaStart finds where a cell could begin with a formula. A spreadsheet that divides lines at
// semicolons begins cells after those too.
var formulaStart = regexp.MustCompile(`(^|;)([\s"]*[=+\-@])`)

func textCell(name string) string { return formulaStart.ReplaceAllString(display.Name(name), "$1'$2") }

func numberCell[T float32 | float64](x T) string {
	if !metric.Finite(float64(x)) {
		return ""
	}
	return strconv.FormatFloat(float64(x), 'g', 6, 64)
}
