package detect

import (
	"math"
	"os"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func wave(shape ...int) *ir.Tensor {
	values := make([]float32, ir.Shape(shape).Elements())
	for i := range values {
		values[i] = float32(math.Abs(math.Sin(float64(i * i))))
	}
	return new(ir.NewTensor(shape, values))
}

// host stands in for an interpreter without limits.
type host struct{ kernels.Host }

func (host) Reserve(int) error { return nil }
func (host) Cancelled() bool   { return false }

// FuzzDetectorOptions runs the detector under any options that it accepts.
func FuzzDetectorOptions(f *testing.F) {
	options, err := os.ReadFile("testdata/options.flexbuffer") // Written by the FlatBuffers library for Python.
	if err != nil {
		f.Fatal(err)
	}
	f.Add(options)
	f.Fuzz(func(t *testing.T, data []byte) {
		n := &kernels.Node{
			Op: &ir.Op{CustomOptions: data}, Host: host{},
			In: []*ir.Tensor{wave(1, 8, 4), wave(1, 8, 4), wave(8, 4)}, Out: []*ir.Tensor{{}, {}, {}, {}},
		}
		eval, err := postProcess(n)
		if err != nil || n.Out[1].Shape[1] > 1000 { // The interpreter limits the size of outputs.
			return
		}
		for _, out := range n.Out {
			out.Data = make([]byte, out.Bytes())
		}
		if err := eval(); err != nil {
			t.Fatal(err)
		}
		classes, scores, found := n.Out[1].Floats(), n.Out[2].Floats(), int(n.Out[3].Floats()[0])
		if found > len(scores) {
			t.Errorf("it counts %d detections in %d slots", found, len(scores))
		}
		for slot, score := range scores {
			if score > scores[0] || classes[slot] > 3 {
				t.Errorf("slot %d has class %v and score %v, after a best score of %v", slot, classes[slot], score, scores[0])
			}
		}
	})
}
