package calibrate_test

import (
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

func TestMergingCannotOverflow(t *testing.T) {
	whole := encode(t, measure(t, rectifier, calibrate.Options{}, 2, -1.5, 0, 3, 0.25).Stats)
	stats, err := calibrate.Read([]byte(strings.Replace(whole, `"total":2`, `"total":70000000000000000`, 1)))
	if err != nil {
		t.Fatal(err)
	}
	_, err = calibrate.Merge(stats, stats)
	wantError(t, err, "more than a file can hold")
}
