package quantize

import (
	"github.com/qtool-dev/qtool/compare"
)

// candidate is a recipe with its score on samples that it was not fitted on.
type candidate struct {
	*built
	recipe Recipe
	report *compare.Report
}

func (j *job) choose() (candidate, error) {
	return candidate{recipe: j.Recipe.with(j.Recipe.methods()...)}, nil
}
