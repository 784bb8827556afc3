package layout

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// randomBits fills its second output, which keeps its declared shape. The state is a key and a counter.
// Philox takes its stream from a third number, or else from the key.
func randomBits(n *kernels.Node) (kernels.Eval, error) {
	in, state, out := n.In[0], n.Out[0], n.Out[1]
	if in.DType != ir.Uint64 || state.DType != ir.Uint64 || !slices.Contains([]ir.DType{ir.Int32, ir.Int64, ir.Uint32, ir.Uint64}, out.DType) {
		return nil, n.Unsupported()
	}
	usesPhilox := n.Text("algorithm") != "THREEFRY"
	if !slices.Equal(in.Shape, ir.Shape{2}) && (!usesPhilox || !slices.Equal(in.Shape, ir.Shape{3})) {
		return nil, fmt.Errorf("the state has shape %v; want [2], or for Philox also [3]", in.Shape)
	}
	state.Shape = in.Shape
	return func() error {
		copy(state.Data, in.Data)
		s := ir.View[uint64](state.Data)
		for rest := ir.View[uint32](out.Data); len(rest) > 0; s[1]++ {
			if usesPhilox {
				block := philoxBlock(s[0], s[1], s[2%len(s)])
				rest = rest[copy(rest, block[:]):]
			} else {
				block := threefryBlock(s[0], s[1])
				rest = rest[copy(rest, block[:]):]
			}
		}
		return nil
	}, nil
}

// threefryBlock is Threefry-2x32-20, from the same paper as Philox.
func threefryBlock(key, counter uint64) [2]uint32 {
	keys := [3]uint32{uint32(key), uint32(key >> 32), uint32(key) ^ uint32(key>>32) ^ 0x1BD11BDA}
	a, b := uint32(counter)+keys[0], uint32(counter>>32)+keys[1]
	for round := range uint32(20) {
		a += b
		b = bits.RotateLeft32(b, [8]int{13, 15, 26, 6, 17, 29, 16, 24}[round%8]) ^ a
		if injection := round/4 + 1; round%4 == 3 {
			a, b = a+keys[injection%3], b+keys[(injection+1)%3]+injection
		}
	}
	return [2]uint32{a, b}
}
