package rescan

import "math/bits"

// appendScan writes all the coefficients as one sequential scan. It is read once, so its codes need not be short:
// each symbol is its own code, of 8 bits.
func (f *frame) appendScan(file []byte) []byte {
	const symbols, sixteenZeros, endOfBlock = 255, 0xf0, 0
	for _, class := range []byte{0x00, 0x10} {
		table := []byte{0: class, 8: symbols, 16: 0}
		for symbol := range byte(symbols) {
			table = append(table, symbol)
		}
		file = appendSegment(file, huffmanTables, table)
	}
	header := []byte{byte(len(f.components))}
	for _, c := range f.components {
		header, c.previous = append(header, c.id, 0), 0
	}
	w := bitWriter{file: appendSegment(file, startOfScan, append(header, 0, 63, 0))}
	for v := range f.order(f.components) {
		w.coefficient(0, v.block[0]-v.previous)
		v.previous = v.block[0]
		zeros := 0
		for _, value := range v.block[1:] {
			if value == 0 {
				zeros++
				continue
			}
			for ; zeros >= 16; zeros -= 16 {
				w.write(sixteenZeros, 8)
			}
			w.coefficient(zeros, value)
			zeros = 0
		}
		if zeros > 0 {
			w.write(endOfBlock, 8)
		}
	}
	w.write(0xff, 7) // This fills the last byte.
	return w.file
}

type bitWriter struct {
	file           []byte
	pending, count int
}

func (w *bitWriter) coefficient(zeros int, value int16) {
	size := bits.Len16(uint16(max(value, -value)))
	if value < 0 {
		value--
	}
	w.write(zeros<<4|size, 8)
	w.write(int(value), size)
}

// write adds the low n bits of a value.
func (w *bitWriter) write(value, n int) {
	w.pending = w.pending<<n | value&(1<<n-1)
	for w.count += n; w.count >= 8; w.count -= 8 {
		b := byte(w.pending >> (w.count - 8))
		if w.file = append(w.file, b); b == 0xff {
			w.file = append(w.file, 0)
		}
	}
}
