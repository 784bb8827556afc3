package detect

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// detector is the custom op that ends SSD models: it decodes boxes relative to their anchors and suppresses overlaps.
type detector struct {
	// classes does not count the background, which may take a first column of the scores.
	classes, limit, classesPerBox, limitPerClass int
	// byClass has each class suppress on its own. Otherwise a box competes once, with its best score.
	byClass              bool
	minScore, maxOverlap float32
	// divisors scale the encodings of y, x, height and width.
	divisors [4]float32

	host                    kernels.Host
	boxes                   []box
	scores                  []float32
	columns                 int
	waiting, found, ranking []candidate
}

func postProcess(n *kernels.Node) (kernels.Eval, error) {
	d, err := newDetector(n.CustomOptions)
	if err != nil {
		return nil, fmt.Errorf("its options: %w", err)
	}
	if err := d.check(n); err != nil {
		return nil, err
	}
	boxes, dequantized := n.In[0].Shape[1], 4*(n.In[0].Shape.Elements()+n.In[1].Shape.Elements())
	if err := n.Reserve(boxBytes*(boxes+d.classes*min(boxes, d.limitPerClass)) + dequantized); err != nil {
		return nil, err
	}
	slots := d.limit * d.classesPerBox
	for i, shape := range []ir.Shape{{1, slots, 4}, {1, slots}, {1, slots}, {1}} {
		n.Out[i].Shape = shape
	}
	d.host, d.boxes, d.columns = n, make([]box, boxes), n.In[1].Shape[2]
	encodings, scores, anchors := reals(n.In[0]), reals(n.In[1]), reals(n.In[2])
	return func() error {
		d.decode(encodings(), anchors(), n.In[0].Shape[2])
		d.scores, d.found = scores(), d.found[:0]
		for _, out := range n.Out {
			clear(out.Data)
		}
		if d.byClass {
			d.detectByClass(n.Out)
		} else {
			d.detectByBox(n.Out)
		}
		n.Out[3].Floats()[0] = float32(len(d.found))
		return nil
	}, nil
}

// reals returns a function that gives the current real values of a float32 or uint8 operand.
func reals(t *ir.Tensor) func() []float32 {
	if t.DType == ir.Float32 {
		return func() []float32 { return t.Floats() }
	}
	values := make([]float32, len(t.Data))
	return func() []float32 {
		vec.Dequantize(values, t.Data, t.Scale(), t.ZeroPoint())
		return values
	}
}

// MaxDetections is how many detections the options of the post-processing op allow, or 0 if they are invalid.
func MaxDetections(options []byte) int {
	if d, err := newDetector(options); err == nil {
		return d.limit
	}
	return 0
}

func newDetector(options []byte) (*detector, error) {
	numbers, err := flexmap.Numbers(options)
	if err != nil {
		return nil, err
	}
	count := func(key string, fallback float64) int {
		value, ok := numbers[key]
		if !ok {
			value = fallback
		}
		if !(value >= 1 && value <= math.MaxInt32) {
			err = cmp.Or(err, fmt.Errorf("%s is %v; want a positive count", key, value))
		}
		return int(value)
	}
	d := &detector{
		classes: count("num_classes", 0), limit: count("max_detections", 0),
		classesPerBox: count("max_classes_per_detection", 0), limitPerClass: 1,
		byClass:  numbers["use_regular_nms"] != 0,
		minScore: float32(numbers["nms_score_threshold"]), maxOverlap: float32(numbers["nms_iou_threshold"]),
	}
	if d.byClass {
		d.limitPerClass = min(count("detections_per_class", 100), d.limit)
	}
	for i, key := range []string{"y_scale", "x_scale", "h_scale", "w_scale"} {
		d.divisors[i] = float32(numbers[key])
	}
	if !(d.maxOverlap > 0 && d.maxOverlap <= 1) {
		err = cmp.Or(err, fmt.Errorf("nms_iou_threshold is %v; want more than 0 and at most 1", d.maxOverlap))
	}
	return d, err
}

func (d *detector) check(n *kernels.Node) error {
	if len(n.In) != 3 || slices.Contains(n.In, nil) || len(n.Out) != 4 {
		return fmt.Errorf("it has %d operands and %d outputs; want 3, all present, and 4", len(n.In), len(n.Out))
	}
	if slices.ContainsFunc(n.In, func(t *ir.Tensor) bool { return t.DType != ir.Float32 && t.DType != ir.Uint8 }) ||
		slices.ContainsFunc(n.Out, func(t *ir.Tensor) bool { return t.DType != ir.Float32 }) {
		return n.Unsupported()
	}
	boxes, scores, anchors := n.In[0].Shape, n.In[1].Shape, n.In[2].Shape
	if len(boxes) != 3 || boxes[0] != 1 || boxes[2] < 4 || !slices.Equal(anchors, ir.Shape{boxes[1], 4}) ||
		len(scores) != 3 || !slices.Equal(scores[:2], boxes[:2]) || scores[2] != d.classes && scores[2] != d.classes+1 {
		return fmt.Errorf("boxes, scores and anchors have shapes %v, %v and %v; want [1,N,4 or more], [1,N,%d or %d] and [N,4]",
			boxes, scores, anchors, d.classes, d.classes+1)
	}
	return nil
}

// decode turns encodings, of which the first 4 in every width count, into corners. Anchors are centres and sizes.
func (d *detector) decode(encodings, anchors []float32, width int) {
	for i := range d.boxes {
		encoding, anchor := encodings[i*width:], anchors[4*i:]
		for axis := range 2 {
			size := float64(anchor[2+axis])
			centre := float32(float64(encoding[axis])/float64(d.divisors[axis])*size + float64(anchor[axis]))
			half := float32(0.5 * math.Exp(float64(encoding[2+axis])/float64(d.divisors[2+axis])) * size)
			d.boxes[i][axis], d.boxes[i][2+axis] = centre-half, centre+half
		}
	}
}

// classScores returns a box's scores without the background's.
func (d *detector) classScores(box int) []float32 {
	return d.scores[(box+1)*d.columns-d.classes:][:d.classes]
}

func (d *detector) detectByClass(out []*ir.Tensor) {
	for class := range d.classes {
		d.suppress(class, d.limitPerClass, func(box int) float32 { return d.classScores(box)[class] })
	}
	slices.SortFunc(d.found, bestFirst)
	d.found = d.found[:min(len(d.found), d.limit)]
	for slot, c := range d.found {
		d.report(out, slot, c)
	}
}

func (d *detector) detectByBox(out []*ir.Tensor) {
	d.suppress(0, d.limit, func(box int) float32 { return slices.Max(d.classScores(box)) })
	for i, found := range d.found {
		d.ranking = d.ranking[:0]
		for class, score := range d.classScores(found.box) {
			d.ranking = append(d.ranking, candidate{score: score, box: found.box, class: class})
		}
		slices.SortFunc(d.ranking, bestFirst)
		for rank, c := range d.ranking[:min(d.classesPerBox, d.classes)] {
			d.report(out, i*d.classesPerBox+rank, c)
		}
	}
}

// suppress adds up to limit boxes to those found: by falling score, each unless it overlaps one added before it.
func (d *detector) suppress(class, limit int, scoreOf func(box int) float32) {
	d.waiting = d.waiting[:0]
	for box := range d.boxes {
		if score := scoreOf(box); score >= d.minScore {
			d.waiting = append(d.waiting, candidate{score: score, box: box, class: class})
		}
	}
	slices.SortFunc(d.waiting, bestFirst)
	first := len(d.found)
	for _, c := range d.waiting {
		covers := func(other candidate) bool { return overlap(d.boxes[other.box], d.boxes[c.box]) > d.maxOverlap }
		if len(d.found)-first < limit && !d.host.Cancelled() && !slices.ContainsFunc(d.found[first:], covers) {
			d.found = append(d.found, c)
		}
	}
}

func (d *detector) report(out []*ir.Tensor, slot int, c candidate) {
	copy(out[0].Floats()[4*slot:], d.boxes[c.box][:])
	out[1].Floats()[slot], out[2].Floats()[slot] = float32(c.class), c.score
}
