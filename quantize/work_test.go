package quantize_test

import (
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/quantize"
)

// Finding outliers, plain min/max, the trials and the final build all rest on one pass over the samples.
func TestSamplesAreCalibratedOnce(t *testing.T) {
	m, data, _ := fashion(t)
	calibrated, opts := 0, quantize.Options{Without: []string{"equalize"}}
	opts.Runtime.Progress = func(stage string, done, _ int) {
		if strings.HasSuffix(stage, "calibrating") && done > 0 {
			calibrated++
		}
	}
	if result := mustRun(t, m, data, opts); calibrated != data[0].Len() || result.ScoredOn != "held-out" {
		t.Errorf("%d samples were calibrated %d times in all, for %v", data[0].Len(), calibrated, result)
	}
}
