package compare

import (
	"github.com/qtool-dev/qtool/compare/internal/page"
	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/metric"
)

// Report says how a quantized model differs from its float original on some samples.
type Report struct {
	Verdict      string   `json:"verdict" doc:"whether the model is good enough, in one sentence"`
	Grade        string   `json:"grade" doc:"the same in a word: good, unsure, damaged, badly damaged, or missed for a budget or check"`
	Damage       string   `json:"damage,omitempty" doc:"the figures by which the model is damaged"`
	Task         string   `json:"task" doc:"the task that the model was judged by; with several signatures, that of the first"`
	Reading      string   `json:"task_reading" doc:"how the outputs were read for that task"`
	Samples      int      `json:"samples" doc:"how many samples were run, over all signatures"`
	Inputs       []Input  `json:"inputs" doc:"what the samples gave each input of numbers"`
	Outputs      []Output `json:"outputs" doc:"each output against the float model's"`
	Metrics      []Metric `json:"metrics" doc:"both models against the labels, the leading figure first; empty without labels, but for perplexity and a metric of your own"`
	AgainstFloat []Metric `json:"against_float" doc:"the task's figures that need no labels, with the float model as the truth"`
	UnfitLabels  string   `json:"unfit_labels,omitempty" doc:"if the labels fit no task: what was expected"`
	Classes      []Class  `json:"classes,omitempty" doc:"top-1 accuracy by class"`
	Changes      []Change `json:"changed_most" doc:"the samples whose outputs or answers changed most, the worst first, each from another file"`
	Warnings     []string `json:"warnings" doc:"doubts about the data or the float model"`
	NonFinite    []string `json:"non_finite,omitempty" doc:"the values that held NaN or infinity in the quantized model alone; any of them fails it"`

	// These need [Options.Layers].
	Findings     []Finding `json:"findings,omitempty" doc:"with --layers: the causes of the loss, the gravest first; none if that is small"`
	Layers       []Layer   `json:"layers,omitempty" doc:"with --layers: the values that could be matched, in the order in which they are made"`
	LayerSamples int       `json:"layer_samples,omitempty" doc:"with --layers: how many samples the layers were measured on"`

	// FileSizes may be set to the bytes of the float file and of the quantized one, which the page then shows.
	FileSizes [2]int `json:"-"`
	// Cost may be set to the quantized model's, which the page then shows.
	Cost *cost.Estimate `json:"-"`

	random bool
}

// Input is the range of an input's samples.
type Input struct {
	Name string  `json:"name" doc:"the input's name, after SIGNATURE/ if several signatures were run"`
	Min  float32 `json:"min" doc:"its least value"`
	Max  float32 `json:"max" doc:"its greatest value"`
}

// Output holds the figures of one output. One of ids, truth values or text has only Name and ShareEqual;
// its SQNR and Cosine are NaN.
type Output struct {
	Name       string     `json:"name" doc:"the output's name, after SIGNATURE/ if several signatures were run"`
	SQNR       float64    `json:"sqnr" doc:"signal to noise in dB, within ±99; null unless the output holds real numbers"`
	SQNRLow    float64    `json:"sqnr_low" doc:"the lower end of its 95% confidence interval"`
	SQNRHigh   float64    `json:"sqnr_high" doc:"the upper end of that interval"`
	Variation  *Variation `json:"variation,omitempty" doc:"for an output with an offset: its score if that does not count as signal"`
	Cosine     float64    `json:"cosine" doc:"cosine similarity, averaged over the samples"`
	MaxError   float64    `json:"max_error" doc:"the largest absolute error"`
	RMSE       float64    `json:"rmse" doc:"the root of the mean squared error"`
	ShareEqual *float64   `json:"share_equal,omitempty" doc:"for ids, truth values and text: the share of equal elements, 0 to 1"`
	Agreement  *float64   `json:"top1_agreement,omitempty" doc:"for one row of scores: the share of samples with the same highest score, 0 to 1"`
	MaskIoU    *float64   `json:"mask_iou,omitempty" doc:"for an image of probabilities: mean IoU with the float model's mask, 0 to 1"`
	Columns    []float64  `json:"column_sqnr,omitempty" doc:"the SQNR of each index of the last axis, if it has 2 to 256"`
	Groups     []Group    `json:"groups,omitempty" doc:"groups of columns of very different size, such as boxes and scores"`

	ByTask bool `json:"by_task" doc:"whether the task's figures judge it, in place of its SQNR"`

	// classifies is whether the output is known to hold class scores, so that Agreement means something.
	classifies bool
}

// Variation scores an output, or its worst group, about the mean of each column.
type Variation struct {
	SQNR     float64 `json:"sqnr" doc:"variation to noise in dB; 0 for a constant at the mean"`
	SQNRLow  float64 `json:"sqnr_low" doc:"the lower end of its 95% confidence interval"`
	SQNRHigh float64 `json:"sqnr_high" doc:"the upper end of that interval"`
}

// Group is columns of like size, in an output whose other columns are far larger or smaller.
// Columns that stay near zero, and a few stragglers, never form a group of their own.
type Group struct {
	Axis     int     `json:"axis" doc:"the axis that counts the columns"`
	Columns  []int   `json:"columns" doc:"the indices along that axis"`
	Peak     float64 `json:"peak" doc:"their largest magnitude in the float model"`
	SQNR     float64 `json:"sqnr" doc:"their signal to noise in dB"`
	SQNRLow  float64 `json:"sqnr_low" doc:"the lower end of its 95% confidence interval"`
	SQNRHigh float64 `json:"sqnr_high" doc:"the upper end of that interval"`
}

// Metric is a figure that each model earns, against the labels or against the float model.
type Metric struct {
	Name          string  `json:"name" doc:"one of the figures that tasks.md lists, such as top1 or map, or the name of your own metric"`
	Output        string  `json:"output" doc:"the output that was read"`
	Float         float64 `json:"float" doc:"the float model's figure"`
	Quantized     float64 `json:"quantized" doc:"the quantized model's figure"`
	Low           float64 `json:"low" doc:"the lower end of the paired 95% confidence interval of quantized minus float"`
	High          float64 `json:"high" doc:"the upper end of that interval"`
	Chance        float64 `json:"chance" doc:"what guessing scores, in percent; 0 where that is not known"`
	LowerIsBetter bool    `json:"lower_is_better" doc:"whether a rise is a loss"`
	Own           bool    `json:"own" doc:"whether it is your own metric, which has no interval"`
}

// Class holds the top-1 accuracy on the samples of one class.
type Class struct {
	Output    string  `json:"output" doc:"the output that was read"`
	Label     int     `json:"label" doc:"the class's index"`
	Name      string  `json:"name,omitempty" doc:"its name, if the model, --classes or the samples give one"`
	Samples   int     `json:"samples" doc:"how many samples have this label"`
	Float     float64 `json:"float" doc:"the float model's top-1, in percent"`
	Quantized float64 `json:"quantized" doc:"the quantized model's top-1, in percent"`
}

// Change names a sample whose outputs changed much.
type Change struct {
	Index int     `json:"index" doc:"the sample's position in the data"`
	Name  string  `json:"name" doc:"where to find it"`
	SQNR  float64 `json:"sqnr" doc:"the SQNR of its worst output, in dB"`

	// from and position are those, in the set, of the first sample of its file or sequence and of itself.
	from, position int
	loss           float64
	example        page.Sample
}

// WorstSQNR is the lowest SQNR of the output, its groups of columns and its variation.
// It is 99 for one that holds no real numbers.
func (o Output) WorstSQNR() float64 { return o.worst().SQNR }

// worst holds the lowest of the output's figures, and the lowest of each end of their intervals.
func (o Output) worst() metric.Estimate {
	if o.ShareEqual != nil {
		return flawless
	}
	worst := metric.Estimate{SQNR: o.SQNR, Low: o.SQNRLow, High: o.SQNRHigh}
	for _, g := range o.Groups {
		worst = worst.Min(metric.Estimate{SQNR: g.SQNR, Low: g.SQNRLow, High: g.SQNRHigh})
	}
	if v := o.Variation; v != nil {
		worst = worst.Min(metric.Estimate{SQNR: v.SQNR, Low: v.SQNRLow, High: v.SQNRHigh})
	}
	return worst
}

var flawless = metric.Estimate{SQNR: metric.MaxSQNR, Low: metric.MaxSQNR, High: metric.MaxSQNR}

func worstOf(outputs []Output) metric.Estimate {
	worst := flawless
	for _, output := range outputs {
		worst = worst.Min(output.worst())
	}
	return worst
}

func (r *Report) worst() metric.Estimate {
	worst := worstOf(r.Outputs)
	if len(r.NonFinite) > 0 {
		return worst.Min(metric.Estimate{SQNR: -metric.MaxSQNR, Low: -metric.MaxSQNR, High: -metric.MaxSQNR})
	}
	return worst
}

// WorstSQNR is the lowest [Output.WorstSQNR], in dB. It is −99 if the report has a [Report.NonFinite] value.
func (r *Report) WorstSQNR() float64 { return r.worst().SQNR }

// WorstInterval is the 95% confidence interval of [Report.WorstSQNR].
func (r *Report) WorstInterval() (low, high float64) { return r.worst().Low, r.worst().High }
