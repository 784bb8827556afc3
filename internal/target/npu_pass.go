package target

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// pass is one run of an NPU over a tensor. Vela spells each op with one or more.
type pass struct {
	unit unit
	// A pass reads in through its window, and the others element by element.
	in, out        tensor
	others         []tensor
	window, stride volume
	// weights is their size when compressed, and table that of a table to look results up in.
	weights, table float64
	// fixed and perElement make up the time that the output stage takes, and times says how often the pass runs.
	fixed, perElement, times float64
}

// unit is what a pass uses the MAC array for.
type unit int

const (
	elementwise unit = iota
	convolution
	depthwise
	pooling
)

// volume is the size of a tensor or of a part of it. None of its sides is under 1.
type volume struct{ h, w, c float64 }

// volumeOf counts a batch as further rows.
func volumeOf(v *ir.Value) volume {
	_, _, w, c := nhwc(v)
	e := volume{1, float64(max(w, 1)), float64(max(c, 1))}
	e.h = max(1, float64(v.Shape.Elements())/e.size())
	return e
}

func (e volume) size() float64 { return e.h * e.w * e.c }

type tensor struct {
	volume
	bytes             float64 // of an element
	plain, fused, far bool
}

// wide indexes a pair of figures.
func (t tensor) wide() int { return min(int(t.bytes), 2) - 1 }

// then returns the pass that also does the work of an elementwise one.
func (p pass) then(next pass) pass {
	p.out.plain, p.out.fused, p.out.far, p.out.bytes = next.out.plain, next.out.fused, next.out.far, next.out.bytes
	p.others, p.table = slices.Concat(p.others, next.others), p.table+next.table
	if len(next.others) == 1 { // An activation works beside the rest of the stage.
		p.perElement = max(p.perElement, next.perElement)
	} else {
		p.perElement += next.perElement
	}
	return p
}

func (t tensor) flat() tensor {
	if t.size() > 1 {
		w := min(math.Ceil(t.size()/brick), 32)
		t.volume = volume{math.Ceil(t.size() / brick / w), w, brick}
	}
	return t
}

func sides(h, w int) volume { return volume{float64(max(h, 1)), float64(max(w, 1)), 1} }

// withShortStrides spells a stride that the NPU lacks with a pass for each row or column of the output.
func (p pass) withShortStrides() pass {
	const longest = 3
	if p.stride.h > longest {
		p.times, p.out.h, p.in.h, p.stride.h = p.times*p.out.h, 1, p.window.h, 1
	}
	if p.stride.w > longest {
		p.times, p.out.w, p.in.w, p.stride.w = p.times*p.out.w, 1, p.window.w, 1
	}
	return p
}

// interleaved spells a pass with several, each on every so many rows and columns.
func (p pass) interleaved(every volume) pass {
	p.times, p.out.volume, p.in.plain, p.out.plain = p.times*every.size(), p.out.count(every), true, true
	return p
}

func roundUp(x, step float64) float64 { return math.Ceil(x/step) * step }

// count says how many parts cover a volume along each axis.
func (e volume) count(part volume) volume {
	return volume{math.Ceil(e.h / part.h), math.Ceil(e.w / part.w), math.Ceil(e.c / part.c)}
}

func (e volume) within(limit volume) volume {
	return volume{min(e.h, limit.h), min(e.w, limit.w), min(e.c, limit.c)}
}

func (t tensor) storedSize() float64 {
	if t.plain {
		return t.size()
	}
	return t.h * t.w * roundUp(t.c, brick)
}
