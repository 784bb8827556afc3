// Package decoder quantizes the weights of a language model with a cache, for the scheme dynamic.
//
// Such a model is too large to be built several times over and searched, and shares each matrix between its signatures.
// So each matrix is rounded once, on one pass over the texts, and the only choice left is which of them get 8 bits.
package decoder

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/search"
)

// Outcome is a finished build, with how each matrix is stored in it.
type Outcome struct {
	search.Outcome
	Matrices []*Matrix
	// Tokens is how many they were fitted on.
	Tokens int
}

// efforts holds the most tokens that each effort fits on.
var efforts = map[string]int{"fast": 2048, "standard": 8192, "thorough": 32768}

// activationBytes bounds the activations of all texts at the widest place.
const activationBytes = 400 << 20

type quantizer struct {
	search.Options
	// prepared has the float module, and is about to be planned.
	prepared pipeline.Build
	recipe   recipe.Recipe
	matrices []*Matrix
	// length is that of each text.
	length, threads int
	// weights counts those of all matrices. If they are many, their integers wait in files, which evictions take out of memory.
	weights   int
	evictions []func()
	// zeros serves as the zero points of every matrix.
	zeros []int64
}

// trial is a mix of widths.
type trial struct {
	search.Candidate
	wide []*Matrix
}

// Run takes a build that is about to be simplified through all stages. There may be no texts. If scores is false, the
// result is scored only if a budget needs that.
func Run(ctx context.Context, prepared pipeline.Build, texts *dataset.Set, opts search.Options, scores bool) (o Outcome, err error) {
	q := &quantizer{Options: opts, recipe: prepared.Recipe, threads: drive.Threads(prepared.Runtime)}
	if !opts.Settled {
		q.recipe.Methods = (recipe.Rotate | recipe.Smooth | recipe.GPTQ) &^ opts.Without
	}
	if q.recipe = q.recipe.Only(q.recipe.Methods & (recipe.Simplify | recipe.Rotate | recipe.Smooth | recipe.GPTQ)); texts == nil {
		q.recipe = q.recipe.Without(recipe.Smooth | recipe.GPTQ)
	}
	if q.prepared, err = prepared.With(q.recipe.Only(q.recipe.Methods&recipe.Simplify)).On(nil, false).Until(ctx, pipeline.Plan); err != nil {
		return o, err
	}
	if err := q.findMatrices(ctx); err != nil {
		return o, err
	}
	if texts != nil {
		if texts, o.HeldOut, err = q.divide(texts); err != nil {
			return o, err
		}
		if o.Tokens, err = texts.Len()*q.length, q.calibrate(ctx, texts); err != nil {
			return o, err
		}
	}
	if err := q.roundAll(ctx, q.matrices, fitting{}); err != nil {
		return o, err
	}
	var candidates []*Matrix
	if q.HasBudget() || q.MaxFlash > 0 || !q.Settled && q.Effort != "fast" && texts != nil {
		candidates = q.widenable()
	}
	if len(candidates) > 0 && texts != nil {
		if err := q.measureHarm(ctx, texts, candidates); err != nil {
			return o, err
		}
	}
	t, err := q.mix(ctx, candidates, o.HeldOut)
	if err != nil {
		return o, err
	}
	if t.Build, err = t.Until(ctx, pipeline.End); err != nil {
		return o, err
	}
	q.evict()
	if t.Report == nil && o.HeldOut != nil && (scores || q.HasBudget()) {
		err = q.score(ctx, t, t.Written, o.HeldOut)
	}
	if t.Recipe, o.Matrices = q.settle(t.wide), q.matrices; t.Report != nil {
		o.Winner = &t.Candidate
	}
	o.Final = t.Build
	return o, err
}

// findMatrices also narrows those of a model whose 8 bits would not fit the limit, and stores those that are on a grid.
func (q *quantizer) findMatrices(ctx context.Context) error {
	const perOp = 600 // bytes, with room for long names and for the ops that a basis adds
	float := q.prepared.Float
	q.matrices = findMatrices(float, q.recipe)
	q.weights = lists.Sum(q.matrices, func(m *Matrix) int { return len(m.weights) })
	saved := lists.Sum(q.matrices, func(m *Matrix) int { return 4*len(m.weights) - m.bytes(m.Format) - 8*m.Rows - 4*m.Depth })
	narrows := q.MaxFlash > 0 && graph.ConstantBytes(float)-saved+perOp*len(graph.Ops(float)) > q.MaxFlash
	for _, m := range q.matrices {
		if narrows && !m.pinned && m.DType != ir.Int4 {
			m.Format = m.formatFor(ir.Int4, q.recipe.BlockSize)
		}
		if q.recipe.Uses(recipe.Rotate) && m.multiplies() {
			m.turned = turnedFor(m.Depth)
		}
		if err := q.recover(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// divide holds some texts out, and takes as many of the rest as the effort and the memory allow.
func (q *quantizer) divide(texts *dataset.Set) (fitted *dataset.Set, heldOut dataset.Data, err error) {
	first, err := language.Tokens(texts, 0)
	if err != nil {
		return nil, nil, err
	}
	q.length = len(first)
	rest, heldOut := HoldOut(texts, q.length)
	if heldOut == nil && q.HasBudget() {
		return nil, nil, errors.New("a budget needs more text, so that some can be held out; a few thousand words are enough")
	}
	widest := 1
	for _, m := range q.matrices {
		widest = max(widest, m.Depth)
	}
	const bytesPerChannel = 6 // The residual stream lives beside the widest input.
	tokens := min(efforts[cmp.Or(q.Effort, "standard")], activationBytes/bytesPerChannel/widest)
	return drive.Spread(rest, max(tokens/q.length, 1))[0], heldOut, nil
}

// HoldOut sets aside a few texts of some length to score on: the last, which share no document with most of the others.
func HoldOut(texts *dataset.Set, length int) (rest, heldOut dataset.Data) {
	const share, leastTexts, enoughTokens = 8, 8, 1024
	kept, all := texts.Len()-min((texts.Len()+share-2)/share, max(leastTexts, enoughTokens/length)), dataset.Data{texts}
	return drive.Where(all, func(_ *dataset.Set, i int) bool { return i < kept }), drive.Where(all, func(_ *dataset.Set, i int) bool { return i >= kept })
}

// build returns the model with 8 bits for some matrices, ready to be finished. Those are rounded to nearest, since
// their error is nothing beside that of the others.
func (q *quantizer) build(ctx context.Context, wide []*Matrix) (_ *trial, err error) {
	defer q.evict()
	for _, m := range wide {
		if m.wide.Data == nil {
			if m.wide, err = q.round(ctx, m, eightBits, fitting{}, nil); err != nil {
				return nil, err
			}
		}
	}
	t := &trial{Candidate: search.Candidate{Build: q.prepared}, wide: wide}
	t.Float = t.Float.Clone()
	turns := install(t.Float, q.matrices, func(m *Matrix) ir.Tensor {
		if slices.Contains(wide, m) {
			return m.wide
		}
		return m.rounded
	})
	if graph.Number(t.Float); turns != nil {
		rule := recipe.Rule{IDs: lists.Map(turns, func(v *ir.Value) int { return v.ID }), Precision: "float", Reason: "it rotates the input of a layer"}
		t.Recipe.Rules = append(slices.Clip(t.Recipe.Rules), rule)
	}
	if t.Build, err = t.Until(ctx, pipeline.Finish); err == nil {
		t.Cost, err = t.Estimate()
	}
	return t, err
}

func (q *quantizer) score(ctx context.Context, t *trial, m *ir.Module, heldOut dataset.Data) (err error) {
	defer q.evict()
	t.Report, err = compare.Run(ctx, q.prepared.Reference, m, heldOut, q.Comparing)
	return err
}

// settle gives the matrices their last formats, and returns the recipe that makes the same ones.
func (q *quantizer) settle(wide []*Matrix) recipe.Recipe {
	r := q.recipe
	for _, m := range wide {
		m.Format, m.Fitted = eightBits, false
	}
	narrowed := slices.DeleteFunc(q.widenable(), func(*Matrix) bool { return r.Weights == ir.Int4 })
	for _, rule := range []recipe.Rule{
		{IDs: ids(wide), WeightBits: 8, Reason: "its rounding does much harm"}, {IDs: ids(narrowed), WeightBits: 4, Reason: search.Narrowed},
	} {
		if len(rule.IDs) > 0 {
			r.Rules = slices.Concat([]recipe.Rule{rule}, r.Rules)
		}
	}
	return r
}

func (q *quantizer) evict() {
	for _, evict := range q.evictions {
		evict()
	}
}

func (q *quantizer) report(stage string, done, total int) {
	if progress := q.prepared.Runtime.Progress; progress != nil {
		progress(stage, done, total)
	}
}
