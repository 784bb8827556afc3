package main

import (
	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func emitWinograd() {
	function("toTerms", "(dst, x []float32, count, channels, line, plane int)", toTerms)
	function("fromTerms", "(dst, x []float32, count, channels, line, plane int, lo, hi float32)", fromTerms)
}

// eachPatch runs body on each vector of channels of each patch.
func eachPatch(pixels, terms slice, channels reg.Register, body func(pixel, term slice)) {
	while(zero(), integer("count"), 1, func() {
		c := zero()
		stepping(c, channels, lanes, func() { body(pixels.from(c), terms.from(c)) })
		pixels.advance(channels)
		pixels.advance(channels)
		terms.advance(channels)
	})
}

// next lets use have the address of the first element, and then moves s on.
func (s slice) next(by reg.Register, use func(operand.Mem)) {
	use(operand.Mem{Base: s.base})
	s.advance(by)
}

// four loads vectors that lie a stride apart.
func (s slice) four(stride reg.Register) (v [4]vector) {
	for k := range v {
		s.next(stride, func(m operand.Mem) { v[k] = load(m) })
	}
	return v
}

// toTerms reads the last line of a patch late, since all 16 pixels would leave no register to work in.
func toTerms() {
	channels, line, plane, origin := integer("channels"), integer("line"), integer("plane"), zero()
	eachPatch(param("x", float32s), param("dst", float32s), channels, func(pixel, term slice) {
		read := func() [4]vector {
			defer pixel.advance(line)
			return pixel.from(origin).four(channels)
		}
		write := func(f func(vector, source) vector, a, b [4]vector) {
			var v [4]vector
			for j := range v {
				v[j] = f(a[j], b[j])
			}
			for _, t := range []struct {
				f    func(vector, source) vector
				a, b int
			}{{sub, 0, 2}, {add, 1, 2}, {sub, 2, 1}, {sub, 1, 3}} {
				term.next(plane, func(m operand.Mem) { x86.VMOVUPS(t.f(v[t.a], v[t.b]), m) })
			}
		}
		a, b, c := read(), read(), read()
		write(sub, a, c)
		write(add, b, c)
		write(sub, c, b)
		write(sub, b, read())
	})
}

func fromTerms() {
	channels, line, plane, lo, hi := integer("channels"), integer("line"), integer("plane"), splat("lo"), splat("hi")
	gather := func(v [4]vector) [2]vector { return [2]vector{add(add(v[0], v[1]), v[2]), sub(sub(v[1], v[2]), v[3])} }
	eachPatch(param("dst", float32s), param("x", float32s), channels, func(pixel, term slice) {
		var columns [2][4]vector
		for i := range 4 {
			row := gather(term.four(plane))
			columns[0][i], columns[1][i] = row[0], row[1]
		}
		for _, column := range columns {
			results := gather(column)
			x86.VMOVUPS(clamp(results[1], lo, hi), pixel.at(line, 0))
			pixel.next(channels, func(m operand.Mem) { x86.VMOVUPS(clamp(results[0], lo, hi), m) })
		}
	})
}
