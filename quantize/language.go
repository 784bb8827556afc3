package quantize

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/decoder"
	"github.com/qtool-dev/qtool/quantize/internal/verdict"
	"golang.org/x/sync/errgroup"
)

// withDefaultScheme gives a language model the scheme dynamic, unless the options rule that out.
func (o Options) withDefaultScheme(model *ir.Module) Recipe {
	dynamic := o.Recipe
	// A saved recipe with methods and no scheme was made for int8.
	if set(&dynamic.Scheme, cmp.Or(dynamic.Scheme, "dynamic")) && graph.AsDecoder(model) != nil && dynamic.check() == nil && o.Stats == nil && dynamic.Methods == nil {
		return dynamic
	}
	return o.Recipe
}

// fewTexts bounds the texts that a language model is scored on. Thousands of tokens tell its figures well.
func fewTexts(model *ir.Module, data dataset.Data) dataset.Data {
	const most = 32
	if language.Texts(model, data) == nil {
		return data
	}
	return drive.Spread(data, most)
}

// callsFor gives the samples that texts are for the schemes which search as for any model. It holds some texts out for
// evaluation, unless there are others. Each token is a sample, so a large model can afford few texts.
func (o *Options) callsFor(ctx context.Context, model *ir.Module, texts *dataset.Set) (data dataset.Data, heldOut bool, err error) {
	const passes, least, most = 8, 1, 32
	first, err := language.Tokens(texts, 0)
	if err != nil {
		return nil, false, err
	}
	rest, spared := decoder.HoldOut(texts, len(first))
	if heldOut = len(o.Eval) == 0 && spared != nil; heldOut {
		o.Eval = spared
	}
	if !o.Recipe.resolve().Calibrated() && !o.search().HasBudget() {
		return nil, heldOut, nil
	}
	work := executor.Sizes{}.Work(&ir.Module{Funcs: graph.Reachable(graph.AsDecoder(model).Step.Func)})
	data, err = language.Calls(ctx, model, drive.Spread(rest, executor.Samples(float64(len(first))*work, passes, least, most))[0], o.Runtime)
	return data, heldOut, err
}

// describeDecoder adds what is said of a language model alone. There may be no texts.
func (r *Result) describeDecoder(ctx context.Context, facts verdict.Run, texts *dataset.Set, opts Options) error {
	const prompt, more = 16, 24
	weights := lists.Sum(countWeights(facts.Final.Reference), func(w Weights) int { return w.Count })
	r.BitsPerWeight = 8 * float64(r.Bytes) / float64(max(weights, 1))
	if d := facts.Decoder; d != nil {
		r.Tokens, r.Plan = d.Tokens, tableOfMatrices(d.Matrices)+"\n"+r.Plan
	}
	if texts == nil || opts.sweep != nil {
		return nil
	}
	tokens, err := language.Tokens(texts, 0)
	if err != nil {
		return err
	}
	room := graph.AsDecoder(facts.Model).Context
	tokens = tokens[:min(len(tokens), prompt, room/2)]
	spell := func(tokens []int) string {
		if text, ok := texts.Spell(tokens); ok {
			return text
		}
		return strings.Trim(fmt.Sprint(tokens), "[]")
	}
	r.Continuation = &Continuation{Prompt: spell(tokens)}
	var group errgroup.Group
	group.SetLimit(drive.Threads(opts.Runtime))
	for m, text := range map[*ir.Module]*string{facts.Final.Reference: &r.Continuation.Float, facts.Final.Written: &r.Continuation.Quantized} {
		group.Go(func() error {
			following, err := language.Continue(ctx, m, tokens, min(more, room-len(tokens)), opts.Runtime)
			*text = spell(following)
			return err
		})
	}
	return group.Wait()
}

func tableOfMatrices(matrices []*decoder.Matrix) string {
	rows := [][]string{{"matrix", "shape", "type", "block", "KL in 4 bits", "rounding"}}
	for _, m := range matrices {
		how := map[[2]bool]string{{}: "to nearest", {true}: "fitted", {false, true}: "exact"}[[2]bool{m.Fitted, m.Exact}]
		rows = append(rows, []string{
			display.Label(m.Name, 60), ir.Shape{m.Rows, m.Depth}.String(), m.DType.String(), fmt.Sprint(cmp.Or(m.Block, m.Depth)),
			map[bool]string{true: fmt.Sprintf("%.5f", m.Harm)}[m.Harm > 0], how,
		})
	}
	return display.Table(rows)
}
