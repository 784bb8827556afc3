package carray

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/ir"
)

// selfTest is behind a macro, because a compiler that does not optimize keeps even the arrays that nothing reads.
func (h header) selfTest(g Golden) {
	h.printf("\n// Define @_SELF_TEST before this file for one input, and the output that a first call gives for it.\n#ifdef @_SELF_TEST\n")
	defer h.printf("#endif\n")
	if g.Lacking != "" {
		h.printf("#error \"This model has no self-test: %s.\"\n", g.Lacking)
		return
	}
	h.printf("#include <stdint.h>\n#include <string.h>\n\n")
	h.arrays("input", g.Inputs)
	h.arrays("output", g.Outputs)
	h.printf(cSelfTest)
	for i := range g.Inputs {
		h.printf("  memcpy(interpreter.input(%[1]d)->data.data, $_golden_input%[1]d, sizeof $_golden_input%[1]d);\n", i)
	}
	h.printf("  bool ok = interpreter.Invoke() == kTfLiteOk;\n")
	for i := range g.Outputs {
		h.printf("  ok = ok && $_is_near(interpreter.output(%[1]d)->data.data, $_golden_output%[1]d, tolerance);\n", i)
	}
	h.printf("  return ok;\n}\n#endif\n")
}

func (h header) arrays(side string, tensors []ir.Tensor) {
	for i, t := range tensors {
		h.printf("static const %s $_golden_%s%d[@_%s%[3]d_ELEMENTS] = {\n", cTypes[t.DType], side, i, strings.ToUpper(side))
		for line := range slices.Chunk(literals(t), 16) {
			h.printf("  %s,\n", strings.Join(line, ", "))
		}
		h.printf("};\n")
	}
}

const cSelfTest = `
#ifdef __cplusplus
template <typename T, size_t n>
bool $_is_near(const void* data, const T (&want)[n], float tolerance) {
  const T* got = static_cast<const T*>(data);
  for (size_t i = 0; i < n; i++) {
    float off = static_cast<float>(got[i]) - static_cast<float>(want[i]);
    if (!(-tolerance <= off && off <= tolerance)) return false;
  }
  return true;
}

// Call this right after AllocateTensors(). The tolerance is in stored values: steps for an integer output.
template <typename Interpreter>
bool $_self_test(Interpreter& interpreter, float tolerance = 0) {
`
