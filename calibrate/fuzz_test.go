package calibrate_test

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

const classifier = `func main(x: float32[1,2]) {
	hidden: float32[1,2] = FULLY_CONNECTED(x, float32[2,2]{1, 2, 30, -40}, float32[2]{1, 0}, fused_activation_function=RELU)
	logits: float32[1,2] = FULLY_CONNECTED(hidden, float32[2,2]{1, 0.1, -2, 0.2}, float32[2]{0, 1})
	y: float32[1,2] = SOFTMAX(logits, beta=1)
	return y }`

// FuzzRead wants whatever opens to survive being stored again, and to be safe to merge, estimate and quantize from.
func FuzzRead(f *testing.F) {
	m := golden.Parse(f, classifier)
	samples := ir.NewTensor(ir.Shape{3, 2}, draw(1, 6, (*rand.Rand).NormFloat64))
	data, err := dataset.FromTensors(m, map[string]ir.Tensor{"x": samples}, dataset.Options{})
	if err != nil {
		f.Fatal(err)
	}
	for _, opts := range []calibrate.Options{{}, {RangesOnly: true}, {Shard: 1, Shards: 2}} {
		stats, err := calibrate.Run(f.Context(), m, data, opts)
		if err != nil {
			f.Fatal(err)
		}
		seed := encode(f, stats)
		f.Add([]byte(seed))
		f.Add([]byte(multiplyCounts(seed))) // Estimators clip only what they saw much of.
	}
	if err := rewrite.Canonicalize(m); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		stats, err := calibrate.Read(file)
		if err != nil {
			return
		}
		checkStorable(t, stats)
		if doubled, err := calibrate.Merge(stats, stats); err == nil {
			checkStorable(t, doubled)
		}
		for _, v := range m.Values() {
			checkEstimates(t, stats.WithoutOutliers().Of(v))
		}
		if stats.Check(m) == nil {
			if _, err := quantize.Run(t.Context(), m, nil, quantize.Options{Stats: stats}); err != nil {
				t.Errorf("sound statistics of the model do not quantize it: %v", err)
			}
		}
	})
}

func multiplyCounts(file string) string {
	return regexp.MustCompile(`"count":\d+|"counts":\[[^]]*`).ReplaceAllStringFunc(file, func(counts string) string {
		return regexp.MustCompile(`[1-9]\d*`).ReplaceAllString(counts, "${0}00000")
	})
}

func checkStorable(t *testing.T, stats *calibrate.Stats) {
	stored := encode(t, stats)
	if again, err := calibrate.Read([]byte(stored)); err != nil || encode(t, again) != stored {
		t.Fatalf("%s changed in being read again (%v)", stored, err)
	}
}

func checkEstimates(t *testing.T, v *calibrate.ValueStats) {
	if v == nil {
		return
	}
	for _, estimator := range []calibrate.Estimator{calibrate.Percentile{}, calibrate.MSE{}, calibrate.Entropy{}} {
		if lo, hi := estimator.Range(v); !(v.Min <= lo && lo <= hi && hi <= v.Max) {
			t.Errorf("%T gives %v..%v of %v..%v", estimator, lo, hi, v.Min, v.Max)
		}
	}
}
