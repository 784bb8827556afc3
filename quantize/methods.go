package quantize

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
)

// The accuracy methods, by the names that recipes and flags give them.
const (
	simplifying  = "simplify"
	tightRanges  = "tight-ranges"
	dropOutliers = "drop-outliers"
	floatEdges   = "float-edges"
	equalizing   = "equalize"
	correctBias  = "correct-bias"
	refitting    = "refit"
	compensating = "compensate-rounding"
)

var (
	allMethods = []string{simplifying, tightRanges, dropOutliers, floatEdges, equalizing, correctBias, refitting, compensating}
	// layerwise methods fit weights to samples.
	layerwise = []string{correctBias, refitting, compensating}
)

// Methods lists the names of the accuracy methods.
func Methods() []string { return slices.Clone(allMethods) }

func (r Recipe) methods() []string {
	if r.Methods == nil {
		return nil
	}
	return *r.Methods
}

func (r Recipe) uses(method string) bool { return slices.Contains(r.methods(), method) }

func (r Recipe) fitsWeights() bool { return slices.ContainsFunc(layerwise, r.uses) }

// with returns the recipe with just the given methods.
func (r Recipe) with(methods ...string) Recipe {
	r.Methods = new(slices.DeleteFunc(slices.Clone(allMethods), func(m string) bool { return !slices.Contains(methods, m) }))
	if !r.uses(equalizing) {
		r.Equalization = 0
	}
	return r
}

func (r Recipe) without(methods ...string) Recipe {
	return r.with(slices.DeleteFunc(slices.Clone(r.methods()), func(m string) bool { return slices.Contains(methods, m) })...)
}

func (r Recipe) autoRanges() bool { return r.Ranges == "" || r.Ranges == "auto" }

// estimator returns nil for the observed extremes, which "auto" stands for unless ranges are to be tight.
func (r Recipe) estimator(name string) calibrate.Estimator {
	switch auto := name == "" || name == "auto"; {
	case auto && r.uses(tightRanges):
		return calibrate.MSE{}
	case auto || name == "minmax":
		return nil
	}
	estimator, _ := calibrate.EstimatorNamed(name) // The name has been checked.
	return estimator
}

// needsHistograms reports whether ranges alone are too little for the recipe.
func (r Recipe) needsHistograms() bool {
	estimates := func(rule Rule) bool { return r.estimator(rule.Ranges) != nil }
	return r.uses(tightRanges) || r.uses(equalizing) || r.uses(floatEdges) ||
		r.estimator(r.Ranges) != nil || slices.ContainsFunc(r.Rules, estimates)
}
