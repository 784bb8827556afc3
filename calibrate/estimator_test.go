package calibrate_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
)

func laplace(r *rand.Rand) float64 { return r.ExpFloat64() - r.ExpFloat64() }

func TestPercentileAgreesWithSorting(t *testing.T) {
	x := draw(5, 100_000, laplace)
	lo, hi := calibrate.Percentile{Percent: 99}.Range(measure(t, rectifier, calibrate.Options{}, 1000, x...).of("x"))
	slices.Sort(x)
	if math.Abs(float64(lo/x[1000]-1)) > 0.005 || math.Abs(float64(hi/x[99_000]-1)) > 0.005 {
		t.Errorf("got %v to %v, want %v to %v", lo, hi, x[1000], x[99_000])
	}
}

// cost is what MSE minimizes, by really rounding.
func cost(x []float32, lo, hi float32, bits int) (total float64) {
	step := float64(hi-lo) / float64(int(1)<<bits-1)
	for _, value := range x {
		clipped := min(max(value, lo), hi)
		total += 2*math.Pow(float64(value-clipped), 2) + math.Pow(math.Remainder(float64(clipped), step), 2)
	}
	return total
}

func TestMSEFindsTheCheapestRange(t *testing.T) {
	x := draw(6, 50_000, laplace)
	v := measure(t, rectifier, calibrate.Options{}, 1000, x...).of("x")
	for _, bits := range []int{4, 8} {
		lo, hi := calibrate.MSE{Bits: bits}.Range(v)
		for _, factor := range []float32{0.7, 0.85, 1.15, 1.3} {
			if got, other := cost(x, lo, hi, bits), cost(x, lo*factor, hi*factor, bits); got > other {
				t.Errorf("%d bits: %v to %v costs %v, but %v times that range only %v", bits, lo, hi, got, factor, other)
			}
		}
	}
}

func TestEstimatorsClipOnlyThinTails(t *testing.T) {
	if testing.Short() {
		t.Skip("thin tails take millions of values")
	}
	even := draw(7, 2_000_000, func(r *rand.Rand) float64 { return 0.9 + r.Float64()/10 })
	spiked := append(draw(8, 1_999_999, (*rand.Rand).NormFloat64), 40)
	flat, peaked := measure(t, rectifier, calibrate.Options{}, 20_000, even...).of("x"), measure(t, rectifier, calibrate.Options{}, 20_000, spiked...).of("x")
	bare := measure(t, rectifier, calibrate.Options{RangesOnly: true}, 20_000, spiked...).of("x")
	for name, top := range map[string][2]float32{"minmax": {40, 40}, "percentile": {3.6, 3.9}, "mse": {15, 30}, "entropy": {4, 12}} {
		estimator, err := calibrate.EstimatorNamed(name)
		if err != nil {
			t.Fatal(err)
		}
		if lo, hi := estimator.Range(flat); lo > 0.901 || hi < 0.99 {
			t.Errorf("%s cuts an even spread to %v..%v", name, lo, hi)
		}
		if lo, hi := estimator.Range(peaked); lo > -3.5 || hi < top[0] || hi > top[1] {
			t.Errorf("%s gives %v..%v, want a top within %v", name, lo, hi, top)
		}
		if lo, hi := estimator.Range(bare); lo != bare.Min || hi != 40 {
			t.Errorf("%s gives %v..%v without a histogram", name, lo, hi)
		}
	}
	_, err := calibrate.EstimatorNamed("kl")
	wantError(t, err, "want minmax, percentile, mse or entropy")
}
