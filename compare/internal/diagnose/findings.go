package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
)

const (
	// CleanSQNR is the SQNR from which there is nothing to look for in an output.
	CleanSQNR = 30
	// A layer is blamed if it alone takes the outputs to within blameMargin dB of where all layers do.
	blameMargin = 10
	nameWidth   = 60
)

// Finding is a cause of lost accuracy.
type Finding struct {
	Cause, Layer string
	Effect       float64
	Text, Fix    string
}

// Findings ranks the causes of the loss, the gravest first. Each stands once.
func (d *Diagnosis) Findings() []Finding {
	if d.Sound {
		return nil
	}
	sqnr := d.SQNR
	if d.Task.Misleading { // The effects are those on other outputs than the model's own.
		sqnr = -10 * math.Log10(lists.Sum(d.Layers, func(l *Layer) float64 {
			if math.IsNaN(l.Effect) {
				return 0
			}
			return math.Pow(10, -l.Effect/10)
		}))
	}
	blamed := map[string][]*Layer{}
	for _, l := range d.Layers {
		// A layer that was fitted to cancel earlier errors is better in the model than alone.
		cancels := l.roundsWeights() && 2*l.Accumulated.Noise < l.Own.Noise
		if l.Effect < max(sqnr, 0)+blameMargin && !cancels && (l.Type.Quant != nil || l.roundsWeights()) {
			name := d.causeOf(l).name
			blamed[name] = append(blamed[name], l)
		}
	}
	var findings []Finding
	for _, c := range causes {
		if layers := blamed[c.name]; layers != nil {
			findings = append(findings, d.finding(c, layers))
		}
	}
	if findings == nil {
		return []Finding{{
			Cause: "spread", Effect: sqnr, Fix: anyOf(d.atEffort("thorough", "tries more recipes"), d.budget(), widerScheme),
			Text: fmt.Sprintf("None of the %s explains the loss by itself: many small errors add up, "+
				"or the loss lies in a part that could not be matched.", display.Count(len(d.Layers), "layer")),
		}}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Effect, b.Effect) })
	return findings
}

func (d *Diagnosis) causeOf(l *Layer) cause {
	return causes[slices.IndexFunc(causes, func(c cause) bool {
		text, _ := c.explain(d, l)
		return text != ""
	})]
}

// finding words a cause for the one of its layers that shows it best: an input, or else the worst.
func (d *Diagnosis) finding(c cause, layers []*Layer) Finding {
	worst := slices.MinFunc(layers, func(a, b *Layer) int { return cmp.Compare(a.Effect, b.Effect) }).Effect
	l := layers[slices.IndexFunc(layers, func(l *Layer) bool { return l.Kind == inputKind || l.Effect == worst })]
	l.peers = layers
	text, fix := c.explain(d, l)
	text = fmt.Sprintf(`The %s "%s" %s. This alone leaves the outputs at %s.`,
		l.Kind, display.Label(l.Name, nameWidth), text, display.Decibels(l.Effect))
	if len(layers) > 1 {
		text += fmt.Sprintf(" The same harms %s.", display.Count(len(layers)-1, "more layer"))
	}
	return Finding{Cause: c.name, Layer: l.Name, Effect: worst, Text: text, Fix: fix}
}
