package detect

import "cmp"

// box holds two opposite corners, each as y and x.
type box [4]float32

func boxAt(coordinates []float32, i int) box { return box(coordinates[4*i:]) }

// upright puts the lesser coordinates first.
func (b box) upright() box {
	return box{min(b[0], b[2]), min(b[1], b[3]), max(b[0], b[2]), max(b[1], b[3])}
}

// area is 0 unless the box is upright. The conversion keeps the product from fusing with a later sum.
func (b box) area() float32 { return float32(max(b[2]-b[0], 0) * max(b[3]-b[1], 0)) }

// overlap is the area of two upright boxes' intersection over that of their union.
func overlap(a, b box) float32 {
	if a.area() == 0 || b.area() == 0 {
		return 0
	}
	shared := box{max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])}.area()
	return shared / (a.area() + b.area() - shared)
}

// candidate is a box, by its index, with its score for a class.
type candidate struct {
	score      float32
	box, class int
	// compared is how many of the selected boxes have already lowered the score.
	compared int
}

func bestFirst(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), a.class-b.class, a.box-b.box)
}
