package quantize_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/quantize"
)

func TestSweepGivesWhatItsFlagsDo(t *testing.T) {
	m, data, test := fashion(t)
	measured := map[string]bool{}
	opts := quantize.Options{Eval: test, Effort: "fast", Recipe: quantize.Recipe{Target: "micro"}}
	opts.Runtime.Progress = func(stage string, _, _ int) {
		if scheme, found := strings.CutSuffix(stage, ": calibrating"); found {
			measured[scheme] = true
		}
	}
	points, err := quantize.Sweep(t.Context(), m, data, opts)
	if err != nil {
		t.Fatal(err)
	}
	if schemes := lists.Map(points, func(p quantize.Point) string { return p.Scheme }); !slices.Equal(schemes, []string{"int8", "int4", "int16x8"}) {
		t.Fatalf("got %q", schemes)
	}
	if len(measured) != 1 {
		t.Errorf("the samples were measured for %v", measured)
	}
	for _, p := range points {
		opts.Recipe.Scheme = p.Scheme
		if result := mustRun(t, m, data, opts); result.Accuracy.WorstSQNR() != p.SQNR || result.Bytes != p.Cost.FlashBytes {
			t.Errorf("%s has %v dB in %d bytes, but quantize gives %v", p.Flags, p.SQNR, p.Cost.FlashBytes, result)
		}
	}
}

func TestSweepMarksWhatNothingBeats(t *testing.T) {
	m, data, _ := fashion(t)
	points, err := quantize.Sweep(t.Context(), m, data, quantize.Options{Effort: "fast"})
	if err != nil {
		t.Fatal(err)
	}
	marks := map[bool]int{}
	for i, p := range points {
		beaten := slices.ContainsFunc(slices.Concat(points[:i], points[i+1:]), func(q quantize.Point) bool {
			return q.SQNR >= p.SQNR && q.Cost.FlashBytes <= p.Cost.FlashBytes && q.Cost.ArenaBytes <= p.Cost.ArenaBytes && q.Cost.Time <= p.Cost.Time
		})
		if marks[p.Unbeaten]++; p.Unbeaten == beaten || p.Samples != 16 {
			t.Errorf("got %+v", p)
		}
	}
	if marks[true] < 2 {
		t.Errorf("got %v; want several that nothing beats", marks)
	}
}
