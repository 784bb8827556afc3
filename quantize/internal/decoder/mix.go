package decoder

import (
	"cmp"
	"context"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/sensitivity"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/search"
)

// widenable lists the matrices that could gain from 8 bits.
func (q *quantizer) widenable() []*Matrix {
	return slices.DeleteFunc(slices.Clone(q.matrices), func(m *Matrix) bool { return m.DType != ir.Int4 || m.pinned || m.Exact })
}

// growth is what 8 bits add to the file.
func (m *Matrix) growth() int { return m.bytes(eightBits) - m.bytes(m.Format) }

// measureHarm runs a short text through the float model once for each matrix, with that one alone rounded.
func (q *quantizer) measureHarm(ctx context.Context, texts *dataset.Set, matrices []*Matrix) error {
	const mostTexts, mostTokens = 8, 64 // A ranking needs no more.
	opts, length := q.prepared.Runtime, min(q.length, mostTokens)
	wide, err := language.Widen(ctx, q.prepared.Float, length, &opts)
	if err != nil {
		return err
	}
	texts = drive.Spread(dataset.Data{texts}, executor.Samples(executor.Sizes{}.Work(wide), len(matrices), 1, mostTexts))[0]
	var starts []int32
	for i := range texts.Len() {
		tokens, err := language.Tokens(texts, i)
		if err != nil {
			return err
		}
		starts = append(starts, lists.Map(tokens[:length], func(token int) int32 { return int32(token) })...)
	}
	data, err := dataset.FromTensors(wide, map[string]ir.Tensor{"tokens": ir.NewTensor(ir.Shape{texts.Len(), length}, starts)}, dataset.Options{})
	if err != nil {
		return err
	}
	defer data.Close()
	sites, matrixOf := make([]sensitivity.Site, len(matrices)), byWeights(matrices)
	for _, op := range slices.Backward(wide.Funcs[0].Ops) {
		if i := slices.Index(matrices, matrixOf(op)); i >= 0 {
			sites[i] = sensitivity.Site{ID: op.Outputs[0].ID, Edit: func(m *ir.Module) {
				install(m, matrices[i:][:1], func(m *Matrix) ir.Tensor { return m.rounded })
			}}
		}
	}
	harms, err := sensitivity.Divergences(ctx, wide, data[0], sites, opts)
	for i, harm := range harms {
		matrices[i].Harm = harm
	}
	return err
}

// ranked lists the best buys first. With no harm measured, those are the tables, as they serve twice if they are tied.
func ranked(matrices []*Matrix) []*Matrix {
	return slices.SortedStableFunc(slices.Values(matrices), func(a, b *Matrix) int {
		return cmp.Or(cmp.Compare(b.Harm/float64(b.growth()), a.Harm/float64(a.growth())), b.Rows-a.Rows)
	})
}

// within takes each of the matrices in turn that there is still room for.
func within(matrices []*Matrix, room int) (taken []*Matrix) {
	for _, m := range matrices {
		if m.growth() <= room {
			taken, room = append(taken, m), room-m.growth()
		}
	}
	return taken
}

// paying takes those whose share of the harm outweighs their share of the file, at the price that any search puts on size.
func paying(matrices []*Matrix, fileBytes int) []*Matrix {
	const perDoubledHarm, mostGrowth = 3, 8 // dB, and an eighth
	harm := lists.Sum(matrices, func(m *Matrix) float64 { return m.Harm })
	return within(slices.DeleteFunc(slices.Clone(matrices), func(m *Matrix) bool {
		return !(perDoubledHarm*m.Harm/harm > search.PerDoubledFile*float64(m.growth())/float64(fileBytes))
	}), fileBytes/mostGrowth)
}

// mix returns the build with 8 bits for the matrices that the limit, the budget or their harm call for.
func (q *quantizer) mix(ctx context.Context, candidates []*Matrix, heldOut dataset.Data) (*trial, error) {
	narrow, err := q.build(ctx, nil)
	if err != nil || len(candidates) == 0 {
		return narrow, err
	}
	if candidates = ranked(candidates); q.MaxFlash > 0 {
		const slack = 1 << 12 // A row's zero point takes bytes too, unless another matrix has as many rows.
		for room := q.MaxFlash - narrow.Cost.FlashBytes; ; {
			taken := within(candidates, room)
			widest, err := q.build(ctx, taken)
			if err != nil || widest.Cost.FlashBytes <= q.MaxFlash || taken == nil {
				if err != nil || !q.HasBudget() {
					return widest, err
				}
				candidates = taken
				break
			}
			room = lists.Sum(taken, (*Matrix).growth) - max(widest.Cost.FlashBytes-q.MaxFlash, slack)
		}
	}
	if q.HasBudget() {
		return q.meetBudget(ctx, narrow, candidates, heldOut)
	}
	return q.build(ctx, paying(candidates, narrow.Cost.FlashBytes))
}

// meetBudget finds about the fewest of the matrices, in their order, with which the budget holds, or else takes all.
func (q *quantizer) meetBudget(ctx context.Context, narrow *trial, matrices []*Matrix, heldOut dataset.Data) (met *trial, err error) {
	const precision = 50 // The search ends within a fiftieth of the file.
	for tooFew, enough, count := -1, len(matrices)+1, 0; ; count = (tooFew + enough + 1) / 2 {
		t, err := q.build(ctx, matrices[:count])
		if err == nil {
			err = q.score(ctx, t, t.Quantized, heldOut)
		}
		switch {
		case err != nil:
			return nil, err
		case search.Holds(t.Report, q.Budget):
			met, enough = t, count
		case count == len(matrices):
			return t, nil
		default:
			tooFew = count
		}
		if met != nil && (enough-tooFew == 1 || lists.Sum(matrices[max(tooFew, 0):enough], (*Matrix).growth) < narrow.Cost.FlashBytes/precision) {
			return met, nil
		}
	}
}
