package matrix

import (
	"fmt"
	"slices"
	"unsafe"
)

// axis says how a sweep moves along one axis. Its step i reads the input at i*stride plus the shift of each tap.
type axis struct {
	// size is the extent of the input, beyond which lie zeros.
	size, steps, stride int
	// taps are in order of shift. With none, the sums are empty.
	taps []tap
	// Step i writes the output at outStart + i*outStride.
	outStart, outStride int
}

type tap struct{ shift, weight int }

// rowsAxis is the one axis of a dense layer.
func rowsAxis(rows, width int) [][]axis {
	return [][]axis{{{size: rows, steps: rows, stride: 1, taps: []tap{{}}, outStride: width}}}
}

// window is how a convolution's kernel moves along one axis.
type window struct {
	kernel, stride, dilation int
	same                     bool
	// weightStride is the distance between the weights of neighbouring taps.
	weightStride int
}

func (w window) span() int { return (w.kernel-1)*w.dilation + 1 }

// outputs is how many positions the window takes over an input.
func (w window) outputs(size int) int {
	if w.same {
		return (size + w.stride - 1) / w.stride
	}
	return (size + w.stride - w.span()) / w.stride
}

func (w window) padding(size int) int { return max((w.outputs(size)-1)*w.stride+w.span()-size, 0) / 2 }

// forward returns the axis of a convolution.
func (w window) forward(size, outStride int) axis {
	a := axis{size: size, steps: w.outputs(size), stride: w.stride, outStride: outStride}
	for k := range w.kernel {
		a.add(k*w.dilation-w.padding(size), k*w.weightStride)
	}
	return a
}

// transposed splits an axis of a transposed convolution into phases. The outputs of one phase lie a stride apart
// and use the same taps, so each phase is a convolution.
func (w window) transposed(size, outSize, outStride int) []axis {
	phases := make([]axis, min(w.stride, outSize))
	for phase := range phases {
		phases[phase] = axis{size: size, steps: (outSize - phase + w.stride - 1) / w.stride, stride: 1,
			outStart: phase * outStride, outStride: w.stride * outStride}
	}
	for k := w.kernel - 1; k >= 0; k-- {
		reach := k*w.dilation - w.padding(outSize)
		if phase := (reach%w.stride + w.stride) % w.stride; phase < len(phases) {
			phases[phase].add((phase-reach)/w.stride, k*w.weightStride)
		}
	}
	return phases
}

// add adds a tap unless it lies wholly outside the input. That bounds the padding, whatever the dilation.
func (a *axis) add(shift, weight int) {
	if shift < a.size && shift+(a.steps-1)*a.stride >= 0 {
		a.taps = append(a.taps, tap{shift, weight})
	}
}

// extent is how much of the padded input the given number of steps cover.
func (a axis) extent(steps int) int {
	return (steps-1)*a.stride + a.taps[len(a.taps)-1].shift - a.taps[0].shift + 1
}

func (a axis) padded() bool { return a.taps[0].shift < 0 || a.taps[0].shift+a.extent(a.steps) > a.size }

// maxSweeps is the limit on the product of a transposed convolution's strides.
const maxSweeps = 1 << 14

// combine returns every choice of one phase for each axis.
func combine(phases [][]axis) [][]axis {
	sweeps := [][]axis{nil}
	for _, choices := range phases {
		var longer [][]axis
		for _, sweep := range sweeps {
			for _, a := range choices {
				longer = append(longer, append(slices.Clip(sweep), a))
			}
		}
		sweeps = longer
	}
	return sweeps
}

// The names of the options along each spatial axis. The two-dimensional ops have the last two.
var spatial = []struct{ stride, dilation string }{
	{"stride_d", "dilation_d_factor"}, {"stride_h", "dilation_h_factor"}, {"stride_w", "dilation_w_factor"},
}

// windows reads a convolution's options. Its kernel takes up the weights' axes from first on.
func (l *layer) windows(first int, dilated bool) ([]window, error) {
	var windows []window
	for i, names := range spatial[len(spatial)+2-len(l.x.Shape):] {
		w := window{
			kernel: l.weights.Shape[first+i], stride: l.Int(names.stride), dilation: 1,
			same: l.Text("padding") == "SAME", weightStride: l.weights.Shape[first+i+1:].Elements(),
		}
		if dilated {
			w.dilation = l.Int(names.dilation)
		}
		if min(w.stride, w.dilation) < 1 || max(w.stride, w.dilation) > maxElements {
			return nil, fmt.Errorf("along axis %d the stride is %d and the dilation %d; want each from 1 to %d",
				i+1, w.stride, w.dilation, maxElements)
		}
		if err := l.Reserve(w.kernel * int(unsafe.Sizeof(tap{}))); err != nil {
			return nil, err
		}
		windows = append(windows, w)
	}
	return windows, nil
}
