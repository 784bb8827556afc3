package simd

// The blocks of neighbouring pixels whose sums the assembly for lines keeps in registers.
// With two sizes, few widths leave much of their last block to be computed twice.
const shortBlock, longBlock = 7, 8

// Line is one line of the output of a float depthwise convolution. It reads the input and the weights where they lie.
// For each pixel x < OutWidth and channel c, with the columns outside the input left out,
//
//	sum[x][c] = Bias[c] + Σ In[r][x*Stride+k-Before][c] * Weights[r][k][c], over r < Rows and k < Kernel
type Line struct {
	In, Weights, Bias            []float32
	InWidth, OutWidth            int
	Rows, Kernel, Stride, Before int
	Lo, Hi                       float32
}

// lineKernel is the signature of the lines in assembly.
type lineKernel func(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)

// HasKernel reports whether the active set has vector code for a line of this geometry.
func (l *Line) HasKernel() bool {
	after := (l.OutWidth-1)*l.Stride + l.Kernel - l.Before - l.InWidth
	return active == AVX2 && (l.Kernel == 3 || l.Kernel == 5) && (l.Stride == 1 || l.Stride == 2) &&
		len(l.Bias) >= NarrowPanel && l.OutWidth >= shortBlock && l.Before >= 0 && max(l.Before, after) <= l.Kernel/2
}

// MultiplyLine stores the sums of l, clamped. NaN stays NaN.
func MultiplyLine(out []float32, l *Line) {
	channels := len(l.Bias)
	if l.Rows < 1 || len(out) < l.OutWidth*channels || len(l.In) < l.Rows*l.InWidth*channels || len(l.Weights) < l.Rows*l.Kernel*channels {
		panic("simd: a line does not fit its slices")
	}
	if l.HasKernel() {
		long := 0
		if l.OutWidth >= longBlock && RoundUp(l.OutWidth, longBlock) <= RoundUp(l.OutWidth, shortBlock) {
			long = 1
		}
		lineKernels[l.Kernel/5][l.Stride-1][long](&out[0], &l.In[0], &l.Weights[0], &l.Bias[0],
			channels, l.InWidth, l.OutWidth, l.Rows, l.Before, l.Lo, l.Hi)
		return
	}
	for i := range out[:l.OutWidth*channels] {
		x, c := i/channels, i%channels
		sum := l.Bias[c]
		for tap := range l.Rows * l.Kernel {
			if column := x*l.Stride + tap%l.Kernel - l.Before; column >= 0 && column < l.InWidth {
				sum += l.In[(tap/l.Kernel*l.InWidth+column)*channels+c] * l.Weights[tap*channels+c]
			}
		}
		out[i] = min(max(sum, l.Lo), l.Hi)
	}
}

// RoundUp returns the least multiple of step that holds n.
func RoundUp(n, step int) int { return (n + step - 1) / step * step }
