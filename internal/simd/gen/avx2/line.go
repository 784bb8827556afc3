package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// line takes a block of pixels by 8 channels at a time. It loads each input once for all the pixels that it meets.
func line(kernel, stride, block int) {
	TEXT(fmt.Sprintf("line%dStride%dBlock%d", kernel, stride, block), NOSPLIT,
		"func(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)")
	registers := []vector{reg.Y0, reg.Y1, reg.Y2, reg.Y3, reg.Y4, reg.Y5, reg.Y6, reg.Y7, reg.Y8, reg.Y9, reg.Y10, reg.Y11, reg.Y12}
	sums, weights, x, lo, hi := registers[:block], registers[block:][:kernel], reg.Y13, reg.Y14, reg.Y15
	VBROADCASTSS(argument("lo"), lo)
	VBROADCASTSS(argument("hi"), hi)
	pitch := integer("channels")
	SHLQ(U8(2), pitch)
	columns := (block-1)*stride + kernel

	overlapping(integer("outWidth"), uint8(block), "block", func(pixel reg.Register) {
		// The block begins at the column first, and left columns of the input remain from there.
		first, left := GP64(), integer("inWidth")
		IMUL3Q(U8(stride), pixel, first)
		SUBQ(argument("before"), first)
		SUBQ(first, left)
		// at returns the address of a channel of a pixel.
		at := func(param string, pixel, channel reg.Register) Mem {
			address := GP64()
			MOVQ(pixel, address)
			IMULQ(pitch, address)
			ADDQ(argument(param), address)
			LEAQ(Mem{Base: address}.Idx(channel, 4), address)
			return Mem{Base: address}
		}
		toNextRow := GP64()
		MOVQ(argument("inWidth"), toNextRow)
		SUBQ(U8(columns), toNextRow)
		IMULQ(pitch, toNextRow)

		overlapping(integer("channels"), 8, "channels", func(channel reg.Register) {
			VMOVUPS(pointer("bias").Idx(channel, 4), x)
			for _, sum := range sums {
				VMOVAPS(x, sum)
			}
			in, nextWeight, rows := at("in", first, channel), pointer("weights"), integer("rows")
			LEAQ(nextWeight.Idx(channel, 4), nextWeight.Base)
			Label("row")
			for _, weight := range weights {
				VMOVUPS(nextWeight, weight)
				ADDQ(pitch, nextWeight.Base)
			}
			for column := range columns {
				outside := fmt.Sprint("outside", column)
				if column < kernel/2 {
					CMPQ(first, I8(-column))
					JLT(LabelRef(outside))
				} else if column >= columns-kernel/2 {
					CMPQ(left, I8(column))
					JLE(LabelRef(outside))
				}
				VMOVUPS(in, x)
				for i, sum := range sums {
					if k := column - i*stride; k >= 0 && k < kernel {
						VFMADD231PS(x, weights[k], sum)
					}
				}
				Label(outside)
				ADDQ(pitch, in.Base)
			}
			ADDQ(toNextRow, in.Base)
			DECQ(rows)
			JNZ(LabelRef("row"))

			out := at("out", pixel, channel)
			for _, sum := range sums {
				VMAXPS(sum, lo, sum)
				VMINPS(sum, hi, sum)
				VMOVUPS(sum, out)
				ADDQ(pitch, out.Base)
			}
		})
	})
	leave()
}
