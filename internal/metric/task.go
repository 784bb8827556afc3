package metric

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Metric adds up both models' figures for one task, on some of their outputs. Nothing in a file says which task is
// meant, so a metric is started for each that could be. One that a sample contradicts is dropped.
type Metric interface {
	// Add reports whether the float model's outputs can be read so. Its loss is higher the more the sample's answer
	// changed, and 0 if SQNR tells that as well.
	Add(Pair) (loss float64, fits bool)
	Reading() Reading
	// Answer says what one model made of a sample, for people to see.
	Answer(truth *dataset.Sample, outputs []Result) Answer
}

// Task is a kind of work that models do.
type Task struct {
	Name string
	// Start gives a metric for each way in which the model might do the task.
	Start func(*Model) []Metric
	// Labels says what its labels are.
	Labels string
	// Misleading says that the SQNR of its outputs says little about it.
	Misleading bool
}

// Tasks lists the tasks. Of several that the outputs suggest, the first is taken. The last suits any numbers.
var Tasks = []Task{
	{"language", startLanguage, "none, since the truth is the input's own next tokens", true},
	{"detection", startDetection(asRows, asParts, asYOLO(nil)), "boxes: YOLO folders, COCO JSON or a table of boxes", true},
	{"yolov5", startDetection(asYOLO(new(true))), "boxes", true},
	{"yolov8", startDetection(asYOLO(new(false))), "boxes", true},
	{"segmentation", each(newSegmentation), "a mask of classes for each image", false},
	{"classification", startClassification, "class indices below the number of scores", false},
	{"multi-label", each(newMultiLabel), "a row of 0 and 1 for each sample, as long as the row of scores", false},
	{"embedding", each(newEmbedding), "none", false},
	{"sound", each(newSound), "a waveform as long as the output", false},
	{Regression, each(newRegression), "as many values as the output has", false},
}

// Regression is the task of a model that does no other.
const Regression = "regression"

// TaskNamed returns the zero task for an unknown name.
func TaskNamed(name string) Task {
	if i := slices.IndexFunc(Tasks, func(t Task) bool { return t.Name == name }); i >= 0 {
		return Tasks[i]
	}
	return Task{}
}

// each starts a metric on each output that is no state.
func each(start func(m *Model, output int) Metric) func(*Model) []Metric {
	return func(m *Model) (metrics []Metric) {
		for i, port := range m.Outputs {
			if !port.FedBack {
				metrics = append(metrics, start(m, i))
			}
		}
		return metrics
	}
}

// Reading is what a metric found.
type Reading struct {
	// Variation, if not nil, is the SQNR of the outputs less a mean that the task ignores.
	Variation *Estimate
	// Outputs lists those that the figures speak for, and About says how they were read.
	Outputs []int
	About   string
	// Likely says that the model and its outputs suggest the task, whatever the labels.
	Likely bool
	// Labelled holds the figures against the labels, if those fit, and AgainstFloat those that need none. The first of each leads.
	Labelled, AgainstFloat []Score
	// Valued says that apps use the outputs' very values, so that SQNR judges them besides.
	Valued bool
	// Doubt is not empty if the samples say little about the task.
	Doubt string
	// ByClass holds the hits on the samples of each label, and Classes the number of classes.
	ByClass map[int]Paired
	Classes int
}

// Answer is what one model made of a sample.
type Answer struct {
	Text string
	// Boxes holds the confident detections.
	Boxes []dataset.Box
	// Mask holds the class of each pixel, in rows of Width.
	Mask  []float32
	Width int
	// Tokens is a text, and Next the token that the model expects after each.
	Tokens, Next []int
	Wave         []float32
}

// Pair is a sample with both models' outputs.
type Pair struct {
	Truth            *dataset.Sample
	Float, Quantized []Result
	// Fold is the part of the samples that this one is dealt to, from 0 up to [Folds]. Intervals leave out one at a time.
	Fold int
}

// Result is one output of one model for one sample, with its real values.
type Result struct {
	ir.Tensor
	Values []float32
}

// ResultOf reads an output.
func ResultOf(t ir.Tensor) Result { return Result{t, Reals(t)} }

// Width is the size of the last axis.
func (r Result) Width() int { return r.Shape[max(len(r.Shape)-1, 0):].Elements() }

func (r Result) isRow() bool { return len(r.Values) > 0 && r.Width() == len(r.Values) }

// Model is what is known of a signature of the float model, before any sample.
type Model struct {
	*dataset.Set
	Outputs []Port
	// Names holds those of the classes, as far as they are known.
	Names []string
	// Selects says that the graph picks some boxes out of many.
	Selects bool
	// Task is the one that the user named, if any.
	Task string
}

// Port is an output.
type Port struct {
	// Name joins the port's and its tensor's. Producer is the kind of op that computes it.
	Name, Producer string
	FedBack        bool
	// Errors is added up by the caller.
	Errors *Output
}

func (p Port) named(words *regexp.Regexp) bool { return words.MatchString(p.Name) }

// Describe takes the set's function and outputs in the module that is run, and the sums of each output.
func Describe(set *dataset.Set, task string, module *ir.Module, f *ir.Func, outputs []*ir.Value, errors []*Output) *Model {
	m, links := &Model{Set: set, Names: set.Classes, Task: task, Selects: selects(module)}, graph.Link(f)
	for i, v := range outputs {
		port := Port{Name: set.Signature.Outputs[i].Name + " " + v.Name, Errors: errors[i]}
		for op := links.Producer[v]; op != nil; op = links.Producer[op.Inputs[0]] {
			if port.Producer = op.Kind; !ops.Named(op.Kind).Has(ops.Reshapes) {
				break
			}
		}
		port.FedBack = slices.ContainsFunc(set.FeedBack, func(link dataset.FeedBack) bool { return link.Output == i })
		m.Outputs = append(m.Outputs, port)
	}
	return m
}

// className words a class, and takes names only from a list of the right length.
func (m *Model) className(class, classes int) string {
	if class >= 0 && class < len(m.Names) && (classes == 0 || len(m.Names) == classes) && m.Names[class] != "" {
		return m.Names[class]
	}
	return fmt.Sprint("class ", class)
}

// imageSize is that of the first input that is a picture, with its channels first or last.
func imageSize(sample *dataset.Sample) (width, height int) {
	for _, t := range sample.Inputs {
		switch s := t.Shape; {
		case len(s) == 4 && s[3] <= 4 && min(s[1], s[2]) > 4:
			return s[2], s[1]
		case len(s) == 4 && s[1] <= 4 && min(s[2], s[3]) > 4:
			return s[3], s[2]
		}
	}
	return 0, 0
}
