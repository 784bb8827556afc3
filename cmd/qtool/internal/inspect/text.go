package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/target"
)

// mostFindings is how many findings of one sort the text shows. The JSON has them all.
const mostFindings = 10

func (s *Summary) String() string {
	sections := []string{s.overview()}
	if s.Section != "" {
		sections[0] = display.Wrap("", fmt.Sprintf("The bundle holds %s. This is %s; --section shows another.", strings.Join(s.Sections, ", "), s.Section)) + sections[0]
	}
	for _, signature := range s.Signatures {
		sections = append(sections, signature.String())
	}
	rows := [][]string{{"Op", "Count", "Type"}}
	for _, op := range s.Ops {
		rows = append(rows, []string{op.Kind, strconv.Itoa(op.Count), op.Type, map[bool]string{false: "(qtool cannot run it)"}[op.Runnable]})
	}
	sections = append(sections, display.Table(rows))
	if len(s.Findings) > 0 {
		sections = append(sections, "Broken quantization rules:\n"+indented("  ", s.Findings))
	}
	if s.Cost != nil {
		sections = append(sections, s.Cost.String())
	}
	if s.Target != nil {
		sections = append(sections, s.Target.String())
	}
	return strings.Join(sections, "\n")
}

func (s *Summary) overview() string {
	total := lists.Sum(s.Ops, func(op OpCount) int { return op.Count })
	rows := [][]string{
		{"Size", fmt.Sprintf("%s, with %s of constants", display.Bytes(s.FileBytes), display.Bytes(s.ConstantBytes))},
		{"Graph", fmt.Sprintf("%s in %s; %d compute in float", display.Count(total, "op"), display.Count(s.Functions, "function"), s.FloatOps)},
		{"Quantization", s.Quantization},
		{"Compiled for", s.CompiledFor},
		{"Variables", strings.Join(s.Variables, ", ")},
		{"Metadata", strings.Join(s.Metadata, ", ")},
		{"Files", strings.Join(s.Files, ", ")},
	}
	return display.Table(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
}

func (s Signature) String() string {
	var rows [][]string
	for i, port := range slices.Concat(s.Inputs, s.Outputs) {
		row := []string{"", "output", port.Name, port.Type.String() + port.Shape.String(), ""}
		if i < len(s.Inputs) {
			row[1] = "input"
		}
		if port.Scale != 0 {
			row[4] = fmt.Sprintf("scale %v, zero point %d", port.Scale, port.ZeroPoint)
		}
		rows = append(rows, row)
	}
	return "Signature " + cmp.Or(display.Name(s.Key), "(none)") + "\n" + display.Table(rows)
}

func (f *Fit) String() string {
	text := fmt.Sprintf("Target %s (%s)\n", f.Name, f.Source)
	if len(f.Findings) == 0 {
		text += "  Every op fits.\n"
	}
	var sorts []target.Finding
	places := map[target.Finding][]string{}
	for _, finding := range f.Findings {
		sort := target.Finding{Kind: finding.Kind, Refused: finding.Refused, Rule: finding.Rule, Fix: finding.Fix}
		if places[sort] == nil {
			sorts = append(sorts, sort)
		}
		places[sort] = append(places[sort], fmt.Sprintf(`function %d, op %d "%s"`, finding.Function, finding.Index, display.Short(finding.Output, 80)))
	}
	for _, sort := range sorts {
		text += fmt.Sprintf("  %s %s: %s.\n    Fix: %s.\n%s", display.Name(sort.Kind), sort.Effect(), sort.Rule, sort.Fix, indented("    ", places[sort]))
	}
	return text
}

func indented(margin string, lines []string) string {
	if more := len(lines) - mostFindings; more > 0 {
		lines = append(lines[:mostFindings:mostFindings], fmt.Sprintf("and %d more, which --json lists", more))
	}
	return margin + strings.Join(lines, "\n"+margin) + "\n"
}
