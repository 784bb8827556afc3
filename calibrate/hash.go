package calibrate

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"

	"github.com/qtool-dev/qtool/ir"
)

// hash identifies what a module computes and how its values are numbered. It guards against mix-ups, not forgery:
// constants enter by their checksums, which take a small part of the time that SHA-256 would.
func hash(m *ir.Module) string {
	digest := sha256.New()
	w := bufio.NewWriter(digest)
	checksums := crc32.MakeTable(crc32.Castagnoli)
	position := map[*ir.Func]int{}
	for i, f := range m.Funcs {
		position[f] = i
	}
	for _, f := range m.Funcs {
		fmt.Fprintln(w, "func", ids(f.Inputs), ids(f.Outputs))
		for _, v := range f.Values() {
			fmt.Fprintln(w, v.ID, v.DType, v.Shape, v.State, parameters(v.Quant), len(v.Data), crc32.Checksum(v.Data, checksums))
		}
		for _, op := range f.Ops {
			fmt.Fprintln(w, op.Kind, op.Custom, hex.EncodeToString(op.CustomOptions), op.Options, ids(op.Inputs), ids(op.Outputs), ids(op.Intermediates))
			for _, called := range op.Calls {
				fmt.Fprintln(w, "calls", position[called])
			}
		}
	}
	w.Flush()
	return hex.EncodeToString(digest.Sum(nil))
}

// parameters spells what stored integers mean, in the form that saved statistics depend on.
func parameters(q *ir.Quant) string {
	if q == nil {
		return "<nil>"
	}
	return fmt.Sprintf("&{%v %v %d %d}", q.Scales, q.ZeroPoints, q.Axis, q.BlockSize)
}

func ids(values []*ir.Value) []int {
	list := make([]int, len(values))
	for i, v := range values {
		if v != nil {
			list[i] = v.ID
		}
	}
	return list
}
