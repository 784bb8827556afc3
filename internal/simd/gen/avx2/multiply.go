package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/qtool-dev/qtool/internal/simd/gen/tile"
)

// block is a tile of a kernel and its registers: some rows of sums, in one vector or two each.
type block struct {
	tile.Kernel
	row  reg.GPVirtual
	in   []Mem
	sums [][]vector
}

// The sums and the weights have fixed registers. Left to itself, avo spills over into those of AVX-512.
var (
	sumRegisters = [tile.Rows][2]vector{
		{reg.Y0, reg.Y1}, {reg.Y2, reg.Y3}, {reg.Y4, reg.Y5}, {reg.Y6, reg.Y7}, {reg.Y8, reg.Y9}, {reg.Y10, reg.Y11},
	}
	columnRegisters = [2]vector{reg.Y12, reg.Y13}
	spareRegisters  = [2]vector{reg.Y14, reg.Y15}
)

func multiply(kernel tile.Kernel) {
	TEXT(kernel.Symbol(), NOSPLIT, "func(in, panel, out, finish *byte, rows, places, taps []int32)")
	row := zero()
	Label("tile")
	if kernel.Depthwise || kernel.Width < 16 {
		multiplyRows(kernel, row, tile.Rows)
		return
	}
	// Five rows still keep the multipliers busy, so up to five such tiles end a list that would leave a part of one.
	left, endings := length("rows"), GP64()
	SUBQ(row, left)
	MOVQ(U32(1<<5|1<<10|1<<15|1<<20|1<<25), endings)
	CMPQ(left, U8(25))
	JGT(LabelRef("whole"))
	BTQ(left, endings)
	JCC(LabelRef("whole"))
	multiplyRows(kernel, row, tile.Rows-1)
	Label("whole")
	multiplyRows(kernel, row, tile.Rows)
}

// multiplyRows computes a tile from the given row on, and then goes on to the next or returns.
func multiplyRows(kernel tile.Kernel, row reg.GPVirtual, count int) {
	b := &block{Kernel: kernel, row: row, in: make([]Mem, count), sums: make([][]vector, count)}
	in, rows := pointer("in"), elements("rows")
	for r := range b.in {
		b.in[r] = b.address(in, rows, r, b.InSize)
	}
	bias := b.columns(pointer("finish"))
	for r := range b.sums {
		for i, column := range bias {
			b.sums[r] = append(b.sums[r], sumRegisters[r][i])
			VMOVDQA(column, b.sums[r][i])
		}
	}

	// The count of taps runs up to zero, which saves a comparison.
	panel, taps, tap := pointer("panel"), elements("taps"), length("taps")
	LEAQ(taps.Idx(tap, 4), taps.Base)
	NEGQ(tap)
	step := fmt.Sprint("step", count)
	done := fmt.Sprint("done", count)
	if !b.Depthwise {
		b.unrolledSteps(panel, taps, tap)
		TESTQ(tap, tap)
		JZ(LabelRef(done))
	}
	if b.Depthwise {
		alignLoop()
	}
	Label(step)
	offset := GP64()
	MOVL(taps.Idx(tap, 4), offset.As32())
	if b.PairsTaps() {
		second := GP64()
		MOVL(taps.Idx(tap, 4).Offset(4), second.As32())
		b.stepTapPair(b.columns(panel), offset, second)
		ADDQ(U8(4*b.Width), panel.Base)
		ADDQ(U8(2), tap)
	} else {
		b.step(b.columns(panel), offset)
		ADDQ(U8(4*b.Width), panel.Base)
		INCQ(tap)
	}
	JNZ(LabelRef(step))
	Label(done)

	if b.PairsTaps() {
		b.restoreOrder()
	}
	finishes[b.Finish](b, pointer("finish"))
	ADDQ(U8(count), b.row)
	CMPQ(b.row, length("rows"))
	JLT(LabelRef("tile"))
	leave()
}

// unrolledSteps takes four taps at a time while there are so many.
func (b *block) unrolledSteps(panel, taps Mem, tap reg.Register) {
	const steps = 4
	top, end := fmt.Sprint("steps", len(b.sums)), fmt.Sprint("rest", len(b.sums))
	CMPQ(tap, I8(-steps))
	JGT(LabelRef(end))
	alignLoop()
	Label(top)
	for k := range steps {
		offset := GP64()
		MOVL(taps.Idx(tap, 4).Offset(4*k), offset.As32())
		b.step(b.columns(panel.Offset(4*b.Width*k)), offset)
	}
	ADDQ(U32(steps*4*b.Width), panel.Base)
	ADDQ(U8(steps), tap)
	CMPQ(tap, I8(-steps))
	JLE(LabelRef(top))
	Label(end)
}

// address looks up row r of the current tile in a list of offsets.
func (b *block) address(base, offsets Mem, r, size int) Mem {
	address := GP64()
	MOVL(offsets.Idx(b.row, 4).Offset(4*r), address.As32())
	LEAQ(base.Idx(address, uint8(size)), address)
	return Mem{Base: address}
}

// columns loads 32 bits for each channel, in the order that the sums have while they are made.
// Where taps are paired, that is the order of VPUNPCKLWD and VPUNPCKHWD: channels 0-3 and 8-11, then 4-7 and 12-15.
func (b *block) columns(from Mem) []vector {
	columns := columnRegisters[:]
	if !b.PairsTaps() {
		for i, column := range columns[:b.Width/8] {
			VMOVDQU(from.Offset(32*i), column)
		}
		return columns[:b.Width/8]
	}
	for i, column := range columns {
		VMOVDQU(from.Offset(16*i), column.AsX())
		if b.Width == 16 {
			VINSERTI128(U8(1), from.Offset(32+16*i), column, column)
		}
	}
	return columns
}

func (b *block) step(weights []vector, offset reg.Register) {
	for r, sums := range b.sums {
		at := b.in[r].Idx(offset, uint8(b.InSize))
		if b.Depthwise {
			for i, sum := range sums {
				VFMADD231PS(at.Offset(32*i), weights[i], sum)
			}
			continue
		}
		x, products := spareRegisters[0], spareRegisters[1]
		VBROADCASTSS(at, x)
		for i, sum := range sums {
			if b.Finish == tile.Float {
				VFMADD231PS(x, weights[i], sum)
			} else {
				VPMADDWD(x, weights[i], products)
				VPADDD(products, sum, sum)
			}
		}
	}
}

func (b *block) stepTapPair(weights []vector, first, second reg.Register) {
	sized := func(v vector) Op {
		if b.Width == 8 {
			return v.AsX()
		}
		return v
	}
	for r, sums := range b.sums {
		x, pairs := sized(spareRegisters[0]), sized(spareRegisters[1])
		VMOVDQU(b.in[r].Idx(first, 2), x)
		for i, unpack := range []func(...Op){VPUNPCKLWD, VPUNPCKHWD} {
			unpack(b.in[r].Idx(second, 2), x, pairs)
			VPMADDWD(pairs, sized(weights[i]), pairs)
			VPADDD(pairs, sized(sums[i]), sized(sums[i]))
		}
	}
}

func (b *block) restoreOrder() {
	for r, sums := range b.sums {
		low := spareRegisters[0]
		VINSERTI128(U8(1), sums[1].AsX(), sums[0], low)
		if b.sums[r] = sums[:b.Width/8]; b.Width == 16 {
			VPERM2I128(U8(0x31), sums[1], sums[0], sums[1])
		}
		VMOVDQA(low, sums[0])
	}
}
