package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/qtool-dev/qtool/internal/simd/gen/tile"
)

var finishes = map[tile.Finish]func(b *block, finish Mem){
	tile.Float: (*block).finishFloats,
	tile.Sum:   func(b *block, _ Mem) { b.storeSums() },
	tile.Byte:  (*block).finishBytes,
	tile.Word:  (*block).finishWords,
}

var half31, half15, byteOrder Mem

func declareConstants() {
	half31 = constant("tileHalf31", slices.Repeat([]uint32{1 << 30, 0}, 4))
	half15 = constant("tileHalf15", slices.Repeat([]uint32{1<<30 | 1<<14}, 8))
	byteOrder = constant("tileByteOrder", []uint32{0, 4, 1, 5, 2, 6, 3, 7})
}

func constant(name string, words []uint32) Mem {
	address := GLOBL(name, RODATA|NOPTR)
	for i, word := range words {
		DATA(4*i, U32(word))
	}
	return address
}

// places returns the addresses of the results of each row.
func (b *block) places() []Mem {
	addresses := make([]Mem, len(b.sums))
	out, places := pointer("out"), elements("places")
	for r := range addresses {
		addresses[r] = b.address(out, places, r, b.OutSize)
	}
	return addresses
}

func (b *block) storeSums() {
	for r, place := range b.places() {
		for i, sum := range b.sums[r] {
			VMOVUPS(sum, place.Offset(32*i))
		}
	}
}

func (b *block) finishFloats(finish Mem) {
	lo, hi := fresh(VBROADCASTSS, finish.Offset(tile.FloatLo)), fresh(VBROADCASTSS, finish.Offset(tile.FloatHi))
	for _, sum := range slices.Concat(b.sums...) {
		VMAXPS(sum, lo, sum) // In this order of operands, NaN passes through.
		VMINPS(sum, hi, sum)
	}
	b.storeSums()
}

// widenProducts multiplies 8 sums by 8 significands. It leaves the even products in sum, and returns the odd ones.
func widenProducts(sum vector, significands Mem) vector {
	odd := spareRegisters[0]
	VPSHUFD(U8(0xf5), sum, odd)
	VPMULDQ(significands, sum, sum)
	VPMULDQ(significands.Offset(4), odd, odd)
	return odd
}

func (b *block) finishBytes(finish Mem) {
	half := load(half31)
	for _, sums := range b.sums {
		for i, sum := range sums {
			odd := widenProducts(sum, finish.Offset(tile.ByteSignificand+32*i))
			VPADDQ(half, sum, sum)
			VPADDQ(half, odd, odd)
			VPSRLQ(U8(31), sum, sum)
			VPADDQ(odd, odd, odd)
			VPBLENDD(U8(0xaa), odd, sum, sum)
			sign := odd // Taking one from negative values sends their ties away from zero.
			VPSRAD(U8(31), sum, sign)
			VPADDD(sign, sum, sum)
			VPSRAVD(finish.Offset(tile.ByteShift+32*i), sum, sum)
		}
	}
	zero := fresh(VPBROADCASTW, finish.Offset(tile.ByteZero))
	words := narrow(slices.Concat(b.sums...), VPACKSSDW)
	for _, w := range words {
		VPMULHRSW(half15, w, w) // (w+1) >> 1
		VPADDW(zero, w, w)
	}
	order, flip := load(byteOrder), fresh(VPBROADCASTB, finish.Offset(tile.ByteFlip))
	lo, hi := fresh(VPBROADCASTB, finish.Offset(tile.ByteLo)), fresh(VPBROADCASTB, finish.Offset(tile.ByteHi))
	bytes := narrow(words, VPACKSSWB)
	for _, v := range bytes {
		VPERMD(v, order, v)
		VPMAXSB(lo, v, v)
		VPMINSB(hi, v, v)
		VPXOR(flip, v, v)
	}
	b.storePacked(bytes)
}

func (b *block) finishWords(finish Mem) {
	for _, sums := range b.sums {
		for i, sum := range sums {
			column := finish.Offset(32 * i)
			odd := widenProducts(sum, column.Offset(tile.WordSignificand))
			for parity, products := range []vector{sum, odd} {
				VPADDQ(column.Offset(tile.WordAddend+parity*tile.WordOdd), products, products)
				VPSRLVQ(column.Offset(tile.WordShift+parity*tile.WordOdd), products, products)
			}
			VPSLLQ(U8(32), odd, odd)
			VPBLENDD(U8(0xaa), odd, sum, sum)
			VPSUBD(column.Offset(tile.WordExcess), sum, sum)
		}
	}
	lo, hi := fresh(VPBROADCASTW, finish.Offset(tile.WordLo)), fresh(VPBROADCASTW, finish.Offset(tile.WordHi))
	words := narrow(slices.Concat(b.sums...), VPACKSSDW)
	for _, w := range words {
		VPERMQ(U8(0xd8), w, w)
		VPMAXSW(lo, w, w)
		VPMINSW(hi, w, w)
	}
	b.storePacked(words)
}

// narrow packs vectors two by two.
func narrow(vectors []vector, pack func(...Op)) (packed []vector) {
	for pair := range slices.Chunk(vectors, 2) {
		pack(pair[len(pair)-1], pair[0], pair[0])
		packed = append(packed, pair[0])
	}
	return packed
}

// storePacked stores vectors that hold the rows one after another.
func (b *block) storePacked(vectors []vector) {
	size := b.Width * b.OutSize
	for r, place := range b.places() {
		v, offset := vectors[r*size/32], r*size%32
		if offset == 16 {
			VEXTRACTI128(U8(1), v, v.AsX())
		}
		switch {
		case size == 32:
			VMOVDQU(v, place)
		case size == 16:
			VMOVDQU(v.AsX(), place)
		case offset%16 == 0:
			VMOVQ(v.AsX(), place)
		default:
			VMOVHPS(v.AsX(), place)
		}
	}
}
