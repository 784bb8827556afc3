package target

import "math"

const (
	brick = 16 // channels
	// A step of the MAC array takes stepCycles for each tile of a block, but no less than its weights take to decode.
	stepCycles, decodeCycles = 4, 32
	widestWindow             = 8  // A larger one is cut into parts.
	scaleBytes               = 10 // a channel's bias and multiplier
)

// cycles is the time of a pass: that of the slowest of the MAC array, the output stage and the two memories, which work
// side by side. Weights and tables can be fetched during the slack of the pass before.
func (n *npu) cycles(p pass, slack float64) float64 {
	var sram, far transfers
	via := map[bool]*transfers{false: &sram, true: &far}
	for _, t := range p.others {
		via[t.far].read += n.moved(t, t.storedSize(), min(roundUp(t.c, n.tiles[0].c), max(n.operandBytes/t.bytes, brick)), t.w)
	}
	written := n.moved(p.out, p.out.storedSize(), min(roundUp(p.out.c, n.tiles[0].c), brick), p.out.w)
	via[p.out.far].write = written
	busy, ahead := p.fixed+p.perElement*p.out.storedSize(), p.table
	if p.unit != elementwise {
		tile := n.tile(p.out.volume)
		slice, steps := n.steps(p)
		block := n.block(p, tile, slice)
		blocks, tiles := p.out.count(block), block.within(p.out.volume).count(tile)
		if p.unit != pooling {
			steps *= max(1, decodeCycles/stepCycles/(tiles.h*tiles.w))
		}
		macs, output := p.out.count(tile).size()*steps*stepCycles, p.perElement*p.out.size()

		read, rounds := p.reads(block, tile, slice), blocks.h*blocks.w
		held := read.within(p.in.volume)
		fetches := rounds * p.window.count(volume{widestWindow, widestWindow, 1}).size()
		if p.unit == convolution {
			fetches *= blocks.c
		}
		via[p.in.far].read += n.moved(p.in, fetches*held.h*held.w*p.in.storedSize()/(p.in.h*p.in.w), read.c, read.w)

		// The first block is read, and the last one finished and written, with nothing else to do.
		from, to := n.memoryOf(p.in), n.memoryOf(p.out)
		busy = max(macs, output) + min(macs, output)/blocks.size() +
			from.latency + n.moved(p.in, held.size(), read.c, read.w)/from.all + to.latency/2 + written/blocks.size()/to.all

		if p.weights > 0 {
			far.scales = scaleBytes * roundUp(p.out.c, tile.c) * rounds
			if rounds == 1 && !n.second {
				far.weights = p.weights
			} else { // They are copied to SRAM once, and read from there for each block.
				copying := max(0, p.weights-slack*n.far.read) * n.far.weights / n.far.read
				far.weights, sram.weights = min(copying, p.weights*rounds), p.weights*rounds
				ahead += p.weights * min(1, brick/p.out.c)
			}
		}
	}
	if ahead > 0 {
		busy += max(0, n.far.latency+ahead/n.far.read-slack)
	}
	return p.times * max(busy, n.sram.cycles(sram), n.far.cycles(far))
}

// moved is how many bytes' time it takes to move so many elements of a tensor, in parts of the given depth and width.
func (n *npu) moved(t tensor, count, depth, width float64) float64 {
	if t.fused || t.size() == 1 {
		return 0
	}
	run := depth
	if !t.plain {
		run = brick * width
	} else if t.c*t.bytes == depth {
		run *= width
	}
	return count * max(t.bytes, n.memoryOf(t).burst/run)
}

func (n *npu) memoryOf(t tensor) memory {
	if t.far {
		return n.far
	}
	return n.sram
}

func (m memory) cycles(bytes transfers) float64 {
	all := bytes.read + bytes.write + bytes.weights + bytes.scales
	return max(all/m.all, bytes.read/m.read, bytes.write/m.write, bytes.weights/m.weights, bytes.scales/m.scales)
}

// tile returns the one that wastes least at the edges.
func (n *npu) tile(out volume) volume {
	best := n.tiles[0]
	for _, tile := range n.tiles {
		if out.count(tile).size() < out.count(best).size() {
			best = tile
		}
	}
	return best
}

// steps says how many input channels a pass holds at a time, if not those of its block, and how many steps a tile takes.
func (n *npu) steps(p pass) (slice, steps float64) {
	cells, c := p.window.size(), p.in.c
	switch p.unit {
	case pooling:
		return 0, max(cells, 4) * p.in.bytes
	case depthwise:
		return 0, math.Ceil(cells/4) * p.in.bytes
	}
	// A step takes many channels of one cell or, for a shallow input, 8 channels of a few cells.
	slice = n.slice[p.in.wide()]
	few := 4 / float64(1+p.in.wide())
	deep := cells * math.Ceil(c/slice)
	shallow := math.Ceil(cells/few) * math.Ceil(min(c, brick)/8) * math.Ceil(c/brick)
	if n.second {
		deep *= math.Ceil(min(c, slice)/8) / stepCycles * p.in.bytes
		if fifths := cells - math.Mod(cells, 5) + max(math.Mod(cells, 5), 2); p.weights > 0 && roundUp(c, brick)*fifths <= roundUp(c, slice)*cells {
			return brick, shallow
		}
		return slice, deep
	}
	if c <= 8 || roundUp(c, 8)*roundUp(cells, few) <= roundUp(c, slice)*cells {
		return min(roundUp(c, 8), brick), shallow
	}
	return min(roundUp(c, 8), slice), deep
}

// reads returns the part of the input that a block of the output needs at a time.
func (p pass) reads(block, tile volume, slice float64) volume {
	if slice == 0 {
		slice = block.c
	}
	return volume{
		roundUp((block.h-1)*p.stride.h+min(p.window.h, widestWindow), tile.h),
		roundUp((block.w-1)*p.stride.w+min(p.window.w, widestWindow), tile.w), slice,
	}
}

// block returns the part of the output to compute at a time: of those that fit, the one that fetches least.
func (n *npu) block(p pass, tile volume, slice float64) volume {
	limit, best, least := p.out.within(n.largest), tile, math.Inf(1)
	limit.c = roundUp(limit.c, tile.c)
	fits := func(block volume) bool {
		read := p.reads(block, tile, slice)
		read.c = min(read.c, roundUp(p.in.c, brick))
		for _, room := range n.buffers[p.in.wide()] {
			if n.second && p.unit != convolution { // These need no second set of buffers.
				room = buffers{2 * room.sums, 2 * room.inputBytes}
			}
			if block.size() <= room.sums && read.size()*p.in.bytes <= room.inputBytes {
				return true
			}
		}
		return false
	}
	if n.second && p.unit != convolution && p.window.size() == 1 { // With no overlap to save, Vela takes a deep square.
		depth := min(limit.c, 512)
		side := math.Sqrt(2 * n.buffers[p.in.wide()][0].sums / depth)
		return volume{tile.h * max(1, math.Floor(side/tile.h)), tile.w * max(1, math.Floor(side/tile.w)), depth}
	}
	for c := float64(brick); c < limit.c+brick; c += brick {
		c := min(c, limit.c)
		for h := tile.h; h < limit.h+tile.h && fits(volume{h, tile.w, c}); h += tile.h {
			for w := tile.w; w < limit.w+tile.w && fits(volume{h, w, c}); w += tile.w {
				block := volume{h, w, c}
				blocks, read := p.out.count(block), p.reads(block, tile, slice)
				input, filters := read.h*read.w*p.out.h/h*p.out.w/w, 0.0
				if p.unit != pooling {
					filters = p.window.size() * blocks.h * blocks.w
				}
				if p.unit == convolution {
					input, filters = input*blocks.c, filters*p.out.c
				}
				if input+filters <= least {
					best, least = block, input+filters
				}
			}
		}
	}
	return best
}
