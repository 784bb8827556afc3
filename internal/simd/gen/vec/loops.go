package main

import (
	"fmt"
	"strings"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// element is a Go type, and the instruction that loads eight of them as 32-bit lanes.
type element struct {
	name  string
	size  int
	widen instruction
}

var (
	float32s = element{"float32", 4, x86.VMOVUPS}
	int32s   = element{"int32", 4, x86.VMOVUPS}
	int16s   = element{"int16", 2, x86.VPMOVSXWD}
	int8s    = element{"int8", 1, x86.VPMOVSXBD}
	uint8s   = element{"uint8", 1, x86.VPMOVZXBD}
)

// title is the type's name as part of a function's.
func (e element) title() string { return strings.ToUpper(e.name[:1]) + e.name[1:] }

// slice is a parameter that is a slice.
type slice struct {
	element
	base reg.Register
}

func param(name string, e element) slice {
	return slice{e, x86.Load(x86.Param(name).Base(), x86.GP64())}
}

func length(name string) reg.Register { return x86.Load(x86.Param(name).Len(), x86.GP64()) }

func integer(name string) reg.Register { return x86.Load(x86.Param(name), x86.GP64()) }

// at addresses element i + offset.
func (s slice) at(i reg.Register, offset int) operand.Mem {
	return operand.Mem{Base: s.base, Index: i, Scale: uint8(s.size), Disp: offset * s.size}
}

func (s slice) load(i reg.Register, offset int) vector { return do(s.widen, s.at(i, offset)) }

// from returns the slice that starts at element i.
func (s slice) from(i reg.Register) slice {
	rest := slice{s.element, x86.GP64()}
	x86.LEAQ(s.at(i, 0), rest.base)
	return rest
}

func (s slice) advance(by reg.Register) { x86.LEAQ(s.at(by, 0), s.base) }

func zero() reg.Register {
	r := x86.GP64()
	x86.XORQ(r, r)
	return r
}

func plus(r reg.Register, offset int) reg.Register {
	sum := x86.GP64()
	x86.LEAQ(operand.Mem{Base: r, Disp: offset}, sum)
	return sum
}

var labels int

func label(name string) operand.LabelRef {
	labels++
	return operand.LabelRef(fmt.Sprint(name, labels))
}

// while emits: for ; i < end; i += step { body() }
func while(i, end reg.Register, step int, body func()) {
	top, done := label("loop"), label("done")
	x86.CMPQ(i, end)
	x86.JGE(done)
	x86.Label(string(top))
	body()
	x86.ADDQ(operand.U32(step), i)
	x86.CMPQ(i, end)
	x86.JL(top)
	x86.Label(string(done))
}

// whole runs body on each whole run of width elements from i on, before n.
func whole(i, n reg.Register, width int, body func()) { while(i, plus(n, 1-width), width, body) }

// stepping covers the elements from i to n with runs of width elements, the last of which steps back to end at n.
func stepping(i, n reg.Register, width int, body func()) {
	last := plus(n, -width)
	while(i, n, width, func() {
		x86.CMPQ(i, last)
		x86.CMOVQGT(last, i)
		body()
	})
}

// firstLanes returns a mask of as many lanes as count holds.
func firstLanes(count reg.Register) vector {
	counts := x86.XMM()
	x86.VMOVQ(count, counts)
	return do(x86.VPCMPGTD, do(x86.VPBROADCASTD, counts), constant(0, 1, 2, 3, 4, 5, 6, 7))
}

// masked sets each float of the parameter dst to f of the named slices' floats. It ends with a part of a vector.
func masked(names []string, f func(x ...vector) vector) {
	dst, n, i := param("dst", float32s), length("dst"), zero()
	var sources []slice
	for _, name := range names {
		sources = append(sources, param(name, float32s))
	}
	apply := func(read func(operand.Mem) vector) vector {
		var x []vector
		for _, s := range sources {
			x = append(x, read(s.at(i, 0)))
		}
		return f(x...)
	}
	whole(i, n, lanes, func() { x86.VMOVUPS(apply(func(m operand.Mem) vector { return load(m) }), dst.at(i, 0)) })

	done := label("done")
	x86.SUBQ(i, n)
	x86.JZ(done)
	mask := firstLanes(n)
	x86.VMASKMOVPS(apply(func(m operand.Mem) vector { return do(x86.VMASKMOVPS, mask, m) }), mask, dst.at(i, 0))
	x86.Label(string(done))
}

// across leaves in the first lane of its result what combine makes of all the lanes of v.
func across(combine instruction, v vector) vector {
	v = do(combine, v, do(x86.VPERM2F128, v, v, operand.U8(1)))
	v = do(combine, v, do(x86.VPSHUFD, v, operand.U8(0b1110)))
	return do(combine, v, do(x86.VPSHUFD, v, operand.U8(1)))
}
