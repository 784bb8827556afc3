package quantize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/decoder"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/search"
	"github.com/qtool-dev/qtool/quantize/internal/verdict"
)

// Run quantizes a float model. The data may be nil if the options hold statistics, or the scheme needs none.
// A missed budget or target rule is no error: see [Result.Missed].
func Run(ctx context.Context, model *ir.Module, data dataset.Data, opts Options) (*Result, error) {
	result, err := run(ctx, model, data, opts)
	if err == nil {
		return result, nil
	}
	for cause, remedy := range remedies {
		if errors.Is(err, cause) {
			return nil, fmt.Errorf("%w; %s", err, remedy)
		}
	}
	return nil, err
}

// remedies holds the ways out of the errors of the stages and the search.
var remedies = map[error]string{
	pipeline.ErrUnmeasured: "give --data in place of --stats",
	pipeline.ErrUntrained:  "give --data or --stats, which leave the trained ranges as they are",
	pipeline.ErrFaulty:     "--keep-float avoids an op",
	search.ErrNoAccuracy:   "use --min-sqnr in place of --max-drop",
}

func run(ctx context.Context, model *ir.Module, data dataset.Data, opts Options) (*Result, error) {
	opts.Recipe = opts.withDefaultScheme(model)
	if err := opts.check(model, data); err != nil {
		return nil, err
	}
	texts, heldOut := language.Texts(model, data), false
	if opts.Eval = fewTexts(model, opts.Eval); texts != nil && !opts.Recipe.resolve().Dynamic {
		var err error
		if data, heldOut, err = opts.callsFor(ctx, model, texts); err != nil {
			return nil, err
		}
		defer data.Close()
	}
	facts := verdict.Run{Model: model, Data: data, Asked: opts.Recipe.resolve(), Options: opts.search()}
	reference, err := opts.startingState(model)
	if err != nil {
		return nil, err
	}
	if err := opts.checkTask(ctx, reference, data); err != nil {
		return nil, err
	}
	inputs := pipeline.Inputs{Recipe: facts.Asked, Samples: data, Stored: opts.Stats, Memo: opts.sweep, Runtime: opts.Runtime, Watch: opts.AfterPass}
	prepared, err := pipeline.Start(reference, inputs).Until(ctx, pipeline.Simplify)
	if err != nil {
		return nil, err
	}
	if facts.Float = reference; facts.Asked.Target.Embedded { // That one has the shapes which the file will have.
		facts.Float = prepared.Float
	}
	if facts.Asked.Dynamic && graph.AsDecoder(model) != nil && (texts != nil || len(data) == 0) {
		facts.Decoder = &decoder.Outcome{}
		*facts.Decoder, err = decoder.Run(ctx, prepared, texts, facts.Options, len(opts.Eval) == 0)
		facts.Outcome = facts.Decoder.Outcome
	} else {
		facts.Outcome, err = search.Run(ctx, prepared, facts.Options)
	}
	if err != nil {
		return nil, err
	}
	if facts.Final, err = facts.Final.Until(ctx, pipeline.Finish); err != nil {
		return nil, err
	}
	result := describe(opts.Recipe, facts.Outcome)
	if err := result.refuseFloat(); err != nil {
		return nil, err
	}
	if facts.Final, err = facts.Final.Until(ctx, pipeline.End); err != nil {
		return nil, err
	}
	if err := result.score(ctx, facts, opts); err != nil {
		return nil, err
	}
	if heldOut {
		result.ScoredOn = "held-out"
	}
	if graph.AsDecoder(model) != nil {
		err = result.describeDecoder(ctx, facts, cmp.Or(language.Texts(model, opts.Eval), language.Texts(model, facts.HeldOut), texts), opts)
	}
	return result, err
}

// Passes lists, in order, the passes that [Options.AfterPass] may be told of. The recipe decides which of them run.
func Passes() []string { return pipeline.Passes() }

// Methods lists the names of the accuracy methods.
func Methods() []string { return slices.Clone(recipe.MethodNames) }
