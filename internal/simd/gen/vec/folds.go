package main

import (
	"fmt"
	"math"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// fold combines elements of one type into another. If it counts, no element may be taken twice.
type fold struct {
	name     string
	from, to element
	combine  instruction
	counts   bool
}

var folds = []fold{
	{"sumFloat32", float32s, float32s, x86.VADDPS, true},
	{"sumInt32", int32s, int32s, x86.VPADDD, true},
	{"sumInt16", int16s, int32s, x86.VPADDD, true},
	{"sumInt8", int8s, int32s, x86.VPADDD, true},
	{"maxFloat32", float32s, float32s, x86.VMAXPS, false},
	{"maxInt8", int8s, int8s, x86.VPMAXSB, false},
	{"minFloat32", float32s, float32s, x86.VMINPS, false},
}

func emitFolds() {
	for _, f := range folds {
		signature := fmt.Sprintf("(dst []%s, x []%s, count int)", f.to.name, f.from.name)
		function(f.name+"Columns", signature, f.columns)
		function(f.name+"Rows", signature, f.rows)
	}
	function("finiteRange", "(x []float32) (lo, hi float32, nonFinite int32)", finiteRange)
	function("widenRanges", "(lo, hi, x []float32, count int)", widenRanges)
}

// strips covers n columns with strips of vectors of the given width: several side by side while they fit, then one.
func strips(n reg.Register, width int, body func(i reg.Register, offsets []int)) {
	i := zero()
	whole(i, n, 4*width, func() { body(i, []int{0, width, 2 * width, 3 * width}) })
	stepping(i, n, width, func() { body(i, []int{0}) })
}

// columns folds count rows as long as dst. Bytes that stay bytes go 16 at a time, in half a vector.
func (f fold) columns() {
	dst, x, n, count, origin := param("dst", f.to), param("x", f.from), length("dst"), integer("count"), zero()
	width, read, part := lanes, f.from.widen, func(v vector) reg.Register { return v }
	if f.to.size == 1 {
		width, part = 16, func(v vector) reg.Register { return v.AsX() }
		read = func(operands ...operand.Op) { x86.VBROADCASTI128(operands[0], operands[1]) }
	}
	strips(n, width, func(i reg.Register, offsets []int) {
		row := x.from(i)
		var totals []vector
		for _, offset := range offsets {
			totals = append(totals, do(read, row.at(origin, offset)))
		}
		while(plus(origin, 1), count, 1, func() {
			row.advance(n)
			for k, offset := range offsets {
				f.combine(do(read, row.at(origin, offset)), totals[k], totals[k])
			}
		})
		for k, offset := range offsets {
			x86.VMOVUPS(part(totals[k]), dst.at(i, offset))
		}
	})
}

// rows folds each row of count elements. It starts from the row's last vector, which may overlap the one before.
func (f fold) rows() {
	dst, x, count, row := param("dst", f.to), param("x", f.from), integer("count"), zero()
	last, overlap := plus(count, -lanes), plus(count, 0)
	x86.NEGQ(overlap)
	x86.ANDQ(operand.U8(lanes-1), overlap)
	repeated := firstLanes(overlap)
	while(row, length("dst"), 1, func() {
		total, i := x.load(last, 0), zero()
		if f.counts {
			total = do(x86.VANDNPS, repeated, total)
		}
		while(i, last, lanes, func() { f.combine(x.load(i, 0), total, total) })
		if total = across(f.combine, total); f.to.size == 1 {
			x86.VPEXTRB(operand.U8(0), total.AsX(), dst.at(row, 0))
		} else {
			x86.VMOVSS(total.AsX(), dst.at(row, 0))
		}
		x.advance(count)
	})
}

// widen takes a vector's finite elements into lo and hi, and returns it with NaN for the others.
// Adding x * -0 to x does that, and also turns -0 into 0.
func widen(lo, hi, x vector) vector {
	x86.VFMADD231PS(constant(signBit), x, x)
	x86.VMINPS(lo, x, lo)
	x86.VMAXPS(hi, x, hi)
	return x
}

// finiteRange covers whole pairs of vectors only.
func finiteRange() {
	x, i, count := param("x", float32s), zero(), load(constant(0))
	var lo, hi [2]vector
	for k := range lo {
		lo[k], hi[k] = load(float(math.Inf(1))), load(float(math.Inf(-1)))
	}
	whole(i, length("x"), 2*lanes, func() {
		for k := range lo {
			v := widen(lo[k], hi[k], x.load(i, k*lanes))
			x86.VPSUBD(do(x86.VCMPPS, v, v, unordered), count, count)
		}
	})
	for k, total := range []vector{
		across(x86.VMINPS, do(x86.VMINPS, lo[0], lo[1])), across(x86.VMAXPS, do(x86.VMAXPS, hi[0], hi[1])), across(x86.VPADDD, count),
	} {
		result, _ := x86.ReturnIndex(k).Resolve()
		x86.VMOVSS(total.AsX(), result.Addr)
	}
}

func widenRanges() {
	lo, hi, x := param("lo", float32s), param("hi", float32s), param("x", float32s)
	n, count, origin := length("lo"), integer("count"), zero()
	strips(n, lanes, func(i reg.Register, offsets []int) {
		row := x.from(i)
		var least, most []vector
		for _, offset := range offsets {
			least, most = append(least, lo.load(i, offset)), append(most, hi.load(i, offset))
		}
		while(zero(), count, 1, func() {
			for k, offset := range offsets {
				widen(least[k], most[k], row.load(origin, offset))
			}
			row.advance(n)
		})
		for k, offset := range offsets {
			x86.VMOVUPS(least[k], lo.at(i, offset))
			x86.VMOVUPS(most[k], hi.at(i, offset))
		}
	})
}
