package verdict

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/decoder"
)

// matrices tells of those of a language model that are not stored or fitted as one would expect.
func (v *Verdict) matrices(run Run) {
	if run.Decoder == nil {
		return
	}
	asked := run.Asked
	where := func(test func(m *decoder.Matrix) bool, tell func(format string, args ...any), format string, args ...any) {
		if some := lists.Count(run.Decoder.Matrices, test); some > 0 {
			tell(format, append([]any{fmt.Sprintf("%d of %d matrices", some, len(run.Decoder.Matrices))}, args...)...)
		}
	}
	where(func(m *decoder.Matrix) bool { return m.DType == ir.Int8 && m.Harm > 0 }, v.note,
		"%s have 8 bits, since 4 would harm them most; --plan lists them, and --max-flash or --max-drop sets another mix.")
	where(func(m *decoder.Matrix) bool { return m.Exact }, v.note, "Training had put %s on a grid, so their integers were recovered exactly.")
	where(func(m *decoder.Matrix) bool { return m.Exact && m.DType == ir.Int4 && m.Block == 0 && !m.Narrow }, v.warn,
		"%s hold −8, which LiteRT's builtin x86 kernel misreads in whole rows, though XNNPACK does not; --block-size 32 suits both")
	where(func(m *decoder.Matrix) bool { return m.Trained > 0 }, v.warn,
		"training put %s on a 4-bit grid in blocks, and they were rounded again; `--weight-bits 4 --block-size 32` keeps them exactly")
	where(func(m *decoder.Matrix) bool {
		return m.DType == ir.Int4 && m.Block == 0 && asked.BlockSize > 0 && m.Depth%asked.BlockSize != 0
	}, v.warn,
		"%s have one scale a row, as the block size does not divide their rows")
	if asked.BlockSize > 0 && !slices.ContainsFunc(run.Decoder.Matrices, func(m *decoder.Matrix) bool { return m.DType == ir.Int4 }) && asked.Weights != ir.Int4 {
		v.warn("--block-size changed nothing, since only 4-bit weights have kernels for blocks; add --weight-bits 4")
	}
	const enoughTokens = 2000
	if tokens := run.Decoder.Tokens; tokens > 0 && tokens < enoughTokens {
		v.warn("the weights were fitted on only %s; ten thousand words or more give a better file", display.Count(tokens, "token"))
	}
}

// AdviseDecoder words what would make a language model's file better, given which mix it has.
func AdviseDecoder(run Run) string {
	narrow := func(blocks bool) bool {
		return slices.ContainsFunc(run.Decoder.Matrices, func(m *decoder.Matrix) bool { return m.DType == ir.Int4 && (m.Block > 0) == blocks })
	}
	switch {
	case !narrow(true) && !narrow(false):
		return "even 8 bits lose that much, so run again with `--scheme float16`"
	case run.Decoder.Tokens == 0:
		return "run again with some text in --data, so that the weights are fitted"
	case run.MaxFlash > 0:
		return "raise --max-flash, so that more matrices get 8 bits"
	case run.HasBudget():
		return "rules keep some matrices at 4 bits, so take those out"
	case !narrow(true):
		return "run again with `--max-drop 5`, which gives 8 bits to as many matrices as that takes, or with `--block-size 32` unless it is for an NPU"
	}
	return "run again with `--max-drop 5`, which gives 8 bits to as many matrices as that takes"
}
