package metric

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
)

// confident is the score from which a box counts as an answer, as it does in most apps.
const confident = 0.25

// detection keeps both models' boxes, since how they are numbered and scaled shows only over many images.
type detection struct {
	*Model
	find headFinder
	*head
	scenes []scene
	used   folds
	// change holds that of each image's best score, which mAP does not feel but an app's threshold does.
	change Paired
	// reach is the greatest coordinate of a float box, and best the highest score.
	reach float64
	best  float32
	units
}

type scene struct {
	fold          int
	width, height float64
	objects       []dataset.Box
	boxes         [2][]found
}

// units says how a detector's boxes differ from those of labels.
type units struct {
	yFirst bool
	numbering
}

type numbering struct {
	remark string
	class  func(label int) int
}

// cocoIDs lists the ids of COCO's 80 classes. Some models and files number them densely, and others keep the gaps.
var cocoIDs = slices.DeleteFunc(lists.Below(91), func(id int) bool { return slices.Contains([]int{0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}, id) })

var numberings = []numbering{
	{"", func(label int) int { return label }},
	{", with classes from 1", func(label int) int { return label + 1 }},
	{", with classes one under the labels'", func(label int) int { return label - 1 }},
	{", with COCO's 90 classes", func(label int) int { return cocoIDs[min(max(label, 0), len(cocoIDs)-1)] - 1 }},
	{", with COCO's 91 classes", func(label int) int { return cocoIDs[min(max(label, 0), len(cocoIDs)-1)] }},
	{", with COCO's 80 classes", func(label int) int { return slices.Index(cocoIDs, label+1) }},
}

func startDetection(finders ...headFinder) func(*Model) []Metric {
	return func(m *Model) []Metric {
		return lists.Map(finders, func(find headFinder) Metric { return &detection{Model: m, find: find} })
	}
}

func (d *detection) Add(p Pair) (float64, bool) {
	if d.head == nil {
		if d.head = d.find(d.Model, p); d.head == nil || !d.likely && d.Task == "" && p.Truth.Boxes == nil {
			return 0, false
		}
	}
	width, height := imageSize(p.Truth)
	s := scene{p.Fold, float64(max(width, 1)), float64(max(height, 1)), p.Truth.Boxes, [2][]found{d.decode(p.Float), d.decode(p.Quantized)}}
	d.scenes, d.used[p.Fold] = append(d.scenes, s), true
	for _, box := range s.boxes[0] {
		d.reach, d.best = max(d.reach, min(box.Right, box.Bottom)), max(d.best, box.score)
	}
	d.change.Add(0, math.Abs(bestScore(s.boxes[0])-bestScore(s.boxes[1])))
	return unmatched(s.boxes[0], s.boxes[1]) + unmatched(s.boxes[1], s.boxes[0]), true
}

func bestScore(boxes []found) float64 {
	if len(boxes) == 0 {
		return 0
	}
	return float64(boxes[0].score)
}

// unmatched adds up how much of each confident box's score the other model lacks.
func unmatched(boxes, others []found) float64 {
	return lists.Sum(boxes, func(box found) float64 {
		kept := 0.0
		for _, other := range others {
			if box.score >= confident && other.Class == box.Class {
				kept = max(kept, overlapOf(box.Box, other.Box)*float64(min(other.score, box.score)))
			}
		}
		return share(box.score >= confident) * (float64(box.score) - kept)
	})
}

// inPixels tells pixels from shares of the image, which seldom reach far over its edge.
func (d *detection) inPixels() bool { return d.reach > 4 }

// labelled gives an image's objects as the detector would.
func (d *detection) labelled(s scene, u units) []dataset.Box {
	return lists.Map(s.objects, func(b dataset.Box) dataset.Box {
		if b.Class = u.class(b.Class); d.inPixels() {
			b.Left, b.Top, b.Right, b.Bottom = b.Left*s.width, b.Top*s.height, b.Right*s.width, b.Bottom*s.height
		}
		if u.yFirst {
			b.Left, b.Top, b.Right, b.Bottom = b.Top, b.Left, b.Bottom, b.Right
		}
		return b
	})
}

// chooseUnits takes the plainest units, unless others let the float model's confident boxes find far more objects.
func (d *detection) chooseUnits() {
	most := math.Inf(-1)
	for _, yFirst := range []bool{false, true} {
		for _, n := range numberings {
			hits := lists.Sum(d.scenes, func(s scene) float64 {
				return lists.Sum(d.labelled(s, units{yFirst, n}), func(object dataset.Box) float64 {
					return share(slices.ContainsFunc(d.answers(s.boxes[0]), func(box found) bool {
						return box.Class == object.Class && overlapOf(box.Box, object) > 0.5
					}))
				})
			})
			if hits > 1.1*most+1 {
				most, d.units = hits, units{yFirst, n}
			}
		}
	}
}

// answers lists the confident boxes. If the float model is never sure, those count that have half its best score.
func (d *detection) answers(boxes []found) []found {
	unsure := slices.IndexFunc(boxes, func(box found) bool { return box.score < min(confident, d.best/2) })
	if unsure < 0 {
		return boxes
	}
	return boxes[:unsure]
}

func (d *detection) match(model int, objects func(scene) []dataset.Box) curves {
	c := curves{}
	for _, s := range d.scenes {
		c.add(s.fold, objects(s), s.boxes[model])
	}
	return c.sorted()
}

func (d *detection) Reading() Reading {
	d.chooseUnits()
	r := Reading{Outputs: d.outputs, About: d.about + d.remark, Likely: d.likely}
	if d.best < confident {
		r.Doubt = fmt.Sprintf("the float model finds nothing in the samples with a score of %v or more, so the figures say little; "+
			"check their content, and how they are prepared", confident)
	}
	againstFloat := d.match(1, func(s scene) []dataset.Box {
		return lists.Map(d.answers(s.boxes[0]), func(box found) dataset.Box { return box.Box })
	})
	if agreement := d.used.jackknife("map_agreement", func(model, left int) float64 {
		if model == 0 {
			return 100
		}
		return againstFloat.meanAP(thresholds, left)
	}); Finite(agreement.Quantized) {
		r.AgainstFloat = []Score{agreement, d.change.score("score_error")}
	}
	switch {
	case slices.ContainsFunc(d.scenes, func(s scene) bool { return s.objects == nil }):
	case !slices.ContainsFunc(d.scenes, func(s scene) bool { return len(s.objects) > 0 }):
		r.Doubt = "the labels hold no box for any of the samples, so mAP is not known; check that they belong to these images"
	default:
		labels := func(s scene) []dataset.Box { return d.labelled(s, d.units) }
		both := [2]curves{d.match(0, labels), d.match(1, labels)}
		r.Labelled = []Score{
			d.used.jackknife("map", func(model, left int) float64 { return both[model].meanAP(thresholds, left) }),
			d.used.jackknife("ap50", func(model, left int) float64 { return both[model].meanAP(1, left) }),
		}
	}
	return r
}

func (d *detection) Answer(truth *dataset.Sample, outputs []Result) (a Answer) {
	width, height := imageSize(truth)
	var names []string
	for _, box := range d.answers(d.decode(outputs)) {
		b := box.Box
		if d.yFirst {
			b.Left, b.Top, b.Right, b.Bottom = b.Top, b.Left, b.Bottom, b.Right
		}
		// A small model's pixels may be those of a larger picture.
		if w, h := float64(width), float64(height); d.inPixels() {
			if d.reach > 2*max(w, h) {
				w, h = d.reach, d.reach
			}
			b.Left, b.Top, b.Right, b.Bottom = b.Left/w, b.Top/h, b.Right/w, b.Bottom/h
		}
		a.Boxes, names = append(a.Boxes, b), append(names, fmt.Sprintf("%s (%.2f)", d.className(b.Class, 0), box.score))
	}
	a.Text = cmp.Or(display.List(names, 4), "nothing")
	return a
}
