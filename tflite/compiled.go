package tflite

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/ir"
)

// The custom ops that compilers for NPUs leave in a model. The options of LiteRT's locate its bytecode in the file.
const (
	velaOp     = "ethos-u"
	dispatchOp = "DISPATCH_OP"

	bytecodeOffset = "bytecode_offset"
	bytecodeSize   = "bytecode_size"
)

func (r *reader) bytecode(op *ir.Op) []byte {
	start, size := bytecodePlace(op)
	if size == 0 {
		return nil
	}
	if start+size > len(r.data) {
		r.fail("its NPU bytecode is missing: it should end at byte %d, and the file has %d; compile the model again", start+size, len(r.data))
	}
	return r.payOnce(r.span(start, size))
}

// bytecodePlace returns what an op's options say, or zeros.
func bytecodePlace(op *ir.Op) (start, size int) {
	if op.Custom != dispatchOp {
		return 0, 0
	}
	numbers, _ := flexmap.Numbers(op.CustomOptions)
	bounded := func(key string) int { return int(min(max(numbers[key], 0), 1<<50)) }
	return bounded(bytecodeOffset), bounded(bytecodeSize)
}

// checkCompiled refuses the compiled ops that would not work in the file.
func checkCompiled(m *ir.Module) error {
	if slices.ContainsFunc(m.Metadata, func(blob ir.Blob) bool { return bytes.HasPrefix(blob.Data, []byte("<npu_byte_code>")) }) {
		return errors.New("the model has its NPU bytecode in an early layout, which qtool cannot move; use the file as it is, or compile it again")
	}
	for _, f := range m.Funcs {
		for _, op := range f.Ops {
			if op.Custom == velaOp {
				return errors.New("the model was compiled by Vela, whose commands rely on the memory plan of the one file that it wrote; " +
					"change the model from before Vela, and compile that again")
			}
			if _, size := bytecodePlace(op); size != len(op.Bytecode) {
				return fmt.Errorf("%s has %d bytes of bytecode, and its options call for %d; start from the compiled .tflite file", op, len(op.Bytecode), size)
			}
		}
	}
	return nil
}

// dispatch is an op with bytecode, and the vector that holds its options.
type dispatch struct {
	op      *ir.Op
	options offset
}

// appendBytecode puts each program after the finished FlatBuffer, once, and has the ops' options point there.
func appendBytecode(file []byte, dispatches []dispatch) ([]byte, error) {
	const mostAlignment = 1 << 16
	end, starts := len(file), map[memory.Region]int{}
	for _, d := range dispatches {
		span := memory.RegionOf(d.op.Bytecode)
		if starts[span] == 0 {
			// What alignment the NPU needs is not recorded, so the old one is kept.
			old, _ := bytecodePlace(d.op)
			alignment := 1 << bits.TrailingZeros(uint(old|mostAlignment))
			file = append(file, make([]byte, -len(file)&(alignment-1))...)
			starts[span], file = len(file), append(file, d.op.Bytecode...)
		}
		if options := file[end-int(d.options)+4:][:len(d.op.CustomOptions)]; !flexmap.Set(options, bytecodeOffset, uint64(starts[span])) {
			return nil, fmt.Errorf("the options of %s have no room for the new offset of its bytecode; use the compiled file as it is", d.op)
		}
	}
	return file, nil
}

// markScratch finds the working memory of Vela's ops: operands that nothing defines, and that the op changes in place.
func markScratch(f *ir.Func, defined map[*ir.Value]bool) {
	for _, op := range f.Ops {
		for _, v := range op.Inputs {
			if op.Custom == velaOp && v != nil && !v.Const() && !defined[v] {
				v.State = true
			}
		}
	}
}
