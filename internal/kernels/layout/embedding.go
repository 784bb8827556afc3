package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func embeddingLookup(n *kernels.Node) (kernels.Eval, error) {
	if err := cmp.Or(wantRank(n, 0, 1, 1), wantRank(n, 1, 2, anyRank)); err != nil {
		return nil, err
	}
	if table := n.In[1]; table.Quant != nil && table.DType != ir.Float32 && n.Out[0].DType == ir.Float32 {
		return hybridLookup(n)
	}
	return moving(func(n *kernels.Node) (kernels.Eval, error) { return gatherAlong(n, 1, 0, 0, 0) })(n)
}

// hybridLookup dequantizes the rows that it picks. Like LiteRT, it reads a uint8 table as int8.
func hybridLookup(n *kernels.Node) (kernels.Eval, error) {
	table, out := n.In[1], n.Out[0]
	quant, width, bits := table.Quant, table.Shape[1:].Elements(), table.DType.Bits()
	if !slices.Contains([]ir.DType{ir.Int8, ir.Uint8, ir.Int4, ir.Int2}, table.DType) {
		return nil, n.Unsupported()
	}
	run := quant.BlockSize // How many consecutive elements share a scale.
	switch {
	case slices.ContainsFunc(quant.ZeroPoints, func(zero int64) bool { return zero != 0 }):
		return nil, errors.New("the table has a zero point; want symmetric quantization")
	case run > 0:
	case len(quant.Scales) == 1:
		run = table.Shape.Elements()
	case quant.Axis == 0:
		run = width
	default:
		return nil, fmt.Errorf("the table has scales along axis %d; want axis 0", quant.Axis)
	}
	read, err := indexReader(n, 0)
	out.Shape = withDim(table.Shape, 0, n.In[0].Shape[0])
	return func() error {
		ids, values := read(), ir.View[float32](out.Data)
		if err := checkIndices(table.Shape[0], ids...); err != nil {
			return err
		}
		for i, id := range ids {
			for at, to := id*width, i*width; to < (i+1)*width; {
				scale := quant.Scales[at/run]
				for end := min(to+run-at%run, (i+1)*width); to < end; at, to = at+1, to+1 {
					values[to] = scale * float32(int8(table.Data[at*bits/8]<<(8-bits-at*bits%8))>>(8-bits))
				}
			}
		}
		return nil
	}, err
}
