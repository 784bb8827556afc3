package main

import "github.com/qtool-dev/qtool/internal/simd/gen/tile"

// A finish may use the vector registers below firstSum as it likes.
var finishes = map[tile.Finish]func(block){
	tile.Float: block.finishFloats,
	tile.Sum:   func(b block) { b.store(func(int) {}) },
	tile.Byte:  block.finishBytes,
	tile.Word:  block.finishWords,
}

func loadField(field, register int) { emit("FMOVQ %d(%s), F%d", field, finish, register) }

func broadcastField(field, register int, arrangement string) {
	emit("ADD $%d, %s, %s", field, finish, address)
	emit("VLD1R (%s), %s", address, list(register, 1, arrangement))
}

// store stores each row, whose results last leaves in its first vectors.
func (b block) store(last func(r int)) {
	for r := range tile.Rows {
		last(r)
		emit("MOVWU.P 4(%s), %s", places, offset)
		emit("ADD %s<<%d, %s, %s", offset, b.OutSize/2, out, address)
		if size := b.Width * b.OutSize; size == 8 {
			emit("VST1 %s, (%s)", list(sum(r, 0), 1, "B8"), address)
		} else {
			emit("VST1 %s, (%s)", list(sum(r, 0), size/16, "B16"), address)
		}
	}
}

// narrow packs the first vectors of a row two by two.
func narrow(r, vectors int, pack pair) {
	for c := range vectors {
		pack[c%2](sum(r, c/2), sum(r, c))
	}
}

func (b block) finishFloats() {
	const lo, hi = 0, 1
	broadcastField(tile.FloatLo, lo, "S4")
	broadcastField(tile.FloatHi, hi, "S4")
	b.store(func(r int) {
		for c := range b.columns() {
			fmax(sum(r, c), sum(r, c), lo)
			fmin(sum(r, c), sum(r, c), hi)
		}
	})
}

func (b block) finishBytes() {
	const significand, shift, zero, lo, hi, flip = 0, 1, 2, 3, 4, 5
	for c := range b.columns() {
		loadField(tile.ByteSignificand+16*c, significand)
		loadField(tile.ByteShift+16*c, shift)
		neg32(shift, shift)
		for r := range tile.Rows {
			v := sum(r, c)
			sqrdmulh(v, v, significand)
			addSign32(v, v) // Taking one from negative values sends their ties away from zero.
			sshl32(v, v, shift)
		}
	}
	broadcastField(tile.ByteZero, zero, "H8")
	broadcastField(tile.ByteLo, lo, "B16")
	broadcastField(tile.ByteHi, hi, "B16")
	broadcastField(tile.ByteFlip, flip, "B16")
	b.store(func(r int) {
		narrow(r, b.columns(), sqxtn32)
		for c := range b.columns() / 2 {
			halve16(sum(r, c), sum(r, c))
			add16(sum(r, c), sum(r, c), zero)
		}
		narrow(r, b.columns()/2, sqxtn16)
		v := sum(r, 0)
		smax8(v, v, lo)
		smin8(v, v, hi)
		eor(v, v, flip)
	})
}

func (b block) finishWords() {
	const significand, excess, addends, shifts, products = 0, 1, 2, 4, 6
	// loadWide loads 64 bits for each of 4 channels into two vectors.
	loadWide := func(field, first int) {
		loadField(field, products)
		loadField(field+tile.WordOdd, products+1)
		for half, zip := range zip64 {
			zip(first+half, products, products+1)
		}
	}
	for c := range b.columns() {
		loadField(tile.WordSignificand+16*c, significand)
		loadField(tile.WordExcess+16*c, excess)
		loadWide(tile.WordAddend+16*c, addends)
		loadWide(tile.WordShift+16*c, shifts)
		neg64(shifts, shifts)
		neg64(shifts+1, shifts+1)
		for r := range tile.Rows {
			for half, multiply := range smull32 {
				multiply(products+half, sum(r, c), significand)
				add64(products+half, products+half, addends+half)
				ushl64(products+half, products+half, shifts+half)
			}
			evens32(sum(r, c), products, products+1)
			sub32(sum(r, c), sum(r, c), excess)
		}
	}
	const lo, hi = 0, 1
	broadcastField(tile.WordLo, lo, "H8")
	broadcastField(tile.WordHi, hi, "H8")
	b.store(func(r int) {
		narrow(r, b.columns(), sqxtn32)
		for c := range b.columns() / 2 {
			smax16(sum(r, c), sum(r, c), lo)
			smin16(sum(r, c), sum(r, c), hi)
		}
	})
}
