package layout

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"sort"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// philox is the counter-based generator Philox-4x32-10 (Salmon et al., 2011), keyed by an op's seeds as in LiteRT.
//
// Every evaluation starts the stream anew, and so gives what LiteRT gives on its first. Seeds of zero, for which
// LiteRT draws others, are used as they are. A result therefore never depends on which samples a thread ran before.
type philox struct {
	key, stream, drawn uint64
	block              [4]uint32
}

// newPhilox keeps 32 bits of each seed, as LiteRT does.
func newPhilox(op *ir.Op) philox {
	return philox{key: uint64(int32(op.Int("seed"))), stream: uint64(int32(op.Int("seed2")))}
}

func (p *philox) next() uint32 {
	if p.drawn%4 == 0 {
		p.block = philoxBlock(p.key, p.drawn/4, p.stream)
	}
	p.drawn++
	return p.block[(p.drawn-1)%4]
}

func philoxBlock(key, counter, stream uint64) [4]uint32 {
	block := [4]uint32{uint32(counter), uint32(counter >> 32), uint32(stream), uint32(stream >> 32)}
	for round := range uint32(10) {
		hi0, lo0 := bits.Mul32(0xD2511F53, block[0])
		hi1, lo1 := bits.Mul32(0xCD9E8D57, block[2])
		key0, key1 := uint32(key)+round*0x9E3779B9, uint32(key>>32)+round*0xBB67AE85
		block = [4]uint32{hi1 ^ block[1] ^ key0, lo1, hi0 ^ block[3] ^ key1, lo0}
	}
	return block
}

// single and double return a number in [0, 1) with as many random bits as a mantissa of that precision has.
func (p *philox) single() float64 { return float64(p.next()%(1<<23)) / (1 << 23) }
func (p *philox) double() float64 {
	return float64((uint64(p.next())<<32|uint64(p.next()))%(1<<52)) / (1 << 52)
}

func uniformPair(p *philox) (a, b float64) { return p.single(), p.single() }

// normalPair is the Box-Muller transform.
func normalPair(p *philox) (a, b float64) {
	radius := math.Sqrt(-2 * math.Log(max(p.single(), 1e-7)))
	sin, cos := math.Sincos(2 * math.Pi * p.single())
	return radius * sin, radius * cos
}

// randomTensor makes the kernel that fills a shape with numbers drawn in pairs.
func randomTensor(draw func(*philox) (a, b float64)) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		out := n.Out[0]
		if out.DType != ir.Float32 {
			return nil, n.Unsupported()
		}
		shape, err := sizes(n, 0, anyCount)
		out.Shape = shape
		var generator philox
		return func() error {
			generator = newPhilox(n.Op)
			for rest := ir.View[float32](out.Data); len(rest) > 0; {
				a, b := draw(&generator)
				rest = rest[copy(rest, []float32{float32(a), float32(b)}):]
			}
			return nil
		}, err
	}
}

func multinomial(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	if in.DType != ir.Float32 || !holdsIntegers(out) {
		return nil, n.Unsupported()
	}
	counts, err := sizes(n, 1, 1)
	if err = cmp.Or(err, wantRank(n, 0, 2, 2)); err != nil {
		return nil, err
	}
	classes, count := in.Shape[1], counts[0]
	if classes == 0 {
		return nil, fmt.Errorf("the logits of shape %v have no classes", in.Shape)
	}
	out.Shape = ir.Shape{in.Shape[0], count}
	scratch := kernels.Scratch[float64](n, classes)
	return func() error {
		generator, totals := newPhilox(n.Op), scratch()
		for row := range in.Shape[0] {
			runningWeights(totals, ir.View[float32](in.Data)[row*classes:][:classes])
			for i := range count {
				drawn := generator.double() * totals[classes-1]
				storeIntegers(out, row*count+i, sort.Search(classes, func(class int) bool { return totals[class] > drawn }))
			}
		}
		return nil
	}, nil
}

// runningWeights sums the unnormalized probabilities. A logit that is not finite has none.
func runningWeights(totals []float64, logits []float32) {
	peak, sum := math.Inf(-1), 0.0
	for i, logit := range logits {
		if totals[i] = float64(logit); math.IsNaN(totals[i]) || math.IsInf(totals[i], 1) {
			totals[i] = math.Inf(-1)
		}
		peak = max(peak, totals[i], -math.MaxFloat32)
	}
	for i, logit := range totals {
		sum += math.Exp(logit - peak)
		totals[i] = sum
	}
}
