package quantize

import (
	"slices"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/search/edges"
)

const (
	// worthFloat is the gain in dB for which a head or tail stays float.
	worthFloat = 5
	// worthLonger is the gain for which a longer one displaces a shorter one.
	worthLonger = 2
)

// addFloatEdges gives the recipe a float head and a float tail, where values that one scale cannot serve are found
// and the held-out samples confirm it. Weights are not fitted for that.
func (j *job) addFloatEdges(r Recipe) (Recipe, error) {
	if !r.uses(floatEdges) {
		return r, nil
	}
	r = r.without(floatEdges)
	f, err := j.measuredForm(r, j.samplesFor(r).fitted)
	if err == nil && !r.calibrated() {
		const enough = 64 // The statistics serve only to find the edges.
		f.stats, err = j.measure(f.module, j.raw.fitted.some(enough), false)
	}
	if err != nil {
		return r, err
	}
	heads, tails := edges.Find(f.module, f.stats)
	if r.integerOnly() || r.portType(r.InputType) != ir.Float32 {
		if len(heads) > 0 && heads[0].Certain {
			j.result.suspect = heads[0].Reason
		}
		heads = nil
	}
	if r.integerOnly() || r.portType(r.OutputType) != ir.Float32 {
		tails = nil
	}
	for _, choices := range [][]edges.Edge{heads, tails} {
		if r, err = j.chooseEdge(r, choices); err != nil {
			return r, err
		}
	}
	return r, nil
}

// guardEdges is the guard of the schemes that round only weights, whose one choice is the layers to spare.
func (j *job) guardEdges(start Recipe) (candidate, error) {
	r, err := j.addFloatEdges(start)
	if err != nil {
		return candidate{}, err
	}
	for _, rule := range r.Rules[:len(r.Rules)-len(start.Rules)] {
		j.note("The weights of a head or tail stay float: %s.", rule.Reason)
	}
	if !r.uses(floatEdges) && !j.hasBudget() {
		return candidate{recipe: r}, nil
	}
	return j.tryOne(r)
}

func (j *job) chooseEdge(r Recipe, choices []edges.Edge) (Recipe, error) {
	if len(choices) == 0 {
		return r, nil
	}
	recipes, quick := []Recipe{r}, []Recipe{}
	for _, edge := range choices {
		with := r.with(append(r.without(floatEdges).methods(), floatEdges)...)
		// The user's rules come later, and so have the last word.
		with.Rules = slices.Insert(slices.Clone(r.Rules), 0, Rule{IDs: edge.IDs, Precision: "float", Reason: edge.Reason})
		recipes = append(recipes, with)
	}
	for _, recipe := range recipes {
		quick = append(quick, recipe.without(layerwise...).without(equalizing))
	}
	tried, err := j.try(quick...)
	if err != nil {
		return r, err
	}
	chosen := 0
	for i, c := range tried {
		if c.sqnr() > tried[0].sqnr()+worthFloat && (chosen == 0 || c.sqnr() > tried[chosen].sqnr()+worthLonger) {
			chosen = i
		}
	}
	return recipes[chosen], nil
}
