package main

import (
	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
	"github.com/qtool-dev/qtool/internal/simd/gen/tile"
)

// A finish may use the vector registers below firstSum as it likes.
var finishes = map[tile.Finish]func(block){
	tile.Float: block.finishFloats,
	tile.Sum:   block.finishSums,
	tile.Byte:  block.finishBytes,
	tile.Word:  block.finishWords,
	rawSum:     block.finishSums,
	rawByte:    block.finishBytes,
}

func loadField(field, register int) { arm.Emit("FMOVQ %d(%s), F%d", field, finish, register) }

func broadcastField(field, register int, arrangement string) {
	arm.Emit("ADD $%d, %s, %s", field, finish, address)
	arm.Emit("VLD1R (%s), %s", address, arm.List(register, 1, arrangement))
}

// store stores each row, whose results last leaves in its first vectors.
func (b block) store(last func(r int)) {
	for r := range tile.Rows {
		last(r)
		arm.Emit("MOVWU.P 4(%s), %s", places, offset)
		arm.Emit("ADD %s<<%d, %s, %s", offset, b.OutSize/2, out, address)
		if size := b.Width * b.OutSize; size == 8 {
			arm.Emit("VST1 %s, (%s)", arm.List(sum(r, 0), 1, "B8"), address)
		} else {
			arm.Emit("VST1 %s, (%s)", arm.List(sum(r, 0), size/16, "B16"), address)
		}
	}
}

// narrow packs the first vectors of a row two by two.
func narrow(r, vectors int, pack arm.Pair) {
	for c := range vectors {
		pack[c%2](sum(r, c/2), sum(r, c))
	}
}

func (b block) finishSums() { b.store(func(int) {}) }

func (b block) finishFloats() {
	const lo, hi = 0, 1
	broadcastField(tile.FloatLo, lo, "S4")
	broadcastField(tile.FloatHi, hi, "S4")
	b.store(func(r int) {
		for c := range b.columns() {
			arm.Fmax(sum(r, c), sum(r, c), lo)
			arm.Fmin(sum(r, c), sum(r, c), hi)
		}
	})
}

func (b block) finishBytes() {
	const significand, shift, zero, lo, hi, flip = 0, 1, 2, 3, 4, 5
	for c := range b.columns() {
		loadField(tile.ByteSignificand+16*c, significand)
		loadField(tile.ByteShift+16*c, shift)
		arm.Neg32(shift, shift)
		for r := range tile.Rows {
			v := sum(r, c)
			arm.Sqrdmulh(v, v, significand)
			arm.AddSign32(v, v) // Taking one from negative values sends their ties away from zero.
			arm.Sshl32(v, v, shift)
		}
	}
	broadcastField(tile.ByteZero, zero, "H8")
	broadcastField(tile.ByteLo, lo, "B16")
	broadcastField(tile.ByteHi, hi, "B16")
	broadcastField(tile.ByteFlip, flip, "B16")
	b.store(func(r int) {
		narrow(r, b.columns(), arm.Sqxtn32)
		for c := range b.columns() / 2 {
			arm.Halve16(sum(r, c), sum(r, c))
			arm.Add16(sum(r, c), sum(r, c), zero)
		}
		narrow(r, b.columns()/2, arm.Sqxtn16)
		v := sum(r, 0)
		arm.Smax8(v, v, lo)
		arm.Smin8(v, v, hi)
		arm.Eor(v, v, flip)
	})
}

func (b block) finishWords() {
	const significand, excess, addends, shifts, products = 0, 1, 2, 4, 6
	// loadWide loads 64 bits for each of 4 channels into two vectors.
	loadWide := func(field, first int) {
		loadField(field, products)
		loadField(field+tile.WordOdd, products+1)
		for half, zip := range arm.Zip64 {
			zip(first+half, products, products+1)
		}
	}
	for c := range b.columns() {
		loadField(tile.WordSignificand+16*c, significand)
		loadField(tile.WordExcess+16*c, excess)
		loadWide(tile.WordAddend+16*c, addends)
		loadWide(tile.WordShift+16*c, shifts)
		arm.Neg64(shifts, shifts)
		arm.Neg64(shifts+1, shifts+1)
		for r := range tile.Rows {
			for half, multiply := range arm.Smull32 {
				multiply(products+half, sum(r, c), significand)
				arm.Add64(products+half, products+half, addends+half)
				arm.Ushl64(products+half, products+half, shifts+half)
			}
			arm.Evens32(sum(r, c), products, products+1)
			arm.Sub32(sum(r, c), sum(r, c), excess)
		}
	}
	const lo, hi = 0, 1
	broadcastField(tile.WordLo, lo, "H8")
	broadcastField(tile.WordHi, hi, "H8")
	b.store(func(r int) {
		narrow(r, b.columns(), arm.Sqxtn32)
		for c := range b.columns() / 2 {
			arm.Smax16(sum(r, c), sum(r, c), lo)
			arm.Smin16(sum(r, c), sum(r, c), hi)
		}
	})
}
