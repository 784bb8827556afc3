package layout

import (
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// diagonals views the main diagonal of each matrix in the last two axes.
func diagonals(t *ir.Tensor) view {
	last := len(t.Shape) - 1
	rows, cols := t.Shape[last-1], t.Shape[last]
	return shaped(t, withDim(t.Shape[:last], last-1, rows*cols)...).slice(last-1, 0, min(rows, cols), cols+1)
}

// matrixDiag surrounds the diagonal with a stored 0, as LiteRT does, whatever the zero point.
func matrixDiag(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	if err := wantRank(n, 0, 1, anyRank); err != nil {
		return nil, err
	}
	out.Shape = withNewDim(in.Shape, len(in.Shape), in.Shape[len(in.Shape)-1])
	return onBackground(&ir.Tensor{}, diagonals(out), whole(in)), nil
}

func matrixSetDiag(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	if err := wantRank(n, 0, 2, anyRank); err != nil {
		return nil, err
	}
	out.Shape = in.Shape
	if err := wantShape(n, 1, diagonals(out).shape); err != nil {
		return nil, err
	}
	return inOrder(newTransfer(whole(out), whole(in)), newTransfer(diagonals(out), whole(n.In[1]))), nil
}
