package quantize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/ir"
)

// String gives the verdict, which fits one screen. It leaves out the size, the warnings and what was missed.
func (r *Result) String() string {
	sections := []string{r.opsText(), r.accuracyText(), r.wideningText(), r.portsText(), strings.Join(r.Notes, "\n")}
	for i, section := range sections {
		sections[i] = strings.TrimRight(section, "\n")
	}
	return strings.Join(slices.DeleteFunc(sections, func(section string) bool { return section == "" }), "\n\n") + "\n"
}

func (r *Result) opsText() string {
	activations := schemes[r.Scheme].activations
	switch {
	case activations == ir.Float32 && len(r.Exceptions) == 0:
		return fmt.Sprintf("Scheme %s: the weights are smaller, and activations stay float.", r.Scheme)
	case len(r.Exceptions) == 0:
		return fmt.Sprintf("All %s run in %s; none is left in float.", display.Count(r.Ops, "op"), activations)
	}
	return fmt.Sprintf("%d of %s run in %s. The others:\n%s",
		r.Ops-len(r.Exceptions), display.Count(r.Ops, "op"), activations, exceptionTable(r.Exceptions, 8))
}

// exceptionTable gives a row to each op if they fit the given number of rows, and otherwise to each reason.
func exceptionTable(all []Exception, most int) string {
	var rows [][]string
	if len(all) <= most {
		for _, e := range all {
			rows = append(rows, []string{"", e.Precision.String(), e.Op, display.Label(e.Name, 36), e.Reason})
		}
		return display.Table(rows)
	}
	for len(all) > 0 {
		first := all[0]
		alike := func(e Exception) bool { return e.Reason == first.Reason && e.Precision == first.Precision }
		var kinds []string
		counts := map[string]int{}
		for _, e := range all {
			if alike(e) {
				kinds = appendOnce(kinds, e.Op)
				counts[e.Op]++
			}
		}
		for i, kind := range kinds {
			kinds[i] = fmt.Sprintf("%d %s", counts[kind], kind)
		}
		rows = append(rows, []string{"", first.Precision.String(), strings.Join(kinds, ", ") + ": " + first.Reason})
		all = slices.DeleteFunc(slices.Clone(all), alike)
	}
	return display.Table(rows)
}

var scoredOn = map[string]string{
	"evaluation":  "Against float, on %s for evaluation:",
	"held-out":    "Against float, on %s held out of calibration (the file was then fitted on all):",
	"calibration": "Against float, on %s of the calibration set, which flatters it (--eval takes others):",
}

func (r *Result) accuracyText() string {
	if r.Accuracy == nil {
		return ""
	}
	text := fmt.Sprintf(scoredOn[r.ScoredOn]+"\n%v", display.Count(r.Accuracy.Samples, "sample"), r.Accuracy)
	if g := r.Guard; g != nil {
		text += fmt.Sprintf("\nBest of %d recipes on %d held-out samples: %.1f dB, %+.1f dB over plain min/max.",
			len(g.Trials), g.Samples, g.SQNR, g.SQNR-g.MinMaxSQNR)
	}
	if len(r.Methods) > 0 {
		text += "\nMethods: " + strings.Join(r.Methods, ", ") + "."
	}
	return text
}

func (r *Result) wideningText() string {
	switch w := r.Widening; {
	case w == nil:
		return ""
	case len(w.Ops) == 0:
		return "No op was widened for the budget."
	default:
		return fmt.Sprintf("The budget widened %s, with %s of the multiply-adds; the file grew by %s.",
			display.Count(len(w.Ops), "op"), display.Percent(w.MultiplyAdds), display.Bytes(max(w.Bytes, 0)))
	}
}

func (r *Result) portsText() string {
	var rows [][]string
	for _, port := range r.Ports {
		if port.Scale == 0 {
			continue
		}
		name := port.Name
		if port.Signature != r.Ports[0].Signature || port.Signature != r.Ports[len(r.Ports)-1].Signature {
			name = port.Signature + "/" + name
		}
		rows = append(rows, []string{port.side(), display.Short(name, 36), port.Type.String(), port.formula()})
	}
	if len(rows) == 0 {
		return "Inputs and outputs keep their types, so the file drops into an app unchanged."
	}
	return display.Table(rows)
}

func (p Port) formula() string {
	if p.Input {
		return fmt.Sprintf("stored = round(real / %v) %s", p.Scale, plus(p.ZeroPoint))
	}
	return fmt.Sprintf("real = %v * (stored %s)", p.Scale, plus(-p.ZeroPoint))
}

func plus(n int) string {
	if n < 0 {
		return fmt.Sprint("- ", -n)
	}
	return fmt.Sprint("+ ", n)
}
