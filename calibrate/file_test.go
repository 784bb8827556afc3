package calibrate_test

import (
	"os"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/golden"
)

const sampleFile = "testdata/version1.json"

func TestVersion1StillOpens(t *testing.T) {
	s := measure(t, rectifier, calibrate.Options{}, 2, -1.5, 0, 3, 0.25)
	golden.File(t, sampleFile, encode(t, s.Stats))
	var err error
	if s.Stats, err = calibrate.ReadFile(sampleFile); err != nil {
		t.Fatal(err)
	}
	if err := s.Check(s.module); err != nil || s.of("x").Min != -1.5 || s.of("y").Max != 3 || s.of("y").Histogram.Total() != 4 {
		t.Errorf("read %+v and %+v (%v)", s.of("x"), s.of("y"), err)
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	whole := encode(t, measure(t, rectifier, calibrate.Options{}, 2, -1.5, 0, 3, 0.25).Stats)
	for want, edit := range map[string][2]string{
		"not a whole file":            {"]}\n", ""},
		"not a file of statistics":    {"qtool statistics", "recipe"},
		"have version 2":              {`"version":1,"model":`, `"version":2,"model":7,"new":`},
		"counts 4 of 5 elements":      {`"count":4`, `"count":5`},
		"value 1 is there twice":      {`"id":2`, `"id":1`},
		"3 channel minima and 2":      {`"channel_min":[`, `"channel_min":[0,`},
		"out of order or range":       {`"first":0`, `"first":9000`},
		"no sample 1 of signature 3":  {`"sample":1`, `"sample":1,"signature":3`},
		"shard 3 of 2":                {`"signatures"`, `"shards":2,"shards_present":[3],"signatures"`},
		"extremes are missing":        {`"lowest"`, `"other"`},
		"cannot unmarshal number 1e9": {`"value":3`, `"value":1e99`},
	} {
		_, err := calibrate.Read([]byte(strings.Replace(whole, edit[0], edit[1], 1)))
		wantError(t, err, want)
	}
}

// FuzzRead wants whatever opens to be usable, and to survive being stored again.
func FuzzRead(f *testing.F) {
	seed, err := os.ReadFile(sampleFile)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add([]byte(strings.NewReplacer(`"count":4`, `"count":400000`, `"counts":[1]`, `"counts":[100000]`, `"counts":[2]`, `"counts":[200000]`).Replace(string(seed))))
	m := golden.Parse(f, rectifier)
	m.Number()
	f.Fuzz(func(t *testing.T, file []byte) {
		stats, err := calibrate.Read(file)
		if err != nil {
			return
		}
		stored := encode(t, stats)
		if again, err := calibrate.Read([]byte(stored)); err != nil || encode(t, again) != stored {
			t.Fatalf("%s changed in being read again (%v)", stored, err)
		}
		if doubled, err := calibrate.Merge(stats, stats); err == nil {
			stats = doubled
		}
		for _, value := range m.Values() {
			v := stats.WithoutOutliers().Of(value)
			for _, estimator := range []calibrate.Estimator{calibrate.Percentile{}, calibrate.MSE{}, calibrate.Entropy{}} {
				if v == nil {
					break
				}
				if lo, hi := estimator.Range(v); !(v.Min <= lo && lo <= hi && hi <= v.Max) {
					t.Errorf("%T gives %v..%v of %v..%v", estimator, lo, hi, v.Min, v.Max)
				}
			}
		}
	})
}
