package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// dot multiplies x by four rows of weights at a time.
func dot(name, signature string, float bool) {
	TEXT(name, NOSPLIT, signature)
	out, left, x, depth := elements("sums"), length("sums"), elements("x"), length("x")
	weights, stride := pointer("weights"), integer("stride")
	xSize, weightSize, addPairs, add := uint8(2), uint8(1), VPHADDD, VPADDD
	if float {
		xSize, weightSize, addPairs, add = 4, 4, VHADDPS, VADDPS
	}

	Label("rows")
	var rows [4]Mem
	var sums [4]vector
	for n := range rows {
		rows[n], sums[n] = Mem{Base: GP64()}, YMM()
		MOVQ(weights.Base, rows[n].Base)
		LEAQ(weights.Idx(stride, weightSize), weights.Base)
		VPXOR(sums[n], sums[n], sums[n])
	}
	k := zero()
	Label("step")
	inputs := load(x.Idx(k, xSize))
	for n, sum := range sums {
		if float {
			VFMADD231PS(rows[n].Idx(k, weightSize), inputs, sum)
		} else {
			products := fresh(VPMOVSXBW, rows[n].Idx(k, weightSize))
			VPMADDWD(inputs, products, products)
			VPADDD(products, sum, sum)
		}
	}
	ADDQ(U8(32/xSize), k)
	CMPQ(k, depth)
	JLT(LabelRef("step"))

	addPairs(sums[1], sums[0], sums[0])
	addPairs(sums[3], sums[2], sums[2])
	addPairs(sums[2], sums[0], sums[0])
	total := XMM()
	VEXTRACTI128(U8(1), sums[0], total)
	add(sums[0].AsX(), total, total)
	VMOVDQU(total, out)
	ADDQ(U8(16), out.Base)
	SUBQ(U8(4), left)
	JGT(LabelRef("rows"))
	leave()
}
