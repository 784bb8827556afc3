package detect

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// boxBytes bounds what a kernel keeps for each candidate: its box, and its place in a few lists.
const boxBytes = 96

// nonMaxSuppression serves V4, and V5, which adds the operand sigma and an output of scores.
func nonMaxSuppression(n *kernels.Node) (kernels.Eval, error) {
	if err := cmp.Or(checkSuppression(n), n.Depend(2), n.Reserve(boxBytes*n.In[1].Shape.Elements())); err != nil {
		return nil, err
	}
	limit, last := int(ir.View[int32](n.In[2].Data)[0]), len(n.Out)-1
	if limit < 0 {
		return nil, fmt.Errorf("the limit is %d boxes; want 0 or more", limit)
	}
	for _, out := range n.Out {
		out.Shape = ir.Shape{limit}
	}
	n.Out[last].Shape = nil

	s := suppression{host: n}
	return func() error {
		s.boxes, s.maxOverlap, s.minScore = n.In[0].Floats(), n.In[3].Floats()[0], n.In[4].Floats()[0]
		if sigma := n.Optional(5); sigma != nil {
			if s.sigma = sigma.Floats()[0]; s.sigma < 0 {
				return fmt.Errorf("sigma is %v; want 0 or more", s.sigma)
			}
		}
		s.run(n.In[1].Floats(), limit)
		for _, out := range n.Out {
			clear(out.Data)
		}
		for i, c := range s.selected {
			ir.View[int32](n.Out[0].Data)[i] = int32(c.box)
			if last == 2 {
				n.Out[1].Floats()[i] = c.score
			}
		}
		ir.View[int32](n.Out[last].Data)[0] = int32(len(s.selected))
		return nil
	}, nil
}

func checkSuppression(n *kernels.Node) error {
	for i, t := range slices.Concat(n.In, n.Out) {
		want := ir.Float32
		if i == 2 || t == n.Out[0] || t == n.Out[len(n.Out)-1] {
			want = ir.Int32
		}
		if t.DType != want {
			return n.Unsupported()
		}
		if i >= 2 && i < len(n.In) && t.Shape.Elements() != 1 {
			return fmt.Errorf("operand %d has shape %v; want a single value", i, t.Shape)
		}
	}
	if boxes, scores := n.In[0].Shape, n.In[1].Shape; len(scores) != 1 || !slices.Equal(boxes, ir.Shape{scores[0], 4}) {
		return fmt.Errorf("boxes and scores have shapes %v and %v; want [N,4] and [N]", boxes, scores)
	}
	return nil
}

// suppression selects boxes by falling score. A selected box removes those that overlap it by maxOverlap or more,
// and with a positive sigma lowers the scores of the others (Soft-NMS: Bodla et al., 2017).
type suppression struct {
	host                        kernels.Host
	boxes                       []float32
	maxOverlap, minScore, sigma float32
	waiting, selected           []candidate
}

func (s *suppression) run(scores []float32, limit int) {
	s.waiting, s.selected = s.waiting[:0], s.selected[:0]
	for i, score := range scores {
		if score > s.minScore {
			s.waiting = append(s.waiting, candidate{score: score, box: i})
		}
	}
	slices.SortFunc(s.waiting, bestFirst)
	for queue := s.waiting; len(queue) > 0 && len(s.selected) < limit && !s.host.Cancelled(); {
		switch c := s.rescored(queue[0]); {
		case c.score == queue[0].score:
			s.selected, queue = append(s.selected, c), queue[1:]
		case c.score > s.minScore:
			place, _ := slices.BinarySearchFunc(queue[1:], c, bestFirst)
			copy(queue, queue[1:1+place])
			queue[place] = c
		default:
			queue = queue[1:]
		}
	}
}

// rescored compares a candidate with the boxes that were selected since it was last looked at.
func (s *suppression) rescored(c candidate) candidate {
	own := boxAt(s.boxes, c.box).upright()
	for _, other := range slices.Backward(s.selected[c.compared:]) {
		shared := overlap(own, boxAt(s.boxes, other.box).upright())
		if shared >= s.maxOverlap {
			c.score = s.minScore
		} else if s.sigma > 0 {
			c.score *= float32(math.Exp(float64(-0.5 / s.sigma * shared * shared)))
		}
		if c.score <= s.minScore {
			break
		}
	}
	c.compared = len(s.selected)
	return c
}
