package layout

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

type host struct{ kernels.Host }

func (host) Depend(int) error { return nil }

// The recordings of LiteRT are too small to have thin margins.
func TestThinMargins(t *testing.T) {
	in := allocate(ir.Int16, 200, 300, 3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(in.Data)
	margins, value := ir.NewTensor(ir.Shape{3, 2}, []int32{1, 2, 2, 1, 0, 0}), ir.NewTensor(nil, []int16{-300})
	got, want := allocate(ir.Int16, 203, 303, 3), allocate(ir.Int16, 203, 303, 3)
	eval, err := pad(&kernels.Node{Host: host{}, In: []*ir.Tensor{in, &margins, &value}, Out: []*ir.Tensor{got}})
	if err != nil {
		t.Fatal(err)
	}
	_, _ = eval(), onBackground(&value, whole(want).window([]int{1, 2, 0}, in.Shape), whole(in))()
	if !bytes.Equal(got.Data, want.Data) {
		t.Error("the output differs from one that was filled first")
	}
}
