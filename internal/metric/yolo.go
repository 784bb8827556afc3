package metric

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
)

// The settings with which YOLO's own tools measure mAP.
const (
	leastScore           = 0.001
	mostOverlap          = 0.65
	mostTried, mostFound = 3000, 300
)

// anchors is a YOLO head: for each anchor a centre and a size, in version 5 an objectness, and a score for each class.
// Its columns may be divided among several outputs.
type anchors struct {
	count   int
	columns []column
}

type column struct {
	values []float32
	stride int
}

func (a anchors) at(anchor, column int) float32 {
	return a.columns[column].values[anchor*a.columns[column].stride]
}

// anchorsOf takes the anchors to lie along an axis of each of the outputs: the last, or the one before it.
func anchorsOf(outputs []Result, parts []int, last bool) (a anchors) {
	for _, part := range parts {
		r := outputs[part]
		count, stride, next := len(r.Values)/r.Width(), r.Width(), 1
		if last {
			count, stride, next = r.Width(), 1, r.Width()
		}
		if a.count > 0 && count != a.count {
			return anchors{}
		}
		a.count = count
		for c := range len(r.Values) / count {
			a.columns = append(a.columns, column{r.Values[c*next:], stride})
		}
	}
	return a
}

// mean is that of the greatest of some columns, over the anchors. ok says that all their values lie within bounds.
func (a anchors) mean(from, to int, least, most float32) (mean float64, ok bool) {
	for anchor := range a.count {
		best := least
		for c := from; c < to; c++ {
			x := a.at(anchor, c)
			if !(x >= least && x <= most) {
				return 0, false
			}
			best = max(best, x)
		}
		mean += float64(best) / float64(a.count)
	}
	return mean, true
}

// asYOLO finds out whether the head has an objectness, unless it is told.
func asYOLO(objectness *bool) headFinder {
	return func(m *Model, p Pair) *head {
		width, height := imageSize(p.Truth)
		parts := slices.DeleteFunc(lists.Below(len(p.Float)), func(i int) bool {
			return !IsReal(p.Float[i].Type) || len(p.Float[i].Shape) != 3 || len(p.Float[i].Values) == 0
		})
		if len(parts) == 0 || objectness != nil && m.Task == "" {
			return nil
		}
		longer := p.Float[parts[0]].Shape[2] > p.Float[parts[0]].Shape[1]
		for _, last := range []bool{longer, !longer} {
			// Boxes come first, whatever the order of the outputs.
			slices.SortStableFunc(parts, func(i, j int) int {
				isBox := func(part int) int {
					return int(share(len(anchorsOf(p.Float, []int{part}, last).columns) == boxColumns))
				}
				return isBox(j) - isBox(i)
			})
			a := anchorsOf(p.Float, parts, last)
			if len(a.columns) <= boxColumns {
				continue
			}
			_, sized := a.mean(2, boxColumns, 0, 1e5)
			first, fits := a.mean(boxColumns, boxColumns+1, 0, 1)
			rest, alsoFits := a.mean(boxColumns+1, len(a.columns), 0, 1)
			if !sized || !fits || !alsoFits {
				continue
			}
			// Nearly every anchor is background, where an objectness is low but the classes behind it need not be.
			onGrid, inThrees := coversGrid(a.count, width, height), a.count%3 == 0 && coversGrid(a.count/3, width, height)
			v5 := len(a.columns) > boxColumns+1 && (inThrees || !onGrid && rest > 0.1 && rest > 3*first)
			if objectness != nil {
				v5 = *objectness
			}
			about, sparse := "a YOLOv8 head", max(first, rest) < 0.2
			if v5 {
				about, sparse = "a YOLOv5 head", first < 0.2
			}
			return &head{about, parts, width > 0 && (onGrid || inThrees || sparse && a.count >= 16), func(outputs []Result) []found {
				return anchorsOf(outputs, parts, last).detect(v5)
			}}
		}
		return nil
	}
}

// coversGrid reports whether a count is that of the cells at some run of the strides from 4 to 64.
func coversGrid(count, width, height int) bool {
	for finest := 4; finest <= 16; finest *= 2 {
		for stride, cells := finest, 0; stride <= 64; stride *= 2 {
			if cells += (width + stride - 1) / stride * ((height + stride - 1) / stride); cells == count && stride > finest {
				return true
			}
		}
	}
	return false
}

// detect suppresses, class by class, each box that overlaps a better one.
func (a anchors) detect(objectness bool) (kept []found) {
	var boxes []found
	for anchor := range a.count {
		first, weight := boxColumns, float32(1)
		if objectness {
			first, weight = boxColumns+1, a.at(anchor, boxColumns)
		}
		for c := first; c < len(a.columns) && weight > leastScore; c++ {
			if score := weight * a.at(anchor, c); score > leastScore {
				x, y, w, h := a.at(anchor, 0), a.at(anchor, 1), a.at(anchor, 2)/2, a.at(anchor, 3)/2
				boxes = append(boxes, foundAt(x-w, y-h, x+w, y+h, score, float32(c-first)))
			}
		}
	}
	for _, box := range bestFirst(boxes)[:min(len(boxes), mostTried)] {
		hides := func(better found) bool {
			return better.Class == box.Class && overlapOf(box.Box, better.Box) > mostOverlap
		}
		if len(kept) < mostFound && !slices.ContainsFunc(kept, hides) {
			kept = append(kept, box)
		}
	}
	return kept
}
