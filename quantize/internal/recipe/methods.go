package recipe

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
)

// Methods is a set of accuracy methods.
type Methods uint

// The methods, in the order of MethodNames.
const (
	Simplify Methods = 1 << iota
	TightRanges
	DropOutliers
	FloatEdges
	Equalize
	CorrectBias
	Refit
	GPTQ
	Respell
	BalanceHeads
	SplitOutliers
	Rotate
	Smooth
	SplitMean
	ScaleRows
	WideStream

	// Fitting holds the methods that fit weights to samples.
	Fitting = CorrectBias | Refit | GPTQ
	// Reshaping holds the transforms that transformers need. Each is dropped from a recipe if it finds nothing to do.
	Reshaping = Respell | BalanceHeads | SplitOutliers | Rotate | Smooth | SplitMean | ScaleRows
)

var (
	// MethodNames holds the names that recipes and flags give the methods.
	MethodNames = []string{
		"simplify", "tight-ranges", "drop-outliers", "float-edges", "equalize", "correct-bias", "refit", "compensate-rounding",
		"respell", "balance-heads", "split-outliers", "rotate", "smooth", "split-mean", "scale-rows", "wide-stream",
	}
	// Estimators names the ways to choose a range.
	Estimators = []string{"auto", "minmax", "percentile", "mse", "entropy"}
)

// MethodsNamed returns the set of the known names.
func MethodsNamed(names []string) (set Methods) {
	for i, name := range MethodNames {
		if slices.Contains(names, name) {
			set |= 1 << i
		}
	}
	return set
}

// Names is never nil.
func (m Methods) Names() []string {
	return slices.DeleteFunc(slices.Clone(MethodNames), func(name string) bool { return m&MethodsNamed([]string{name}) == 0 })
}

// Uses reports whether the recipe has any of the methods.
func (r Recipe) Uses(methods Methods) bool { return r.Methods&methods != 0 }

// Only returns the recipe with just the given methods.
func (r Recipe) Only(methods Methods) Recipe {
	if r.Methods = methods; !r.Uses(Equalize) {
		r.Equalization = 0
	}
	return r
}

// Without returns the recipe less the given methods.
func (r Recipe) Without(methods Methods) Recipe { return r.Only(r.Methods &^ methods) }

// AutoRanges reports whether the estimator is left open.
func (r Recipe) AutoRanges() bool { return r.Ranges == "" || r.Ranges == "auto" }

// estimator returns nil for the observed extremes, which "auto" stands for unless ranges are to be tight.
func (r Recipe) estimator(name string) calibrate.Estimator {
	switch auto := name == "" || name == "auto"; {
	case auto && r.Uses(TightRanges):
		return calibrate.MSE{}
	case auto || name == "minmax":
		return nil
	}
	estimator, _ := calibrate.EstimatorNamed(name) // The name has been checked.
	return estimator
}

// NeedsHistograms reports whether ranges alone are too little for the recipe.
func (r Recipe) NeedsHistograms() bool {
	estimates := func(rule Rule) bool { return r.estimator(rule.Ranges) != nil }
	return r.Uses(TightRanges|Equalize|FloatEdges) || r.estimator(r.Ranges) != nil || slices.ContainsFunc(r.Rules, estimates)
}
