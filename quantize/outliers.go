package quantize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
)

// setOutliersAside fills j.clean. Min/max is still fitted on the outliers, as it would be without the guard.
func (j *job) setOutliersAside(held func(*dataset.Set, int) bool) error {
	outliers, err := j.outliers()
	if len(outliers) == 0 || err != nil {
		return err
	}
	var indices []string
	for _, outlier := range outliers {
		indices = append(indices, fmt.Sprint(outlier.Index))
	}
	j.warn("%s far outside the rest did not set the ranges: index %s; check the data, or pass --without %s if they are real",
		display.Count(len(outliers), "calibration sample"), strings.Join(indices, ", "), dropOutliers)
	isOutlier := func(set *dataset.Set, i int) bool {
		return slices.Contains(outliers, calibrate.Outlier{Signature: set.Signature.Key, Index: set.Index(i)})
	}
	j.clean = j.raw.where(func(set *dataset.Set, i int) bool { return !isOutlier(set, i) })
	if j.raw.fitted != nil {
		j.raw.divide(func(set *dataset.Set, i int) bool { return held(set, i) && !isOutlier(set, i) })
		j.clean.heldOut = j.raw.heldOut
		j.clean.fitted = j.raw.where(func(set *dataset.Set, i int) bool { return !held(set, i) && !isOutlier(set, i) })
	}
	return nil
}

func (j *job) outliers() ([]calibrate.Outlier, error) {
	if j.Stats != nil {
		if n := len(j.Stats.Outliers()); n > 0 {
			j.warn("%s far outside the rest did not set the ranges; `qtool calibrate` names them", display.Count(n, "sample"))
		}
		return nil, nil
	}
	stats, err := j.measure(j.source, j.raw, true)
	if err != nil || len(stats.Outliers()) == 0 {
		return nil, err
	}
	// Merged parts do not know the user's indices.
	if stats, err = j.measure(j.source, &samples{data: j.raw.data}, true); err != nil {
		return nil, err
	}
	return stats.Outliers(), nil
}

func (j *job) samplesFor(r Recipe) *samples {
	if j.clean != nil && r.uses(dropOutliers) {
		return j.clean
	}
	return j.raw
}
