package metric

import (
	"maps"
	"regexp"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// void is the class of the pixels that datasets leave unlabelled.
const void = 255

var segmentWords = regexp.MustCompile(`(?i)mask|seg`)

// segmentation reads an output as a class for each pixel.
type segmentation struct {
	*Model
	output          int
	logits, unfit   bool
	likely          bool
	decided, values int
	used            folds
	// overlaps holds the float model's with the labels, the quantized model's with them, and the two models'.
	overlaps [3]overlap
}

func newSegmentation(m *Model, output int) Metric { return &segmentation{Model: m, output: output} }

// mask holds the class of each pixel, row by row.
type mask struct {
	classes       []float32
	width, height int
}

// sides drops the axes of size 1 that stand ahead of an image's.
func sides(shape ir.Shape) ir.Shape {
	for len(shape) > 2 && shape[0] == 1 {
		shape = shape[1:]
	}
	return shape
}

// maskOf gives each pixel the class with the highest score, and says how many classes there are, or 0 for ids.
// Classes lie along the last axis, or the first if that is shorter and the others are not those of the image.
func (s *segmentation) maskOf(r Result, sample *dataset.Sample) (m mask, classes int) {
	shape := sides(r.Shape)
	if len(shape) == 2 && len(r.Shape) > 2 {
		shape = append(slices.Clone(shape), 1)
	}
	if len(shape) != 3 || len(r.Values) == 0 {
		return m, 0
	}
	width, height := imageSize(sample)
	m.height, m.width, classes = shape[0], shape[1], shape[2]
	pixelStride, classStride := classes, 1
	if first := shape[1]*width == shape[2]*height; first && shape[0]*width != shape[1]*height || width == 0 && shape[0] < min(shape[1], shape[2]) {
		classes, m.height, m.width, pixelStride, classStride = shape[0], shape[1], shape[2], 1, shape[1]*shape[2]
	}
	if !IsReal(r.Type) && classes == 1 {
		m.classes = r.Values
		return m, 0
	}
	threshold := float32(0.5 * share(!s.logits))
	m.classes = make([]float32, m.width*m.height)
	for pixel := range m.classes {
		best := r.Values[pixel*pixelStride]
		m.classes[pixel] = float32(share(classes == 1 && best > threshold))
		for class := 1; class < classes; class++ {
			if x := r.Values[pixel*pixelStride+class*classStride]; x > best {
				best, m.classes[pixel] = x, float32(class)
			}
		}
	}
	return m, max(classes, 2)
}

// truthOf reads an image of classes or of one-hot rows. In a mask of two classes, white is the second.
func truthOf(target ir.Tensor, classes int) (m mask, ok bool) {
	values, shape := target.Floats(), sides(target.Shape)
	if len(shape) < 2 || len(shape) > 3 || len(values) == 0 || slices.ContainsFunc(values, func(x float32) bool { return x < -1 || x != float32(int32(x)) }) {
		return m, false
	}
	m.height, m.width = shape[0], shape[1]
	if depth := len(values) / m.width / m.height; depth > 1 {
		for row := range slices.Chunk(values, depth) {
			m.classes = append(m.classes, float32(slices.Index(row, 1)))
		}
		return m, slices.Max(values) == 1
	}
	greys := slices.ContainsFunc(values, func(x float32) bool { return x > 1 && x != void })
	white := classes == 2 && slices.Max(values) > void/2 && (greys || !slices.Contains(values, 1))
	m.classes = lists.Map(values, func(x float32) float32 {
		if white && x >= 0 {
			return float32(share(x > void/2))
		} else if x == void && classes <= void {
			return -1
		}
		return x
	})
	return m, classes == 0 || int(slices.Max(m.classes)) < classes
}

func (s *segmentation) Add(p Pair) (float64, bool) {
	const smallest = 8 // pixels along each side
	float, port := p.Float[s.output], s.Outputs[s.output]
	width, height := imageSize(p.Truth)
	suggested := width > 0 && len(s.Outputs) <= 2 || s.Task != ""
	if len(float.Shape) < 3 || !suggested && p.Truth.Target.Data == nil || len(p.Quantized[s.output].Values) != len(float.Values) {
		return 0, false
	}
	s.logits = s.logits || !Probabilities(float.Values, 1)
	want, classes := s.maskOf(float, p.Truth)
	suggested = suggested && min(want.width, want.height) >= smallest && want.width*height == want.height*width
	if want.classes == nil || !suggested && s.Task == "" && p.Truth.Target.Data == nil {
		return 0, false
	}
	got, _ := s.maskOf(p.Quantized[s.output], p.Truth)
	if len(float.Values) == len(want.classes) {
		for _, x := range float.Values {
			s.values, s.decided = s.values+1, s.decided+int(share(x < 0.1 || x > 0.9))
		}
	}
	// Three scores at the size of the image are most likely its colours, and one that is seldom sure a grey or a depth.
	whole, lone := want.width == width && want.height == height, classes > 0 && len(float.Values) == len(want.classes)
	s.likely = suggested &&
		(port.named(segmentWords) || classes == 0 || port.Producer == "SOFTMAX" || lone && port.Producer == "LOGISTIC" && 5*s.decided >= 4*s.values ||
			!lone && whole && s.logits && classes != 3)
	truth, ok := truthOf(p.Truth.Target, classes)
	s.unfit = s.unfit || !ok || truth.width*want.height != truth.height*want.width && width == 0
	if !s.unfit {
		s.overlaps[0].add(p.Fold, truth, want)
		s.overlaps[1].add(p.Fold, truth, got)
	}
	s.used[p.Fold] = true
	return s.overlaps[2].add(p.Fold, want, got), true
}

func (s *segmentation) Reading() Reading {
	r := Reading{Outputs: []int{s.output}, About: "a class for each pixel", Likely: s.likely}
	r.AgainstFloat = []Score{s.used.jackknife("mask_agreement", func(model, left int) float64 {
		return []float64{100, s.overlaps[2].meanIoU(left)}[model]
	})}
	if !s.unfit {
		r.Labelled = []Score{s.used.jackknife("mean_iou", func(model, left int) float64 { return s.overlaps[model].meanIoU(left) })}
	}
	return r
}

func (s *segmentation) Answer(truth *dataset.Sample, outputs []Result) Answer {
	m, _ := s.maskOf(outputs[s.output], truth)
	return Answer{Mask: slices.Clone(m.classes), Width: m.width}
}

// overlap counts, for each class, the pixels that two masks both give it, and those that either does.
type overlap map[int]*struct{ both, either byFold }

// add stretches got to the size of the truth, and returns the share of the pixels that differ.
func (o *overlap) add(fold int, truth, got mask) (differing float64) {
	if *o == nil {
		*o = overlap{}
	}
	count := func(class int, both, either float64) {
		if (*o)[class] == nil {
			(*o)[class] = &struct{ both, either byFold }{}
		}
		(*o)[class].both[fold] += both
		(*o)[class].either[fold] += either
	}
	for y := range truth.height {
		row, other := truth.classes[y*truth.width:][:truth.width], got.classes[(2*y+1)*got.height/(2*truth.height)*got.width:]
		at := func(x int) float32 { return other[(2*x+1)*got.width/(2*truth.width)] }
		for start, end := 0, 0; start < len(row); start = end {
			a, b := row[start], at(start)
			for end++; end < len(row) && row[end] == a && at(end) == b; {
				end++
			}
			if run := float64(end - start); a == b && a >= 0 {
				count(int(a), run, run)
			} else if a >= 0 {
				count(int(a), 0, run)
				count(int(b), 0, run)
				differing += run
			}
		}
	}
	return differing / float64(len(truth.classes))
}

// meanIoU averages over the classes that either side has.
func (o overlap) meanIoU(without int) float64 {
	sum, classes := 0.0, 0.0
	for _, class := range slices.Sorted(maps.Keys(o)) { // A fixed order gives a fixed rounding.
		if either := o[class].either.without(without); either > 0 {
			sum, classes = sum+o[class].both.without(without)/either, classes+1
		}
	}
	return 100 * sum / classes
}

// MaskIoU is the mean IoU of two images of probabilities, with their classes along the last axis.
func MaskIoU(want, got Result) float64 {
	var s segmentation
	var o overlap
	image := &dataset.Sample{Inputs: []ir.Tensor{{Type: ir.Type{Shape: ir.Shape{1, want.Shape[1], want.Shape[2], 1}}}}}
	got.Shape = want.Shape
	a, _ := s.maskOf(want, image)
	b, _ := s.maskOf(got, image)
	o.add(0, a, b)
	return o.meanIoU(-1) / 100
}
