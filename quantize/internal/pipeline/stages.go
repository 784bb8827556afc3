package pipeline

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/transform/equalize"
	"github.com/qtool-dev/qtool/quantize/internal/transform/heads"
	"github.com/qtool-dev/qtool/quantize/internal/transform/norms"
	"github.com/qtool-dev/qtool/quantize/internal/transform/outliers"
	"github.com/qtool-dev/qtool/quantize/internal/transform/respell"
	"github.com/qtool-dev/qtool/quantize/internal/transform/rotate"
	"github.com/qtool-dev/qtool/quantize/internal/transform/smooth"
	"github.com/qtool-dev/qtool/quantize/internal/transform/streamline"
	"github.com/qtool-dev/qtool/quantize/internal/transform/tables"
)

// stage is one step on the way to a file.
type stage struct {
	name string
	// passes names what [Inputs.Watch] may be shown during the stage.
	passes []string
	// reads gives the part of a recipe that a stage before the plan depends on, and that a search may vary.
	reads func(r recipe.Recipe) any
	// run gets a copy of the build. It sets fields, and edits nothing that they held before.
	run func(ctx context.Context, b *Build) error
}

// The stages at which others stop or resume a build.
const (
	Simplify   = "simplify"
	StageNorms = "stage-norms"
	Equalize   = "equalize"
	Plan       = "plan"
	Fit        = "fit"
	Finish     = "finish"
	End        = ""
	Transform  = "respell"
	measure    = "measure"
)

var stages = []stage{
	{"canonicalize", namesOf(rewrite.Canonical), nil, canonicalize},
	{keepingComposites, []string{keepingComposites}, nil, keepComposites},
	{"adapt", lists.Map(adaptations, func(a adaptation) string { return a.name }), nil, adapt},
	{Simplify, namesOf(streamline.Passes(streamline.Options{Remeasured: true})), func(r recipe.Recipe) any { return r.Uses(recipe.Simplify) }, simplify},
	{measure, nil, measuredWith, takeStatistics},
	methodStage(recipe.Respell, respell.Propose),
	methodStage(recipe.BalanceHeads, heads.Balance),
	methodStage(recipe.SplitOutliers, outliers.Split),
	methodStage(recipe.Rotate, rotate.Propose),
	transformStage(StageNorms, norms.Stage, func(r recipe.Recipe) (float64, bool) {
		return 1, respellsNorms(r) && (r.StagesNorms || r.Stream() != r.Activations)
	}),
	transformStage("fuse-norms", norms.Fuse, func(r recipe.Recipe) (float64, bool) {
		return 1, respellsNorms(r) && !r.StagesNorms && r.Stream() == ir.Int8
	}),
	methodStage(recipe.Smooth, smooth.Propose),
	methodStage(recipe.SplitMean, tables.SplitMean),
	methodStage(recipe.ScaleRows, tables.ScaleRows),
	{"measure-again", nil, nil, measureAgain},
	transformStage(Equalize, equalize.Propose, func(r recipe.Recipe) (float64, bool) { return r.Equalization, r.Uses(recipe.Equalize) }),
	{Plan, nil, nil, makePlan},
	{"lower", lower.Passes, nil, lowerPlan},
	{Fit, nil, nil, fitWeights},
	{narrowingSums, []string{narrowingSums}, nil, narrowSums},
	{Finish, nil, nil, finish},
	{name: End},
}

func measuredWith(r recipe.Recipe) any {
	return [2]bool{r.Calibrated() && r.NeedsHistograms(), r.Uses(recipe.DropOutliers)}
}

func respellsNorms(r recipe.Recipe) bool { return r.Uses(recipe.Simplify) && r.Calibrated() }

// Passes lists, in order, all that [Inputs.Watch] may be shown.
func Passes() (names []string) {
	for _, s := range stages {
		names = append(names, s.passes...)
	}
	return names
}

func namesOf(passes []rewrite.Pass) (names []string) {
	return lists.Map(passes, func(pass rewrite.Pass) string { return pass.Name })
}

func position(name string) int {
	return slices.IndexFunc(stages, func(s stage) bool { return s.name == name })
}
