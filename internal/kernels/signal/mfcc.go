package signal

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// quietest keeps the logarithm of an empty band finite.
const quietest = 1e-12

// mfcc takes squared magnitudes. It sums their roots in mel bands, and gives the cosine transform of the logarithms.
func mfcc(n *kernels.Node, o options) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	count, countErr := o.size("dct_coefficient_count", 1)
	bands, bandsErr := o.size("filterbank_channel_count", max(count, 1))
	rate, rateErr := n.Indices(1)
	if err := cmp.Or(countErr, bandsErr, rateErr, wantFloats(in, 3, "channels,frames,bins")); err != nil {
		return nil, err
	}
	bins := in.Shape[2]
	if len(rate) != 1 || rate[0] < 1 || bins < 2 {
		return nil, fmt.Errorf("the sample rate is %v, with %d bins; want one positive rate, and 2 bins or more", rate, bins)
	}
	low, high := o["lower_frequency_limit"], o["upper_frequency_limit"]
	if !strings.HasPrefix(n.Custom, flexmap.Prefix) { // LiteRT reads them as integers.
		low, high = math.Trunc(low), math.Trunc(high)
	}
	binWidth := float64(rate[0]) / 2 / float64(bins-1)
	if !(low >= 0 && low < high && high/binWidth < float64(bins)) {
		return nil, fmt.Errorf("the frequency limits are %v and %v; want rising ones from 0 to half the sample rate of %d", low, high, rate[0])
	}
	if err := n.Reserve(8*min((count+1)*bands, 1<<56) + 24*bins); err != nil {
		return nil, err
	}
	shares, cosines := melShares(low, high, binWidth, bands), cosineBasis(count, bands)
	sums := make([]float64, bands+2) // The bands, between two that are dropped.
	out.Shape = ir.Shape{in.Shape[0], in.Shape[1], count}
	return func() error {
		powers, rows, levels := in.Floats(), out.Floats(), sums[1:bands+1]
		for row := 0; row < len(rows)/count && !n.Cancelled(); row++ {
			clear(sums)
			for _, s := range shares {
				magnitude := math.Sqrt(float64(powers[row*bins+s.bin]))
				sums[s.below] += magnitude * (1 - s.above)
				sums[s.below+1] += magnitude * s.above
			}
			for i, sum := range levels {
				levels[i] = math.Log(max(sum, quietest))
			}
			for i := range count {
				rows[row*count+i] = float32(floats.Dot(cosines[i*bands:][:bands], levels))
			}
		}
		return nil
	}, nil
}

// share divides a bin between the band whose centre lies below it and the next, which gets the part above.
type share struct {
	bin, below int
	above      float64
}

// melShares spaces the centres evenly in mels. Band 0 has its centre at the lower limit, and band bands+1 at the upper.
func melShares(low, high, binWidth float64, bands int) (shares []share) {
	mel := func(hertz float64) float64 { return math.Log1p(hertz / 700) }
	for bin := int(low/binWidth + 1.5); bin <= int(high/binWidth); bin++ {
		place := (mel(float64(bin)*binWidth) - mel(low)) / (mel(high) - mel(low)) * float64(bands+1)
		below := min(max(int(place), 0), bands)
		shares = append(shares, share{bin, below, place - float64(below)})
	}
	return shares
}

// cosineBasis holds the first rows of the DCT-II, all with the same scale.
func cosineBasis(rows, length int) []float64 {
	basis := make([]float64, rows*length)
	for i := range basis {
		basis[i] = math.Sqrt(2/float64(length)) * math.Cos(math.Pi*float64(i/length)*(float64(i%length)+0.5)/float64(length))
	}
	return basis
}
