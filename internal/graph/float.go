package graph

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// devices says what runs each of the custom ops in which a compiler leaves a part of a model.
var devices = map[string]string{
	"ethos-u":           "an Ethos-U, by Vela",
	"edgetpu-custom-op": "an Edge TPU",
	"DISPATCH_OP":       "an NPU, by LiteRT",
}

// CompiledFor names the accelerator that an op was compiled for, or returns "".
func CompiledFor(op *ir.Op) string { return devices[op.Custom] }

// RequireFloat refuses a module that has quantized activations or compiled ops. Quantized weights may pass,
// and so may fake quantization.
func RequireFloat(m *ir.Module) error {
	for _, op := range Ops(m) {
		if device := CompiledFor(op); device != "" {
			return fmt.Errorf("the model is already compiled for %s; start from the float model, and compile the result", device)
		}
	}
	links := Link(m.Funcs...)
	for _, v := range m.Values() {
		if v.Quant != nil && !v.Const() && !links.onlyRounds(v) {
			return fmt.Errorf("the model is already quantized: value %q is %s, not float32; start from the float model", v.Name, v.DType)
		}
	}
	return nil
}

// onlyRounds reports whether v is made from floats, and turned back into floats at once.
func (l Links) onlyRounds(v *ir.Value) bool {
	op := l.Source(v, "QUANTIZE")
	return op != nil && IsFloat(op.Inputs[0]) && !slices.ContainsFunc(l.Uses[v], func(use Use) bool { return use.Op == nil || use.Op.Kind != "DEQUANTIZE" })
}

// FakeQuantized reports whether a float module rounds any values as it did in quantization-aware training.
func FakeQuantized(m *ir.Module) bool {
	return slices.ContainsFunc(Ops(m), func(op *ir.Op) bool { return op.Kind == "FAKE_QUANT" || op.Kind == "QUANTIZE" })
}
