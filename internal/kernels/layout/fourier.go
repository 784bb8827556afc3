package layout

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// rfft2D transforms each matrix in the last two axes, after cutting it or padding it with zeros to the given lengths.
func rfft2D(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	if in.DType != ir.Float32 || out.DType != ir.Complex64 {
		return nil, n.Unsupported()
	}
	lengths, err := sizes(n, 1, 2)
	if err = cmp.Or(err, wantRank(n, 0, 2, anyRank)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(lengths, func(length int) bool { return bits.OnesCount(uint(length)) != 1 }) {
		return nil, fmt.Errorf("the lengths are %v; want powers of two", lengths)
	}
	batch := in.Shape[:len(in.Shape)-2]
	rows, cols, bins := in.Shape[len(batch)], in.Shape[len(batch)+1], lengths[1]/2+1
	out.Shape = slices.Concat(batch, ir.Shape{lengths[0], bins})
	// The plan is as large as an output matrix, so it waits until that has passed the interpreter's limits.
	plan := sync.OnceValue(func() *planeFFT { return newPlaneFFT(lengths[0], lengths[1]) })
	return func() error {
		for i := range batch.Elements() {
			spectrum := ir.View[complex64](out.Data)[i*lengths[0]*bins:]
			plan().transform(spectrum, ir.View[float32](in.Data)[i*rows*cols:], rows, cols)
		}
		return nil
	}, n.Reserve(16*lengths[0]*bins + 64*(lengths[0]+lengths[1]))
}

// planeFFT holds the plans and the working memory of a two-dimensional transform.
type planeFFT struct {
	across           *fourier.FFT
	down             *fourier.CmplxFFT
	row              []float64
	column, spectrum []complex128
}

func newPlaneFFT(height, width int) *planeFFT {
	return &planeFFT{
		fourier.NewFFT(width), fourier.NewCmplxFFT(height),
		make([]float64, width), make([]complex128, height), make([]complex128, height*(width/2+1)),
	}
}

func (p *planeFFT) transform(dst []complex64, src []float32, rows, cols int) {
	bins := len(p.row)/2 + 1
	clear(p.spectrum)
	for y := range min(rows, len(p.column)) {
		for x := range min(cols, len(p.row)) {
			p.row[x] = float64(src[y*cols+x])
		}
		p.across.Coefficients(p.spectrum[y*bins:][:bins], p.row)
	}
	for x := range bins {
		for y := range p.column {
			p.column[y] = p.spectrum[y*bins+x]
		}
		for y, value := range p.down.Coefficients(p.column, p.column) {
			dst[y*bins+x] = complex64(value)
		}
	}
}

// ofComplex makes the kernel of a real function of complex numbers.
func ofComplex(f func(complex128) float64) kernels.Prepare {
	return kernels.ByType(map[ir.DType]kernels.Prepare{
		ir.Complex64:  complexKernel[complex64, float32](ir.Float32, f),
		ir.Complex128: complexKernel[complex128, float64](ir.Float64, f),
	})
}

func complexKernel[C complex64 | complex128, R float32 | float64](result ir.DType, f func(complex128) float64) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		in, out := n.In[0], n.Out[0]
		if out.DType != result {
			return nil, n.Unsupported()
		}
		out.Shape = in.Shape
		return func() error {
			reals := ir.View[R](out.Data)
			for i, z := range ir.View[C](in.Data) {
				reals[i] = R(f(complex128(z)))
			}
			return nil
		}, nil
	}
}
