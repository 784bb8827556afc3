package quantize_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/randomgraph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

func TestRandomGraphsGiveSoundFiles(t *testing.T) {
	seeds := uint64(4 * len(randomgraph.Recipes))
	if testing.Short() {
		seeds /= 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, opts := randomgraph.New(seed, randomgraph.Small), randomgraph.Options(seed)
			var files [2][]byte
			for i, threads := range []int{1, 3} {
				opts.Runtime.Threads = threads
				result, err := g.Quantize(t.Context(), opts)
				if err != nil {
					t.Fatalf("%v\n%s", err, ir.FormatBrief(g.Module))
				}
				files[i] = result.Model
			}
			if !bytes.Equal(files[0], files[1]) {
				t.Error("the file depends on the number of threads")
			}
			checkRoundTrips(t, files[0])
		})
	}
}

func checkRoundTrips(t *testing.T, file []byte) {
	m, err := tflite.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	if faults := ir.CheckQuantization(m); len(faults) > 0 {
		t.Error(faults)
	}
	for form, copied := range map[string]*ir.Module{"file": m, "text": golden.Parse(t, ir.Format(m))} {
		if again, err := tflite.Encode(copied); err != nil || !bytes.Equal(again, file) {
			t.Errorf("the %s round trip changes the file: %v", form, err)
		}
	}
}

// BenchmarkGraphSize shows whether time is linear in the number of ops.
func BenchmarkGraphSize(b *testing.B) {
	for _, effort := range []string{"fast", "standard"} {
		for _, ops := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", effort, ops), func(b *testing.B) {
				g := randomgraph.New(0, ops)
				for b.Loop() {
					if _, err := g.Quantize(b.Context(), quantize.Options{Effort: effort}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
