package calibrate_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// branching takes the logarithm of samples that have an element over 2.
const branching = `func main(x: float32[1,2]) {
	top: float32[] = REDUCE_MAX(x, int32[2]{0, 1})
	large: bool[] = GREATER(top, float32[]{2})
	y: float32[1,2] = IF(large, x, @rare, @usual)
	return y }
func rare(x: float32[1,2]) {
	positive: float32[1,2] = RELU(x)
	log: float32[1,2] = LOG(positive)
	return log }
func usual(x: float32[1,2]) {
	negated: float32[1,2] = NEG(x)
	return negated }`

const rectifier = `func main(x: float32[1,?]) {
	y: float32[1,?] = RELU(x)
	return y }`

// measured is statistics with their module.
type measured struct {
	*calibrate.Stats
	module *ir.Module
}

func measure(t testing.TB, text string, opts calibrate.Options, width int, x ...float32) measured {
	t.Helper()
	m := golden.Parse(t, text)
	data, err := dataset.FromTensors(m, map[string]ir.Tensor{"x": ir.NewTensor(ir.Shape{len(x) / width, 1, width}, x)}, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	stats, err := calibrate.Measure(t.Context(), m, data, opts)
	if err != nil {
		t.Fatal(err)
	}
	return measured{stats, m}
}

func (m measured) of(name string) *calibrate.ValueStats {
	values := m.module.Values()
	return m.Of(values[slices.IndexFunc(values, func(v *ir.Value) bool { return v.Name == name })])
}

func draw(seed uint64, n int, from func(*rand.Rand) float64) []float32 {
	random, x := rand.New(rand.NewPCG(seed, 0)), make([]float32, n)
	for i := range x {
		x[i] = float32(from(random))
	}
	return x
}

func encode(t testing.TB, s *calibrate.Stats) string {
	t.Helper()
	var file bytes.Buffer
	if err := s.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestWhatIsMeasured(t *testing.T) {
	s := measure(t, branching, calibrate.Options{}, 2, 1, -0.5, 0, 4, 1, 2)
	x, log := s.of("x"), s.of("log")
	if x.Count != 6 || x.Min != -0.5 || x.Max != 4 || !slices.Equal(x.ChannelMin, []float32{0, -0.5}) || !slices.Equal(x.ChannelMax, []float32{1, 4}) {
		t.Errorf("x has %+v", x)
	}
	want := []calibrate.Bin{
		{Lo: -0.515625, Hi: -0.5, Count: 1}, {Count: 1}, {Lo: 1, Hi: 1.03125, Count: 2}, {Lo: 2, Hi: 2.0625, Count: 1}, {Lo: 4, Hi: 4.125, Count: 1},
	}
	if got := slices.Collect(x.Histogram.Bins()); !slices.Equal(got, want) {
		t.Errorf("x has the bins %v, want %v", got, want)
	}
	if log.Count != 1 || log.NonFinite != 1 || log.Min != log.Max || math.Abs(float64(log.Max)-math.Log(4)) > 1e-6 ||
		log.Histogram.Total() != 1 || log.ChannelMin[0] <= log.ChannelMax[0] {
		t.Errorf("the logarithms of 0 and 4 have %+v", log)
	}
	if s.Samples() != 3 || s.of("large") != nil {
		t.Errorf("there are %d samples, and a boolean has %+v", s.Samples(), s.of("large"))
	}
}

func TestUnreachedValuesHaveNothing(t *testing.T) {
	s := measure(t, branching, calibrate.Options{RangesOnly: true}, 2, 1, -0.5)
	if negated := s.of("negated"); s.of("log") != nil || negated.Min != -1 || negated.Max != 0.5 || negated.ChannelMin != nil || negated.Histogram.Total() != 0 {
		t.Errorf("the branches have %+v and %+v", s.of("log"), negated)
	}
}

func TestWithoutHistogramsIsRangesOnly(t *testing.T) {
	x := draw(1, 60, (*rand.Rand).NormFloat64)
	whole, want := measure(t, branching, calibrate.Options{}, 2, x...), measure(t, branching, calibrate.Options{RangesOnly: true}, 2, x...)
	if got := encode(t, whole.WithoutHistograms()); got != encode(t, want.Stats) || whole.of("x").Histogram.Total() != 60 {
		t.Errorf("got\n%s\nwant\n%s", got, encode(t, want.Stats))
	}
}

func TestOnlySomeValuesAreMeasured(t *testing.T) {
	whole := measure(t, branching, calibrate.Options{}, 2, 1, -0.5)
	one := measure(t, branching, calibrate.Options{Only: whole.module.Funcs[0].Inputs}, 2, 1, -0.5)
	if one.Values() != 1 || !reflect.DeepEqual(one.of("x"), whole.of("x")) {
		t.Errorf("%d values were measured, and x has %+v", one.Values(), one.of("x"))
	}
}

func TestThreadsAndShardsGiveTheSameBytes(t *testing.T) {
	// Rounding makes ties between samples, and zeros of both signs.
	x := draw(1, 600, func(r *rand.Rand) float64 { return math.Round(r.NormFloat64()*2) / 2 })
	for _, rangesOnly := range []bool{false, true} {
		want := encode(t, measure(t, branching, calibrate.Options{RangesOnly: rangesOnly, Runtime: runtime.Options{Threads: 1}}, 2, x...).Stats)
		for _, shards := range []int{1, 2, 7, 310} {
			var sum *calibrate.Stats
			for _, k := range rand.New(rand.NewPCG(2, 0)).Perm(shards) {
				opts := calibrate.Options{RangesOnly: rangesOnly, Shard: k + 1, Shards: shards, Runtime: runtime.Options{Threads: 3}}
				part, err := calibrate.Read([]byte(encode(t, measure(t, branching, opts, 2, x...).Stats)))
				if err == nil && sum != nil {
					part, err = calibrate.Merge(sum, part)
				}
				if sum = part; err != nil {
					t.Fatal(err)
				}
			}
			if got := encode(t, sum); got != want {
				t.Errorf("%d shards give\n%s\nwant\n%s", shards, got, want)
			}
		}
	}
}

func TestWholeDatasetsMergeAsOneAfterTheOther(t *testing.T) {
	x := draw(3, 200, (*rand.Rand).NormFloat64)
	sum, err := calibrate.Merge(measure(t, branching, calibrate.Options{}, 2, x[:60]...).Stats, measure(t, branching, calibrate.Options{}, 2, x[60:]...).Stats)
	if err != nil || encode(t, sum) != encode(t, measure(t, branching, calibrate.Options{}, 2, x...).Stats) {
		t.Errorf("the two parts differ from the whole (%v)", err)
	}
}

func TestChannelsOfAVaryingAxisAreDropped(t *testing.T) {
	sum := measure(t, rectifier, calibrate.Options{}, 2, 1, 2)
	for _, width := range []int{1, 2} {
		var err error
		if sum.Stats, err = calibrate.Merge(sum.Stats, measure(t, rectifier, calibrate.Options{}, width, 3, 4).Stats); err != nil {
			t.Fatal(err)
		}
		if y := sum.of("y"); y.ChannelMin != nil || y.Min != 1 || y.Max != 4 {
			t.Errorf("y has %+v", y)
		}
	}
}

func TestMixUpsAreRefused(t *testing.T) {
	first := measure(t, branching, calibrate.Options{Shard: 1, Shards: 3}, 2, 1, 2)
	for want, other := range map[string]measured{
		"shard 1/3 is there twice":      first,
		"different models":              measure(t, strings.Replace(branching, "{2}", "{3}", 1), calibrate.Options{Shard: 2, Shards: 3}, 2, 1, 2),
		"joined with one of 4 shards":   measure(t, branching, calibrate.Options{Shard: 2, Shards: 4}, 2, 1, 2),
		"statistics of a whole dataset": measure(t, branching, calibrate.Options{}, 2, 1, 2),
		"with 1 and 2 samples":          measure(t, branching, calibrate.Options{Shard: 2, Shards: 3}, 2, 1, 2, 3, 4),
		"only ranges":                   measure(t, branching, calibrate.Options{Shard: 2, Shards: 3, RangesOnly: true}, 2, 1, 2),
	} {
		_, err := calibrate.Merge(first.Stats, other.Stats)
		wantError(t, err, want)
	}
	wantError(t, first.Check(first.module), "only 1 of 3 shards")
	whole := measure(t, rectifier, calibrate.Options{}, 1, 1)
	wantError(t, whole.Check(first.module), "of another model")
	if err := whole.Check(whole.module.Clone()); err != nil {
		t.Error(err)
	}
}

func TestOutliers(t *testing.T) {
	x := draw(4, 400, (*rand.Rand).NormFloat64)
	clean := measure(t, rectifier, calibrate.Options{}, 2, slices.Concat(x[:14], x[16:300], x[302:])...)
	x[14], x[301] = 300, -90
	all := measure(t, rectifier, calibrate.Options{}, 2, x...)
	if got, want := all.Outliers(), []calibrate.Outlier{{Index: 7}, {Index: 150}}; !slices.Equal(got, want) || clean.Outliers() != nil {
		t.Fatalf("found %v, want %v; without them, found %v", got, want, clean.Outliers())
	}
	rest := measured{all.WithoutOutliers(), all.module}
	for _, name := range []string{"x", "y"} {
		got, want := rest.of(name), clean.of(name)
		if got.Min != want.Min || got.Max != want.Max || slices.Max(got.ChannelMax) != want.Max || got.Histogram.Quantile(1) > 1.04*want.Max {
			t.Errorf("%s has %+v, want %+v", name, got, want)
		}
	}
	if all.of("x").Max != 300 || all.of("x").ChannelMax[0] != 300 {
		t.Error("leaving outliers out changed the original")
	}
}

func TestHeavyTailsAreNoOutliers(t *testing.T) {
	for seed := range uint64(20) {
		loudness := draw(seed, 200, func(r *rand.Rand) float64 { return math.Exp(2 * r.NormFloat64()) })
		if got := measure(t, rectifier, calibrate.Options{RangesOnly: true}, 1, loudness...).Outliers(); got != nil {
			t.Errorf("seed %d has the outliers %v", seed, got)
		}
	}
}

func TestHistogramsCountEveryValue(t *testing.T) {
	x := draw(9, 3*9001, func(r *rand.Rand) float64 { return math.Ldexp(math.Round(r.NormFloat64()*3), r.IntN(250)-150) })
	sorted := slices.Sorted(slices.Values(x))
	for _, width := range []int{3, 9001} { // Large tensors are counted in another way.
		rest := sorted
		for bin := range measure(t, rectifier, calibrate.Options{}, width, x...).of("x").Histogram.Bins() {
			if first, last := rest[0], rest[bin.Count-1]; first < bin.Lo-0x1p-131 || last > bin.Hi+0x1p-131 {
				t.Fatalf("rows of %d: the bin %v holds %v to %v", width, bin, first, last)
			}
			rest = rest[bin.Count:]
		}
		if len(rest) > 0 {
			t.Errorf("rows of %d: %d values are not counted", width, len(rest))
		}
	}
}
