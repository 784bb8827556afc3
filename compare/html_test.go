package compare_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/wav"
	"github.com/qtool-dev/qtool/ir"
)

// shown lists what the groups of a pattern match on a report's page.
func shown(t *testing.T, r *compare.Report, pattern string) string {
	var page strings.Builder
	if err := r.WriteHTML(&page, "", ""); err != nil {
		t.Fatal(err)
	}
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(page.String(), -1)
	return strings.Join(lists.Map(found, func(groups []string) string { return strings.Join(groups[1:], "") }), "; ")
}

func TestPagePlaysEachRecordingOnce(t *testing.T) {
	shape, folder := ir.Shape{1, 64}, t.TempDir()
	for name, loudness := range map[string]float64{"loud.wav": 0.9, "quiet.wav": 0.1} {
		var file bytes.Buffer
		tone := lists.Map(lists.Below(20*64), func(i int) float32 { return float32(loudness * math.Sin(float64(i))) })
		if err := wav.Write(&file, tone, 8000, 1); err != nil || os.WriteFile(filepath.Join(folder, name), file.Bytes(), 0o644) != nil {
			t.Fatal("cannot write", name)
		}
	}
	data, err := dataset.Open(identity(t, shape), []string{folder}, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer data.Close()
	r, err := compare.Run(t.Context(), identity(t, shape), rounder(t, shape, 0.05), data, compare.Options{Layers: true})
	if err != nil {
		t.Fatal(err)
	}
	if got := shown(t, r, `<b>(\w+)\.wav|<(audio) `); got != "quiet; audio; audio; audio; loud; audio; audio; audio" {
		t.Errorf("got %s", got)
	}
}

func TestPageMarksChangedTokens(t *testing.T) {
	shape := ir.Shape{1, 3, 2}
	float, quantized := answering(t, "ids: int32[1,3], ", "logits", shape)
	r := run(t, float, quantized, map[string]ir.Tensor{
		"ids": ir.NewTensor(ir.Shape{1, 3}, []int32{0, 1, 0}), "a": floats(shape, 0, 1, 1, 0, 1, 0), "b": floats(shape, 0, 1, 0, 1, 1, 0),
	}, compare.Options{Layers: true})
	if got := shown(t, r, `class="tokens">(.*)`); got != " 0 1 <mark><del>0</del> <ins>1</ins></mark> 0" {
		t.Errorf("got %q", got)
	}
}

func TestPageListsLayersAsTheyRun(t *testing.T) {
	const model = `func main(x: float32[1,4]) {
		n: int32[], h: float32[1,4] = WHILE(int32[]{0}, x, @more, @step)
		root: float32[1,4] = SQRT(h)
		ENDING
	}
	func more(i: int32[], h: float32[1,4]) {
		go: bool[] = LESS(i, int32[]{3})
		return go
	}
	func step(i: int32[], h: float32[1,4]) {
		next: int32[] = ADD(i, int32[]{1})
		squashed: float32[1,4] = TANH(h)
		return next, squashed
	}`
	float := golden.Parse(t, strings.Replace(model, "ENDING", "return root", 1))
	quantized := golden.Parse(t, strings.Replace(model, "ENDING", "y: int8[1,4]<0.01> = QUANTIZE(root)\n return y", 1))
	r := run(t, float, quantized, uniform(t, float, "x 0 1"), compare.Options{Layers: true})
	if got := shown(t, r, `</span><small>([A-Z][^<]*)`); got != "TANH · float32; SQRT · float32, stored as int8" {
		t.Errorf("got %q", got)
	}
}
