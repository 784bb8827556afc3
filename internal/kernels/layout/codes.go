package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// coder stands an int32 in for each element of a type that has no whole number of bytes: the bits of a packed integer,
// or a position in texts. Code 0 is zero, or the empty string.
type coder struct{ texts []string }

// codedBytes is what a tensor takes on the way: its codes, and a copy of any strings.
func codedBytes(t *ir.Tensor) int {
	if t.DType == ir.String {
		return (4+16)*t.Shape.Elements() + len(t.Data)
	}
	return 4 * t.Shape.Elements()
}

// throughCodes runs a kernel on codes in place of the given operands and the outputs.
func throughCodes(n *kernels.Node, prepare kernels.Prepare, operands []int) (kernels.Eval, error) {
	c, coded := &coder{texts: []string{""}}, *n
	coded.In, coded.Out = slices.Clone(n.In), nil
	var varying []int
	for _, i := range operands {
		if err := n.Reserve(codedBytes(n.In[i])); err != nil {
			return nil, err
		}
		coded.In[i] = &ir.Tensor{Type: ir.Type{DType: ir.Int32, Shape: n.In[i].Shape}}
		if !n.Inputs[i].Const() {
			varying = append(varying, i)
		} else if err := c.encode(coded.In[i], n.In[i]); err != nil {
			return nil, err
		}
	}
	for range n.Out {
		coded.Out = append(coded.Out, &ir.Tensor{Type: ir.Type{DType: ir.Int32}})
	}
	eval, err := prepare(&coded)
	for i, out := range n.Out {
		out.Shape = coded.Out[i].Shape
		err = cmp.Or(err, n.Reserve(codedBytes(out)))
	}
	constants := len(c.texts)
	return func() (err error) {
		c.texts = c.texts[:constants]
		for _, i := range varying {
			if err := c.encode(coded.In[i], n.In[i]); err != nil {
				return err
			}
		}
		for _, out := range coded.Out {
			sized(out)
		}
		err = eval()
		for i := 0; i < len(n.Out) && err == nil; i++ {
			err = c.decode(n, i, coded.Out[i])
		}
		return err
	}, err
}

// sized gives a tensor of codes its memory, the first time, and returns the codes.
func sized(coded *ir.Tensor) []int32 {
	if coded.Data == nil {
		coded.Data = make([]byte, coded.Bytes())
	}
	return ir.View[int32](coded.Data)
}

func (c *coder) encode(coded, t *ir.Tensor) error {
	codes := sized(coded)
	if bits := t.DType.Bits(); bits > 0 {
		for i := range codes {
			codes[i] = int32(t.Data[i*bits/8]>>(i*bits%8)) & (1<<bits - 1)
		}
		return nil
	}
	texts := t.Strings()
	if len(texts) != len(codes) {
		return fmt.Errorf("a tensor of shape %v holds %d strings; want %d", t.Shape, len(texts), len(codes))
	}
	for i := range codes {
		codes[i] = int32(len(c.texts) + i)
	}
	c.texts = append(c.texts, texts...)
	return nil
}

func (c *coder) decode(n *kernels.Node, output int, coded *ir.Tensor) error {
	t, codes := n.Out[output], sized(coded)
	if bits := t.DType.Bits(); bits > 0 {
		clear(t.Data)
		for i, code := range codes {
			t.Data[i*bits/8] |= byte(code) << (i * bits % 8)
		}
		return nil
	}
	texts := make([]string, len(codes))
	for i, code := range codes {
		texts[i] = c.texts[code]
	}
	return n.SetStrings(output, texts)
}
