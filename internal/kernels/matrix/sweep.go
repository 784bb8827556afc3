package matrix

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

const (
	// bandBytes is how much input a band aims to cover, so that it stays in the first cache for all the panels.
	bandBytes = 12 << 10
	// A band has enough rows to pay for fetching each panel, or for packing it, if it is not kept.
	keptPanelRows, packedPanelRows = 96, 384
	// slack is the zeros after a staged band. Groups of integers and narrow depthwise panels reach into them.
	slack = 16
)

// sweep is the plan of a sweep: where its inputs lie, and how it is cut into bands along its first axis.
type sweep struct {
	axes []axis
	// A step along each axis is inputPitch elements in the input, and pitch where the tiles read.
	inputPitch, pitch []int
	// inPlace says that tiles read the input itself. Otherwise each band is staged.
	inPlace bool
	// empty says that no tap meets the input.
	empty    bool
	outStart int
	padding  int8

	full, last band
	// firstBand is how many bands the sweeps before this one have.
	firstBand int
	taps      simd.Offsets
	// runs says where a channel's weights are, and depth how many lanes they take in a panel.
	runs  []run
	depth int
	// consecutive says that a sum takes its inputs in order, and its weights too, from the channel's first.
	consecutive bool
}

// band is some steps along the first axis, with all those of the other axes.
type band struct {
	steps  int
	staged int
	// spill places the rows one after another, for results that take a detour on their way to places.
	rows, places, spill simd.Offsets
}

// part returns the rows of b from the given one on, up to count of them.
func (b *band) part(from, count int) band {
	to := min(from+count, b.rows.Len())
	return band{rows: b.rows.Slice(from, to), places: b.places.Slice(from, to), spill: b.spill.Slice(0, to-from)}
}

// run says that count weights of a channel, from the one at weight on, go to its lanes from the given one on.
type run struct{ lane, weight, count int }

func planSweep[T simd.Lane](l *layer, axes []axis, minRows int) (*sweep, error) {
	s := &sweep{axes: slices.Clone(axes), empty: l.depth == 0, padding: l.padding}
	for i, a := range axes {
		s.outStart += a.outStart
		if len(a.taps) == 0 {
			s.empty, s.axes[i].taps = true, []tap{{}}
		}
	}
	pitch := l.groups * l.depth
	s.inPlace = l.weights.DType == ir.Float32 && !s.empty && !slices.ContainsFunc(s.axes, axis.padded) &&
		(!l.depthwise() || l.groups >= simd.NarrowPanel)
	s.inputPitch, s.pitch = make([]int, len(axes)), make([]int, len(axes))
	staged := ir.Shape{pitch}
	for i, a := range slices.Backward(s.axes) {
		s.inputPitch[i] = pitch
		if s.inPlace {
			s.pitch[i] = pitch
		} else if !s.empty {
			s.pitch[i], staged = staged.Elements(), append(staged, a.extent(a.steps))
		}
		pitch *= a.size
	}
	if err := checkSize(staged); err != nil {
		return nil, err
	}
	steps := s.bandSteps(bandBytes/4*simd.Group[T](), minRows)
	if err := l.Reserve(s.tableBytes(steps, l.depth)); err != nil {
		return nil, err
	}
	s.full = s.planBand(steps)
	if s.last = s.full; axes[0].steps%steps != 0 {
		s.last = s.planBand(axes[0].steps % steps)
	}
	s.planTaps(l, simd.Group[T]())
	return s, nil
}

// tableBytes bounds the offsets and runs of a sweep, with the copies that are made on the way to them.
func (s *sweep) tableBytes(steps, depth int) int {
	const fixed, perRow, perPoint, perInput = 1024, 32, 64, 12
	rows, points := steps, len(s.axes[0].taps)
	for _, a := range s.axes[1:] {
		rows, points = rows*a.steps, points*len(a.taps)
	}
	return fixed + perRow*rows + (perPoint+perInput*depth)*points
}

// bandSteps is how many steps along the first axis make a band.
func (s *sweep) bandSteps(elements, minRows int) int {
	first, rowsPerStep := s.axes[0], 1
	for _, a := range s.axes[1:] {
		rowsPerStep *= a.steps
	}
	// Neighbouring bands stage the lines that they share twice, so a band is long beside its kernel.
	steps := max(elements/max(s.pitch[0]*first.stride, 1), minRows/rowsPerStep, 2*(first.extent(1)-1)/first.stride, 1)
	for steps*rowsPerStep%simd.TileRows != 0 && steps*rowsPerStep < 100*simd.TileRows {
		steps++
	}
	if first.steps < steps+steps/2 {
		return first.steps
	}
	return steps
}

func (s *sweep) planBand(steps int) band {
	rows, places := []int32{0}, []int32{0}
	for i, a := range s.axes {
		if i == 0 {
			a.steps = steps
		}
		rows, places = spread(rows, a.steps, a.stride*s.pitch[i]), spread(places, a.steps, a.outStride)
	}
	b := band{steps: steps, rows: simd.NewOffsets(rows), places: simd.NewOffsets(places), spill: simd.Strided(len(rows), simd.WidePanel)}
	if !s.inPlace {
		b.staged = s.axes[0].extent(steps) * s.pitch[0]
	}
	return b
}

// spread replaces each offset by count of them, a stride apart.
func spread(offsets []int32, count, stride int) []int32 {
	result := make([]int32, 0, len(offsets)*count)
	for _, offset := range offsets {
		for i := range count {
			result = append(result, offset+int32(i*stride))
		}
	}
	return result
}

// planTaps lists what a sum reads. A tile takes a group of neighbouring inputs with each tap, unless it is depthwise,
// so a stretch of inputs that ends within a group is filled up with zero weights.
func (s *sweep) planTaps(l *layer, group int) {
	if s.empty { // Zero weights meet the slack.
		s.taps, s.depth = simd.Strided(1, 0), group
		return
	}
	var inputs []int32
	stretches := 0
	for _, point := range s.points() {
		if len(inputs) == 0 || int(inputs[len(inputs)-1])+1 != point.shift {
			stretches++
			if !l.depthwise() {
				inputs = fillGroup(inputs, group)
			}
		}
		next := run{len(inputs), point.weight, l.depth}
		if last := len(s.runs) - 1; last >= 0 && s.runs[last].continues(next, l.depthStride) {
			s.runs[last].count += next.count
		} else {
			s.runs = append(s.runs, next)
		}
		inputs = append(inputs, spread([]int32{int32(point.shift)}, l.depth, 1)...)
	}
	inputs = fillGroup(inputs, group)
	s.depth, s.consecutive = len(inputs), stretches == 1 && len(s.runs) == 1 && s.runs[0].weight == 0 && l.depthStride == 1
	if !l.depthwise() {
		for i := range len(inputs) / group {
			inputs[i] = inputs[i*group]
		}
		inputs = inputs[:len(inputs)/group]
	}
	s.taps = simd.NewOffsets(inputs)
}

// points lists the taps of the whole kernel, with shifts counted in elements from its corner.
func (s *sweep) points() []tap {
	points := []tap{{}}
	for i, a := range s.axes {
		var longer []tap
		for _, p := range points {
			for _, t := range a.taps {
				longer = append(longer, tap{p.shift + (t.shift-a.taps[0].shift)*s.pitch[i], p.weight + t.weight})
			}
		}
		points = longer
	}
	return points
}

func fillGroup(inputs []int32, group int) []int32 {
	for len(inputs)%group != 0 {
		inputs = append(inputs, 0)
	}
	return inputs
}

func (r run) continues(next run, stride int) bool {
	return r.lane+r.count == next.lane && r.weight+r.count*stride == next.weight
}

// corner is where, in a batch of the input, the band that begins with the given step starts to read.
func (s *sweep) corner(step int) int {
	offset := step * s.axes[0].stride * s.inputPitch[0]
	for i, a := range s.axes {
		offset += a.taps[0].shift * s.inputPitch[i]
	}
	return offset
}

// stage fills dst with lines along axis i, from the given one on. Line 0 starts at the input's element origin.
func stage[T simd.Lane](s *sweep, f form[T], dst []T, i, line, origin int) {
	pitch, inputPitch := s.pitch[i], s.inputPitch[i]
	lines := len(dst) / pitch
	lo := min(max(-line, 0), lines)
	hi := min(max(s.axes[i].size-line, lo), lines)
	fill(dst[:lo*pitch], T(s.padding))
	fill(dst[hi*pitch:], T(s.padding))
	if lo < hi && i == len(s.axes)-1 {
		f.ReadInput(dst[lo*pitch:hi*pitch], origin+(line+lo)*inputPitch)
		return
	}
	for j := lo; j < hi; j++ {
		stage(s, f, dst[j*pitch:][:pitch], i+1, s.axes[i+1].taps[0].shift, origin+(line+j)*inputPitch)
	}
}

func fill[T simd.Lane](dst []T, lane T) {
	if lane == 0 {
		clear(dst)
		return
	}
	for i := range dst {
		dst[i] = lane
	}
}
