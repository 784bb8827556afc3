package metric

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
)

// COCO's evaluation asks for an IoU of 0.5, 0.55 ... 0.95, and reads the precision at 101 recalls.
const thresholds, recalls, mostPerClass = 10, 101, 100

// overlapOf is the intersection over the union or, for a crowd, over the box alone.
func overlapOf(box, truth dataset.Box) float64 {
	area := func(b dataset.Box) float64 { return (b.Right - b.Left) * (b.Bottom - b.Top) }
	width, height := min(box.Right, truth.Right)-max(box.Left, truth.Left), min(box.Bottom, truth.Bottom)-max(box.Top, truth.Top)
	if !(width > 0 && height > 0) {
		return 0
	} else if truth.Crowd {
		return width * height / area(box)
	}
	return width * height / (area(box) + area(truth) - width*height)
}

// curve holds the detections of one class in all images.
type curve struct {
	objects    byFold
	detections []outcome
}

// outcome has a bit for each threshold at which a detection found an object, and for each at which it fell on a crowd.
type outcome struct {
	score        float32
	fold         int
	hit, ignored uint16
}

// curves matches detections to objects as COCO's evaluation does.
type curves map[int]*curve

func (c curves) of(class int) *curve {
	if c[class] == nil {
		c[class] = &curve{}
	}
	return c[class]
}

// add takes an image's detections, the best first. Each gets the free object that it overlaps most.
func (c curves) add(fold int, objects []dataset.Box, detections []found) {
	for _, object := range objects {
		c.of(object.Class).objects[fold] += share(!object.Crowd)
	}
	taken, counts, overlaps := make([]uint16, len(objects)), map[int]int{}, make([]float64, len(objects))
	for _, d := range detections {
		if counts[d.Class]++; counts[d.Class] > mostPerClass {
			continue
		}
		for i, object := range objects {
			overlaps[i] = share(object.Class == d.Class) * overlapOf(d.Box, object)
		}
		result := outcome{score: d.score, fold: fold}
		for t := range thresholds {
			bit, least, match, onCrowd := uint16(1)<<t, 0.5+0.05*float64(t), -1, false
			best := least
			for i, overlap := range overlaps {
				if objects[i].Crowd {
					onCrowd = onCrowd || overlap >= least
				} else if overlap >= best && taken[i]&bit == 0 {
					best, match = overlap, i
				}
			}
			if match >= 0 {
				taken[match], result.hit = taken[match]|bit, result.hit|bit
			} else if onCrowd {
				result.ignored |= bit
			}
		}
		c.of(d.Class).detections = append(c.of(d.Class).detections, result)
	}
}

func (c curves) sorted() curves {
	for _, class := range c {
		slices.SortStableFunc(class.detections, func(a, b outcome) int { return cmp.Compare(b.score, a.score) })
	}
	return c
}

// meanAP averages, in percent, over the classes that have objects and over the first few thresholds.
func (c curves) meanAP(firstThresholds, without int) float64 {
	sum, count := 0.0, 0.0
	for _, class := range slices.Sorted(maps.Keys(c)) {
		for t := 0; t < firstThresholds && c[class].objects.without(without) > 0; t++ {
			sum, count = sum+c[class].averagePrecision(1<<t, without), count+1
		}
	}
	return 100 * sum / count
}

func (c *curve) averagePrecision(bit uint16, without int) (sum float64) {
	var precisions []float64 // at each hit
	counted := 0.0
	for _, d := range c.detections {
		if d.fold == without || d.ignored&bit != 0 {
			continue
		}
		if counted++; d.hit&bit != 0 {
			precisions = append(precisions, float64(len(precisions)+1)/counted)
		}
	}
	for i := len(precisions) - 2; i >= 0; i-- {
		precisions[i] = max(precisions[i], precisions[i+1])
	}
	objects, hit := c.objects.without(without), 0
	for step := range recalls {
		for hit < len(precisions) && float64(hit+1)/objects < float64(step)*0.01 {
			hit++
		}
		if hit < len(precisions) {
			sum += precisions[hit] / recalls
		}
	}
	return sum
}
