package rescan

import (
	"encoding/binary"
	"image"
	"iter"
	"slices"
)

// block holds the coefficients of 8x8 values, in zigzag order.
type block [64]int16

type component struct {
	id byte
	// blocks counts those in a unit, and covered those that hold a part of the image.
	blocks, covered image.Point
	coefficients    []block
	// These are of the current scan.
	dc, ac   *huffman
	previous int16
}

// frame is an image's coefficients. A unit holds a few blocks of each component.
type frame struct {
	components []*component
	units      image.Point
}

func componentsOf(header []byte) (components []component) {
	for fields := range slices.Chunk(header[min(6, len(header)):], 3) {
		if len(fields) == 3 {
			components = append(components, component{id: fields[0], blocks: image.Pt(int(fields[1]>>4), int(fields[1]&15))})
		}
	}
	return components
}

func (f *frame) readFrame(header []byte, size image.Point) error {
	const mostComponents, mostBlocks = 4, 4
	components := componentsOf(header)
	if f.components != nil || len(components) < 2 || len(components) > mostComponents ||
		size != image.Pt(int(binary.BigEndian.Uint16(header[3:])), int(binary.BigEndian.Uint16(header[1:]))) {
		return errHeader
	}
	var most image.Point
	for _, c := range components {
		if min(c.blocks.X, c.blocks.Y) < 1 || max(c.blocks.X, c.blocks.Y) > mostBlocks {
			return errHeader
		}
		most = image.Pt(max(most.X, c.blocks.X), max(most.Y, c.blocks.Y))
	}
	covering := func(blocks image.Point) image.Point {
		return image.Pt((size.X*blocks.X+8*most.X-1)/(8*most.X), (size.Y*blocks.Y+8*most.Y-1)/(8*most.Y))
	}
	f.units = covering(image.Pt(1, 1))
	for _, c := range components {
		c.covered, c.coefficients = covering(c.blocks), make([]block, f.units.X*c.blocks.X*f.units.Y*c.blocks.Y)
		f.components = append(f.components, &c)
	}
	return nil
}

// visit is a block in the order of a scan. Restart intervals count units.
type visit struct {
	*component
	block *block
	unit  int
}

// order lists the blocks of a scan. With one component each block is a unit, and those beyond the image are left out.
func (f *frame) order(scanned []*component) iter.Seq[visit] {
	units, blocksOf := f.units, func(c *component) image.Point { return c.blocks }
	if len(scanned) == 1 {
		units, blocksOf = scanned[0].covered, func(*component) image.Point { return image.Pt(1, 1) }
	}
	return func(yield func(visit) bool) {
		for unit := range units.X * units.Y {
			for _, c := range scanned {
				blocks := blocksOf(c)
				for i := range blocks.X * blocks.Y {
					x, y := unit%units.X*blocks.X+i%blocks.X, unit/units.X*blocks.Y+i/blocks.X
					if !yield(visit{c, &c.coefficients[y*f.units.X*c.blocks.X+x], unit}) {
						return
					}
				}
			}
		}
	}
}
