package quantize

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/transform/streamline"
)

// Passes lists, in order, the passes that [Options.AfterPass] may be told of. The recipe decides which of them run.
func Passes() (names []string) {
	needsAll := &job{Options: Options{Recipe: Recipe{Scheme: "int16x8", SplitOutputs: true, FoldStd: []float64{1}}}}
	for _, pass := range slices.Concat(rewrite.Canonical, []rewrite.Pass{{Name: keepingComposites}}, needsAll.adaptations(),
		streamline.Passes(streamline.Options{Remeasured: true}), []rewrite.Pass{{Name: equalizing}}, lower.Passes(nil, false)) {
		names = append(names, pass.Name)
	}
	return names
}
