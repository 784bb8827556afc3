package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/compare/internal/page"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

const (
	// mostFrames bounds a sound on the page: four seconds of speech.
	mostFrames = 64_000
	// usualRate serves a waveform that came from no WAV file.
	usualRate = 16_000
)

// addExamples runs the samples that changed most again, to show what each model made of them.
func (t *tally) addExamples(ctx context.Context, a *attempt, float, quantized *runtime.Program) error {
	for i, change := range a.changes {
		picture, err := t.set.Image(change.position)
		if err != nil {
			return err
		}
		example := page.Sample{Picture: page.Thumbnail(picture)}
		var input []float32
		var waves [2][]float32
		rate, stretch := usualRate, t.around(change)
		job := drive.Job{Stage: "making examples", Ordered: func(r drive.Result) error {
			answers := lists.Map(r.Outputs, func(outputs []ir.Tensor) metric.Answer {
				return a.Answer(r.Sample, lists.Map(outputs, metric.ResultOf))
			})
			if r.Sample.Rate > 0 {
				rate, input = r.Sample.Rate, append(input, r.Sample.Inputs[t.firstFed()].Floats()...)
			}
			waves[0], waves[1] = append(waves[0], answers[0].Wave...), append(waves[1], answers[1].Wave...)
			if stretch[r.Index] == change.position {
				example.Answers = [2]page.Answer{shown(answers[0]), shown(answers[1])}
				example.Text, example.Tokens = textOf(t.set, r.Sample, vocabulary(float.Module(), t.set, a.task.Name), answers)
			}
			return nil
		}}
		if err := drive.Run(ctx, t.set.Subset(stretch), []*runtime.Program{float, quantized}, job); err != nil {
			return err
		}
		for k, wave := range [][]float32{input, waves[0], waves[1]} {
			if len(wave) > 0 {
				example.Sounds = append(example.Sounds, page.Sound{Title: []string{"input", "float", "quantized"}[k], Wave: wave[max(len(wave)-mostFrames, 0):], Rate: rate})
			}
		}
		a.changes[i].example = example
	}
	return nil
}

// around lists the samples to run for a change: its stream up to it and, for sound in short frames, some more of its file.
func (t *tally) around(change Change) []int {
	var sample, next dataset.Sample
	from, to := change.position, change.position+1
	if t.set.Read(from, &sample) == nil && sample.Rate > 0 {
		reach := mostFrames / 2 / sample.Inputs[t.firstFed()].Shape.Elements()
		for from = max(from-reach, change.from); to < min(change.position+reach, t.set.Len()) && t.set.Read(to, &next) == nil && next.File == sample.File; {
			to++
		}
	}
	if t.set.Ordered() {
		from = change.from
	}
	return lists.Below(to)[from:]
}

// firstFed is the first input that takes no output of the sample before.
func (t *tally) firstFed() (port int) {
	for slices.ContainsFunc(t.set.FeedBack, func(link dataset.FeedBack) bool { return link.Input == port }) {
		port++
	}
	return port
}

func shown(a metric.Answer) page.Answer {
	return page.Answer{Text: a.Text, Boxes: a.Boxes, Mask: page.Tint(a.Mask, a.Width)}
}

// vocabulary gives the word of each token, from a list that the model carries or, for a language model, from --classes.
func vocabulary(m *ir.Module, set *dataset.Set, task string) []string {
	if task == "language" && len(set.Classes) > 0 {
		return set.Classes
	}
	at := slices.IndexFunc(m.Files, func(file ir.Blob) bool { return strings.HasPrefix(file.Name, "vocab") })
	if at < 0 {
		return nil
	}
	return lists.Map(strings.Split(string(m.Files[at].Data), "\n"), func(line string) string {
		word, _, _ := strings.Cut(strings.TrimSpace(line), " ") // Its number may follow.
		return word
	})
}

// textOf gives a language model's text with the tokens that it expects, and any other model's text as it is.
func textOf(set *dataset.Set, sample *dataset.Sample, words []string, answers []metric.Answer) (text string, tokens []page.Token) {
	const mostTokens = 256
	word := func(id int) string {
		if spelled, ok := set.Spell([]int{id}); ok {
			return spelled
		} else if id >= 0 && id < len(words) {
			return words[id]
		}
		return fmt.Sprint(id)
	}
	for i, id := range answers[0].Tokens[:min(len(answers[0].Tokens), mostTokens)] {
		tokens = append(tokens, page.Token{Text: word(id), Float: word(answers[0].Next[i]), Quantized: word(answers[1].Next[i])})
	}
	for _, input := range sample.Inputs {
		if input.DType == ir.String {
			text = strings.Join(input.Strings(), " ")
		} else if tokens == nil && words != nil && text == "" {
			text = strings.Join(slices.Compact(lists.Map(input.Ints(), word)), " ")
		}
	}
	return text, tokens
}
