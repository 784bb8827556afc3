package quantize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/verdict"
)

// String gives the verdict, which fits one screen. It leaves out the size, the warnings and what was missed.
func (r *Result) String() string {
	sections := []string{
		r.statement(), r.opsText() + r.weightsText() + r.bitsText(), r.accuracyText(), r.Continuation.text(), r.guardText() + r.methodsText(), r.wideningText(),
		r.Cost.String(), r.portsText(), r.notesText(),
	}
	for i, section := range sections {
		sections[i] = strings.TrimRight(section, "\n")
	}
	return strings.Join(slices.DeleteFunc(sections, func(section string) bool { return section == "" }), "\n\n") + "\n"
}

func (r *Result) statement() string {
	if r.Accuracy == nil {
		return ""
	}
	return display.Wrap("", r.Accuracy.Verdict)
}

func (r *Result) opsText() string {
	activations := recipe.Schemes[r.Scheme].Activations
	switch {
	case r.Ops == 0:
		return "The model has no op that computes on real values.\n"
	case activations == ir.Float32:
		return fmt.Sprintf("Scheme %s: activations stay float.\n", r.Scheme)
	case len(r.Exceptions) == 0 && r.Ops == 1:
		return fmt.Sprintf("The one op runs in %s; none is left in float.\n", activations)
	case len(r.Exceptions) == 0:
		return fmt.Sprintf("All %d ops run in %s; none is left in float.\n", r.Ops, activations)
	}
	text := fmt.Sprintf("%d of %s run in %s. The others", r.Ops-len(r.Exceptions), display.Count(r.Ops, "op"), activations)
	if len(r.Exceptions) > verdict.MostNamed {
		return text + " (--plan and --json name each):\n" + tableOfReasons(r.Exceptions)
	}
	return text + ":\n" + tableOfOps(r.Exceptions)
}

func (e Exception) precision() string {
	if e.Dynamic {
		return "dynamic"
	}
	return e.Precision.String()
}

func tableOfOps(all []Exception) string {
	var rows [][]string
	for _, e := range all {
		rows = append(rows, []string{"", e.precision(), e.Op, display.Label(e.Name, 36), e.Reason})
	}
	return display.Table(rows)
}

// tableOfReasons gives a row to each reason, and counts its ops by kind.
func tableOfReasons(all []Exception) (text string) {
	var reasons []Exception
	kinds, counts := map[Exception][]string{}, map[Exception]map[string]int{}
	for _, e := range all {
		reason := Exception{Precision: e.Precision, Reason: e.Reason, Dynamic: e.Dynamic}
		if kinds[reason] == nil {
			reasons, counts[reason] = append(reasons, reason), map[string]int{}
		}
		if counts[reason][e.Op]++; counts[reason][e.Op] == 1 {
			kinds[reason] = append(kinds[reason], e.Op)
		}
	}
	for _, reason := range reasons {
		counted := lists.Map(kinds[reason], func(kind string) string { return fmt.Sprint(counts[reason][kind], " ", kind) })
		text += display.Wrap(fmt.Sprintf("  %-9s", reason.precision()), strings.Join(counted, ", ")+": "+reason.Reason)
	}
	return text
}

// weightsText serves the schemes that are about weights, and files with 4-bit ones.
func (r *Result) weightsText() string {
	if s := recipe.Schemes[r.Scheme]; len(r.Weights) == 0 || s.Calibrated() && s.Weights == ir.Int8 && r.Weights[0].Type != ir.Int4 {
		return ""
	}
	total, shares := 0, []string{}
	for _, w := range r.Weights {
		total += w.Count
	}
	for _, w := range r.Weights {
		shares = append(shares, fmt.Sprint(display.Percent(float64(w.Count)/float64(total)), " in ", w.Type))
	}
	return "Weights: " + strings.Join(shares, ", ") + ".\n"
}

var scoredOn = map[string]string{
	"evaluation":  "Against float, on %s for evaluation:",
	"held-out":    "Against float, on %s held out of calibration (the file was then fitted on all):",
	"calibration": "Against float, on %s of the calibration set, which flatters it (give others with --eval):",
}

func (r *Result) accuracyText() string {
	if r.Accuracy == nil {
		return ""
	}
	heading := scoredOn[r.ScoredOn]
	if r.Continuation != nil && r.ScoredOn == "held-out" {
		heading = "Against float, on %s held out of calibration:"
	} else if r.Samples == 0 && r.ScoredOn != "evaluation" && recipe.MethodsNamed(r.Methods)&^recipe.FloatEdges == 0 {
		heading = "Against float, on %s:" // Nothing was fitted to them.
	}
	text := fmt.Sprintf(heading+"\n%v", display.Count(r.Accuracy.Samples, map[bool]string{false: "sample", true: "text"}[r.Continuation != nil]), r.Accuracy)
	if r.ScoredOn == "evaluation" && len(r.Inputs) > 0 {
		text += display.Wrap("", "In the calibration samples, "+display.List(r.Inputs, verdict.MostNamed)+".")
	}
	return text
}

func (r *Result) guardText() string {
	g := r.Guard
	if g == nil {
		return ""
	}
	among := fmt.Sprintf("of %d recipes on %d held-out samples", len(g.Trials), g.Samples)
	if r.widened {
		among += ", before widening"
	}
	plain := map[bool]string{true: "min/max", false: "rounding"}[recipe.Schemes[r.Scheme].Calibrated()]
	switch gain := g.SQNR - g.MinMaxSQNR; {
	case g.ByTask:
		return fmt.Sprintf("Best by its task %s.\n", among)
	case len(r.Methods) == 0 && gain == 0: // A budget may have dropped the methods of a better one.
		return fmt.Sprintf("Plain %s was the best %s: %s.\n", plain, among, display.Decibels(g.SQNR))
	case gain < 0:
		return display.Wrap("", fmt.Sprintf("Chosen out %s: %s. Plain %s had %s on them, but the choice also weighs cost, "+
			"the task and the doubt that few samples leave.", among, display.Decibels(g.SQNR), plain, display.Decibels(g.MinMaxSQNR)))
	default:
		return fmt.Sprintf("Best %s: %s, %+.1f dB over plain %s.\n", among, display.Decibels(g.SQNR), gain, plain)
	}
}

func (r *Result) methodsText() string {
	if len(r.Methods) == 0 {
		return ""
	}
	return display.Wrap("Methods: ", strings.Join(r.Methods, ", ")+".")
}

func (r *Result) wideningText() string {
	w := r.Widening
	if w == nil {
		return ""
	} else if len(w.Ops) == 0 {
		return "No op was widened for the budget."
	}
	growth := "did not grow"
	if w.Bytes > 0 {
		growth = "grew by " + display.Bytes(w.Bytes)
	}
	text := fmt.Sprintf("The budget widened %s, with %s of the multiply-adds; the file %s.\n",
		display.Count(len(w.Ops), "op"), display.Percent(w.MultiplyAdds), growth)
	if len(r.widerWeights) > 0 {
		text += display.Wrap("Wider weights: ", verdict.Names(r.widerWeights)+".")
	}
	return text
}

func (r *Result) notesText() (text string) {
	for _, note := range r.Notes {
		text += display.Wrap("", note)
	}
	return text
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
		rows = append(rows, []string{graph.Port{Input: port.Input}.Side(), display.Short(name, 36), port.Type.String(), port.formula()})
	}
	switch {
	case len(rows) > 0:
		return display.Table(rows)
	case !r.dropsIn:
		return "Inputs and outputs keep their types."
	}
	return "Inputs and outputs keep their types, so the file drops into an app unchanged."
}

func (p Port) formula() string {
	switch {
	case p.Input:
		return fmt.Sprintf("stored = round(real / %v)%s", p.Scale, plus(p.ZeroPoint))
	case p.ZeroPoint == 0:
		return fmt.Sprintf("real = %v * stored", p.Scale)
	}
	return fmt.Sprintf("real = %v * (stored%s)", p.Scale, plus(-p.ZeroPoint))
}

func plus(n int) string {
	switch {
	case n < 0:
		return fmt.Sprint(" - ", -n)
	case n > 0:
		return fmt.Sprint(" + ", n)
	}
	return ""
}

func (r *Result) bitsText() string {
	if r.BitsPerWeight == 0 {
		return ""
	}
	return fmt.Sprintf("The file has %.2f bits a weight.", r.BitsPerWeight)
}

func (c *Continuation) text() string {
	if c == nil {
		return ""
	}
	return display.Wrap("After:     ", fmt.Sprintf("%q", c.Prompt)) + display.Wrap("float:     ", fmt.Sprintf("%q", c.Float)) +
		display.Wrap("quantized: ", fmt.Sprintf("%q", c.Quantized))
}
