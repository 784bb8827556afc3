package sheet

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var spellings = strings.NewReplacer(",", ".", "−", "-")

func parseNumber(cell string) (float64, bool) {
	x, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		x, err = strconv.ParseFloat(spellings.Replace(cell), 64)
	}
	return x, err == nil && !strings.Contains(cell, "_")
}

func isNumber(cell string) bool {
	_, ok := parseNumber(cell)
	return ok
}

func isTruth(cell string) bool {
	return strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
}

// IsNumber reports whether a cell of the row is a number.
func (r Row) IsNumber(column int) bool { return isNumber(r.Cell(column)) }

// Number reads a cell as a finite number, with a decimal point or comma. True and false are 1 and 0.
func (s *Sheet) Number(row Row, column int) (float64, error) {
	cell := row.Cell(column)
	x, ok := parseNumber(cell)
	switch {
	case ok && !math.IsNaN(x) && !math.IsInf(x, 0):
		s.marks.note(cell, row.Line)
		return x, nil
	case strings.EqualFold(cell, "true"):
		return 1, nil
	case strings.EqualFold(cell, "false"):
		return 0, nil
	case cell == "":
		return 0, fmt.Errorf("%s is empty; fill it in or remove the row", s.Place(row, column))
	}
	return 0, fmt.Errorf("%s holds %.40q, but must be a finite number such as -1234.5, with no unit or thousands separator; mend or remove the row",
		s.Place(row, column), cell)
}

// marks tells decimal marks from thousands separators by what the whole file does.
type marks struct{ point, comma mark }

type mark struct {
	first   string // the first number that has it
	line    int
	decimal bool // some number has it where no thousands separator could stand
}

var couldBeThousands = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)

func (m *marks) note(number string, line int) {
	used := &m.point
	if strings.Contains(number, ",") {
		used = &m.comma
	} else if !strings.Contains(number, ".") {
		return
	}
	if used.first == "" {
		used.first, used.line = number, line
	}
	used.decimal = used.decimal || !couldBeThousands.MatchString(number)
}

func (m *marks) check(separator rune) error {
	const remedy = "save the numbers with one decimal mark and no thousands separators"
	if m.point.first != "" && m.comma.first != "" {
		return fmt.Errorf("line %d has %q, but line %d has %q; %s", m.point.line, m.point.first, m.comma.line, m.comma.first, remedy)
	}
	unusual := m.comma
	if separator == ';' {
		unusual = m.point
	}
	if unusual.first != "" && !unusual.decimal {
		return fmt.Errorf("line %d has %q, which could have decimals or thousands; save the table with commas between cells, "+
			"decimal points and no thousands separators", unusual.line, unusual.first)
	}
	return nil
}
