package carray

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

var cTypes = map[ir.DType]string{
	ir.Float32: "float", ir.Int8: "int8_t", ir.Uint8: "uint8_t", ir.Bool: "uint8_t", ir.Int16: "int16_t", ir.Int32: "int32_t", ir.Int64: "int64_t",
}

// quoted gives a C string of the same bytes. It is plain ASCII, and holds no trigraph and nothing like a comment.
func quoted(text string) string {
	const longest = 4095 // C promises no more.
	var out strings.Builder
	for _, b := range []byte(text[:min(len(text), longest)]) {
		if b < ' ' || b > '~' || strings.IndexByte(`"\?*`, b) >= 0 {
			fmt.Fprintf(&out, `\%03o`, b) // A hexadecimal escape would take in the digits after it.
		} else {
			out.WriteByte(b)
		}
	}
	return `"` + out.String() + `"`
}

func floatLiteral(x float32) string {
	text := strconv.FormatFloat(float64(x), 'g', -1, 32)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text + "f"
}

func literals(t ir.Tensor) []string {
	switch t.DType {
	case ir.Float32:
		return lists.Map(t.Floats(), floatLiteral)
	case ir.Int64:
		return lists.Map(ir.View[int64](t.Data), func(n int64) string {
			if n == math.MinInt64 { // C reads the digits before the sign, and they overflow.
				return "INT64_MIN"
			}
			return strconv.FormatInt(n, 10)
		})
	}
	return lists.Map(t.Ints(), strconv.Itoa)
}
