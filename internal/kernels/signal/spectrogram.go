package signal

import (
	"cmp"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// spectrogram cuts each channel into frames, weighs them by a periodic Hann window, pads them with zeros to a power
// of two, and gives the magnitudes of their transforms.
func spectrogram(n *kernels.Node, o options) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	size, sizeErr := o.size("window_size", 2)
	stride, strideErr := o.size("stride", 1)
	length := 1 << bits.Len(uint(max(size, 1)-1))
	if err := cmp.Or(sizeErr, strideErr, wantFloats(in, 2, "samples,channels"), n.Reserve(64*length)); err != nil {
		return nil, err
	}
	channels, frames, bins := in.Shape[1], max(in.Shape[0]-size+stride, 0)/stride, length/2+1
	out.Shape = ir.Shape{channels, frames, bins}
	window := make([]float64, size)
	for i := range window {
		window[i] = (1 - math.Cos(2*math.Pi*float64(i)/float64(size))) / 2
	}
	fft, frame, spectrum := fourier.NewFFT(length), make([]float64, length), make([]complex128, bins)
	squared := o["magnitude_squared"] != 0
	return func() error {
		sound, rows := in.Floats(), out.Floats()
		for row := range channels * frames {
			for i, weight := range window {
				frame[i] = weight * float64(sound[(row%frames*stride+i)*channels+row/frames])
			}
			for i, z := range fft.Coefficients(spectrum, frame) {
				level := real(z)*real(z) + imag(z)*imag(z)
				if !squared {
					level = math.Sqrt(level)
				}
				rows[row*bins+i] = float32(level)
			}
		}
		return nil
	}, nil
}
