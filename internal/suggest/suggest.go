// Package suggest finds the names that a mistyped one may have meant.
package suggest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/xrash/smetrics"
)

const (
	mostNames     = 3
	minSimilarity = 0.8
)

// Nearest returns up to three candidates that resemble name, the closest first.
func Nearest(name string, candidates []string) []string {
	similarity := map[string]float64{}
	var near []string
	for _, candidate := range candidates {
		score := smetrics.JaroWinkler(strings.ToLower(name), strings.ToLower(candidate), 0.7, 4)
		if score >= minSimilarity && similarity[candidate] == 0 {
			similarity[candidate] = score
			near = append(near, candidate)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(similarity[b], similarity[a]) })
	return near[:min(len(near), mostNames)]
}

// Hint returns an ending for an error message, such as `; did you mean "a" or "b"?`, or "" if nothing is near.
func Hint(name string, candidates []string) string {
	near := Nearest(name, candidates)
	if len(near) == 0 {
		return ""
	}
	for i := range near {
		near[i] = strconv.Quote(near[i])
	}
	return "; did you mean " + strings.Join(near, " or ") + "?"
}
