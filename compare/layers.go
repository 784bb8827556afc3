package compare

import (
	"context"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/compare/internal/diagnose"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Layer holds the figures of a value that both models compute. Where a rewrite scaled the value's channels,
// Min, Max and the range are in the quantized model's terms.
type Layer struct {
	Name            string   `json:"name" doc:"the value's name in the float model"`
	Op              string   `json:"op" doc:"the kind of op that makes it, or input"`
	Type            ir.DType `json:"type" doc:"its element type in the quantized model"`
	Precision       ir.DType `json:"precision" doc:"the type that the quantized model computes it in, before it is stored"`
	OwnSQNR         float64  `json:"own_sqnr" doc:"its SQNR in dB if its operands are flawless"`
	AccumulatedSQNR float64  `json:"accumulated_sqnr" doc:"its SQNR in dB in the quantized model"`
	EffectSQNR      float64  `json:"effect_sqnr" doc:"the worst SQNR of the outputs if this layer alone errs; null if not measured"`
	Clipped         float64  `json:"clipped" doc:"the share of the float values that lie outside the range, 0 to 1"`
	Levels          int      `json:"levels" doc:"how many different integers it held; 0 if it is not quantized"`
	Min             float32  `json:"min" doc:"the least float value"`
	Max             float32  `json:"max" doc:"the greatest float value"`
	RangeMin        float32  `json:"range_min" doc:"the least value that it can hold; null if it is not quantized"`
	RangeMax        float32  `json:"range_max" doc:"the greatest value that it can hold"`
	FloatBytes      int      `json:"float_bytes" doc:"the size of the op's weights, as float32"`
	QuantizedBytes  int      `json:"quantized_bytes" doc:"their size in the quantized model"`

	histogram [diagnose.Bins]int
}

// Finding is a cause of lost accuracy, with its remedy.
type Finding struct {
	Cause      string  `json:"cause" doc:"one of the causes that diagnosis.md lists"`
	Layer      string  `json:"layer" doc:"the layer that shows it best, if there is one"`
	EffectSQNR float64 `json:"effect_sqnr" doc:"the lowest effect_sqnr among the layers with this cause"`
	Text       string  `json:"text" doc:"what is wrong, in plain words"`
	Fix        string  `json:"fix" doc:"the flags of quantize that would mend it"`
}

// canonicalProgram compiles a float module in the form that most resembles what quantizers write.
func canonicalProgram(float *ir.Module, opts runtime.Options) (*runtime.Program, error) {
	canonical := float.Clone()
	if err := rewrite.Canonicalize(canonical); err != nil {
		return nil, err
	}
	return runtime.Compile(canonical, opts)
}

// loss says what a diagnosis is to explain. Where the task is sound, outputs that it judges need no explaining.
func (r *Report) loss(task metric.Task, outputs []Output, soundness float64, effort string) diagnose.Loss {
	l := diagnose.Loss{Task: task, SQNR: worstOf(outputs).SQNR, Effort: effort}
	budgeted, _ := r.Budgeted()
	excused := func(o Output) bool { return o.ByTask && (task.Misleading || soundness >= diagnose.CleanSQNR) }
	l.Tolerated = budgeted.figure().Tolerated / 2
	l.Sound = soundness >= metric.SoundSQNR && worstOf(slices.DeleteFunc(slices.Clone(outputs), excused)).SQNR >= diagnose.CleanSQNR
	return l
}

// addLayers adds one signature's layers to r, and the findings.
func (r *Report) addLayers(ctx context.Context, set *dataset.Set, float, quantized *runtime.Program, loss diagnose.Loss) error {
	float, err := canonicalProgram(float.Module(), float.Options())
	if err != nil {
		return err
	}
	// The canonical form has no composites, and the layers inside them must find their twins.
	flat, _ := rewrite.Inlined(quantized.Module())
	if quantized, err = runtime.Compile(flat, quantized.Options()); err != nil {
		return err
	}
	d, err := diagnose.Run(ctx, set, float, quantized, loss)
	if err != nil {
		return err
	}
	r.LayerSamples += d.Samples
	for _, l := range d.Layers {
		r.Layers = append(r.Layers, layerOf(l))
	}
	for _, f := range d.Findings() {
		r.Findings = append(r.Findings, Finding{Cause: f.Cause, Layer: f.Layer, EffectSQNR: f.Effect, Text: f.Text, Fix: f.Fix})
	}
	r.Findings = sortedBy(r.Findings, func(f Finding) float64 { return f.EffectSQNR })
	return nil
}

func layerOf(l *diagnose.Layer) Layer {
	lo, hi := float32(math.NaN()), float32(math.NaN())
	if l.Type.Quant != nil {
		lo, hi = metric.Range(l.Type)
	}
	return Layer{
		Name: l.Name, Op: l.Kind, Type: l.Type.DType, Precision: l.Precision,
		OwnSQNR: l.Own.SQNR(), AccumulatedSQNR: l.Accumulated.SQNR(), EffectSQNR: l.Effect,
		Clipped: float64(l.Clipped) / float64(l.Count), Levels: l.Levels(), Min: l.Min, Max: l.Max, RangeMin: lo, RangeMax: hi,
		FloatBytes: l.FloatBytes, QuantizedBytes: l.QuantizedBytes, histogram: l.Histogram,
	}
}

// harm orders layers by their effect, and puts those without one last.
func (l Layer) harm() float64 {
	if math.IsNaN(l.EffectSQNR) {
		return math.Inf(1)
	}
	return l.EffectSQNR
}
