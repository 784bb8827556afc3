package tensorlist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// listOp has a letter for each operand and result: l is a list, t a tensor, s some integers and n one integer.
type listOp struct {
	operands, results string
	run               func(call) error
}

var listOps = map[string]listOp{
	"FlexEmptyTensorList":      {"sn", "l", func(c call) error { return c.giveList(list{declared: c.shape(0)}) }},
	"FlexTensorListReserve":    {"sn", "l", reserve},
	"FlexTensorListFromTensor": {"ts", "l", fromTensor},
	"FlexTensorListSetItem":    {"lnt", "l", setItem},
	"FlexTensorListPushBack":   {"lt", "l", func(c call) error { return c.put(len(c.items), c.In[1]) }},
	"FlexTensorListLength":     {"l", "s", func(c call) error { return c.giveIntegers(0, nil, len(c.items)) }},
	"FlexTensorListGetItem":    {"lns", "t", func(c call) error { return c.gather(nil, c.In[1].Ints(), c.shape(2)) }},
	"FlexTensorListGather":     {"lss", "t", func(c call) error { return c.gather(c.In[1].Shape, c.In[1].Ints(), c.shape(2)) }},
	"FlexTensorListStack":      {"ls", "t", stack},
	"FlexTensorListConcatV2":   {"lss", "ts", concatenate},
}

// Kernels holds this family's kernels.
var Kernels = kernels.Table{}

func init() {
	for name := range listOps {
		Kernels[name] = prepare
	}
}

// WellFormed reports whether op is a list op with the operands and results of its kind.
func WellFormed(op *ir.Op) bool {
	form, known := listOps[op.Custom]
	if !known || len(op.Inputs) != len(form.operands) || len(op.Outputs) != len(form.results) || slices.Contains(op.Inputs, nil) {
		return false
	}
	for i, v := range slices.Concat(op.Inputs, op.Outputs) {
		integers := v.DType == ir.Int32 || v.DType == ir.Int64
		fits := map[byte]bool{'l': v.DType == ir.Variant, 't': v.DType.Bits() >= 8, 's': integers, 'n': integers && v.Shape.Elements() == 1}
		if !fits[(form.operands + form.results)[i]] {
			return false
		}
	}
	return true
}

// call is one run of an op, with the list that is its first operand, if it has one.
type call struct {
	*kernels.Node
	list
}

// prepare leaves all the work to eval, since the shapes of the results depend on the contents of the list.
func prepare(n *kernels.Node) (kernels.Eval, error) {
	if !WellFormed(n.Op) {
		return nil, n.Unsupported()
	}
	form := listOps[n.Custom]
	if at := strings.IndexByte(form.operands, 'n'); at >= 0 && n.In[at].Shape.Elements() != 1 {
		return nil, fmt.Errorf("operand %d has shape %v; want a single value", at, n.In[at].Shape)
	}
	return func() (err error) {
		c := call{Node: n}
		if form.operands[0] == 'l' {
			if c.list, err = read(n.In[0].Data); err != nil {
				return err
			}
		}
		return form.run(c)
	}, nil
}
