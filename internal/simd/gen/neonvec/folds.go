package main

import (
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
)

// fold combines elements of one type into another. Its across combines the lanes of a vector into the first.
type fold struct {
	name            string
	from, to        element
	combine, across arm.Instruction
}

var folds = []fold{
	{"sumFloat32", float32s, float32s, arm.Fadd, func(r ...int) { arm.Faddp(r[0], r[1], r[1]); arm.Faddp(r[0], r[0], r[0]) }},
	{"sumInt32", int32s, int32s, arm.Add32, arm.Addv32},
	{"sumInt16", int16s, int32s, arm.Add32, arm.Addv32},
	{"sumInt8", int8s, int32s, arm.Add32, arm.Addv32},
	{"maxFloat32", float32s, float32s, arm.Fmax, arm.Fmaxv},
	{"maxInt8", int8s, int8s, arm.Smax8, arm.Smaxv8},
	{"minFloat32", float32s, float32s, arm.Fmin, arm.Fminv},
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

func (f fold) read(x cursor, width int) []vector {
	if f.from.shift == f.to.shift {
		return x.read(width)
	}
	return x.widened(width)
}

func (f fold) takeIn(totals []vector, x cursor, width int) {
	for k, v := range f.read(x, width) {
		update(f.combine, totals[k], totals[k], v)
	}
}

// down runs body on each row below the first of a strip. The parameter count says how many rows of n there are.
func down(first cursor, n string, body func(row cursor)) {
	left := integer("count")
	emit("SUB $1, %s", left)
	whole(left, 1, func(int) {
		first.advance(n)
		body(first.clone())
	})
}

// columns folds count rows as long as dst.
func (f fold) columns() {
	dst, x, n := param("dst", f.to), param("x", f.from), length("dst")
	strips(register(n), []cursor{dst, x}, func(width int) {
		first := x.clone()
		totals := f.read(x, width)
		down(first, n, func(row cursor) { f.takeIn(totals, row, width) })
		dst.write(width, totals...)
	})
}

// rows folds each row of count elements. What is left after whole runs goes singly into the first lane.
func (f fold) rows() {
	dst, x := param("dst", f.to), param("x", f.from)
	whole(length("dst"), 1, func(int) {
		totals, left := f.read(x, run), integer("count")
		emit("SUB $%d, %s", run, left)
		whole(left, run, func(int) { f.takeIn(totals, x, run) })
		for _, v := range totals[1:] {
			update(f.combine, totals[0], totals[0], v)
		}
		total := do(f.across, totals[0])
		whole(left, 1, func(int) { f.takeIn([]vector{total}, x, 1) })
		dst.write(1, total)
	})
}

// widen takes a vector's finite elements into lo and hi, and leaves NaN in place of the others.
// Adding x * -0 to x makes those, and also turns -0 into 0. FMINNM and FMAXNM pass over them.
func widen(lo, hi, x vector) {
	update(arm.Fmla, x, x, constant(1<<31))
	update(arm.Fminnm, lo, lo, x)
	update(arm.Fmaxnm, hi, hi, x)
}

// finiteRange covers whole pairs of runs only.
func finiteRange() {
	x, left := param("x", float32s), length("x")
	var lo, hi, counts [2]vector
	for k := range lo {
		lo[k], hi[k], counts[k] = fresh(float(math.Inf(1))), fresh(float(math.Inf(-1))), fresh(constant(0))
	}
	update(text("VMOV "+left+", V%d.S[0]"), counts[0]) // Each finite element takes one from the length.
	whole(left, 2*run, func(width int) {
		for i, v := range x.read(width) {
			k := i % 2
			widen(lo[k], hi[k], v)
			update(arm.Add32, counts[k], counts[k], do(arm.Fcmeq, v, v))
		}
	})
	for k, total := range []vector{
		do(arm.Fminv, do(arm.Fmin, lo[:]...)), do(arm.Fmaxv, do(arm.Fmax, hi[:]...)), do(arm.Addv32, do(arm.Add32, counts[:]...)),
	} {
		update(text("FMOVS F%d, "+place(current.signature.Results().At(k))), total)
	}
}

func widenRanges() {
	lo, hi, x, n := param("lo", float32s), param("hi", float32s), param("x", float32s), length("lo")
	strips(register(n), []cursor{lo, hi, x}, func(width int) {
		least, most, first := lo.clone().read(width), hi.clone().read(width), x.clone()
		takeIn := func(row cursor) {
			for k, v := range row.read(width) {
				widen(least[k], most[k], v)
			}
		}
		takeIn(x)
		down(first, n, takeIn)
		lo.write(width, least...)
		hi.write(width, most...)
	})
}
