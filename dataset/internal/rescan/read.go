package rescan

import (
	"bytes"
	"errors"
	"slices"
)

var (
	errCutShort = errors.New("it is cut short")
	errScan     = errors.New("a scan does not decode")
)

// huffman holds the number of codes of each length from 1, and their symbols in order.
type huffman struct{ counts, symbols []byte }

// decoder reads scans into a frame, as annexes F and G of ITU-T T.81 define them.
type decoder struct {
	frame
	tables   [256]huffman // by the byte that gives the class and the number
	interval int

	// The current scan adds to the coefficients from first to last, from bit low up. It refines them if it is not their first.
	first, last, low int
	refines          bool
	// ended counts the blocks still to come that gain no new coefficient.
	ended int

	data          []byte
	current, left byte // the byte being read, and the number of its bits that are not yet
	err           error
}

func (d *decoder) readTables(body []byte) error {
	const lengths = 16
	for len(body) > lengths {
		counts, end := body[1:1+lengths], 1+lengths
		for _, n := range counts {
			end += int(n)
		}
		if end > len(body) {
			return errHeader
		}
		d.tables[body[0]], body = huffman{counts, body[1+lengths : end]}, body[end:]
	}
	return nil
}

func (d *decoder) readScan(header, data []byte) error {
	const acClass, mostLow = 0x10, 13
	if len(header) < 6 || len(header) != 4+2*int(header[0]) {
		return errHeader
	}
	var scanned []*component
	for fields := range slices.Chunk(header[1:len(header)-3], 2) {
		i := slices.IndexFunc(d.components, func(c *component) bool { return c.id == fields[0] })
		if i < 0 || slices.Contains(scanned, d.components[i]) {
			return errHeader
		}
		c := d.components[i]
		c.dc, c.ac, scanned = &d.tables[fields[1]>>4], &d.tables[acClass|fields[1]&15], append(scanned, c)
	}
	band := header[len(header)-3:]
	d.first, d.last, d.refines, d.low = int(band[0]), int(band[1]), band[2]>>4 != 0, int(band[2]&15)
	if d.last >= len(block{}) || d.low > mostLow {
		return errHeader
	}
	d.start(data)
	restarts := 0
	for v := range d.order(scanned) {
		if d.interval > 0 && v.unit == (restarts+1)*d.interval {
			_, after, found := bytes.Cut(d.data, []byte{0xff, firstRestart + byte(restarts%8)})
			if restarts++; !found {
				return errCutShort
			}
			d.start(after)
		}
		if d.readBlock(v); d.err != nil {
			break
		}
	}
	return d.err
}

// start begins a scan, or the part of one after a restart marker.
func (d *decoder) start(data []byte) {
	d.data, d.left, d.ended = data, 0, 0
	for _, c := range d.components {
		c.previous = 0
	}
}

func (d *decoder) readBlock(v visit) {
	switch {
	case d.first > 0:
	case d.refines:
		v.block[0] |= int16(d.bits(1)) << d.low
	default:
		v.previous += d.signed(d.symbol(v.dc))
		v.block[0] = v.previous << d.low
	}
	k := max(d.first, 1)
	for ; k <= d.last && d.ended == 0 && d.err == nil; k++ {
		symbol := d.symbol(v.ac)
		zeros, size := symbol>>4, symbol&15
		if size == 0 && zeros < 15 {
			d.ended = 1<<zeros + d.bits(zeros)
			break
		}
		value := d.signed(size) << d.low
		if k = d.pass(v.block, k, zeros); k <= d.last {
			v.block[k] = value
		} else if size > 0 {
			d.err = errScan
		}
	}
	if d.ended > 0 {
		d.ended--
		d.pass(v.block, k, len(v.block))
	}
}

// pass moves on from k over so many zeros, and gives the position of the next one.
// A refining scan has one more bit for each other coefficient on the way.
func (d *decoder) pass(b *block, k, zeros int) int {
	if !d.refines {
		return k + zeros
	}
	for ; k <= d.last && (b[k] != 0 || zeros > 0); k++ {
		switch {
		case b[k] == 0:
			zeros--
		case b[k] > 0:
			b[k] += int16(d.bits(1)) << d.low
		default:
			b[k] -= int16(d.bits(1)) << d.low
		}
	}
	return k
}

func (d *decoder) symbol(h *huffman) int {
	rank, first := 0, 0 // the code's among those of its length, and the index of their first symbol
	for _, count := range h.counts {
		if rank = rank<<1 | d.bits(1); rank < int(count) {
			return int(h.symbols[first+rank])
		}
		rank, first = rank-int(count), first+int(count)
	}
	d.err = errScan
	return 0
}

// signed reads a number whose magnitude has so many bits. Those of a negative one are inverted.
func (d *decoder) signed(size int) int16 {
	value := d.bits(size)
	if size > 0 && value>>(size-1) == 0 {
		value -= 1<<size - 1
	}
	return int16(value)
}

func (d *decoder) bits(n int) (value int) {
	for range n {
		if d.left == 0 {
			switch {
			case len(d.data) > 0 && d.data[0] != 0xff:
				d.current, d.data = d.data[0], d.data[1:]
			case bytes.HasPrefix(d.data, []byte{0xff, 0}):
				d.current, d.data = 0xff, d.data[2:]
			default:
				d.err = errCutShort
			}
			d.left = 8
		}
		d.left--
		value = value<<1 | int(d.current>>d.left&1)
	}
	return value
}
