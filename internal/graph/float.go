package graph

import (
	"fmt"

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

// RequireFloat refuses a module that has quantized activations or compiled ops. Quantized weights may pass.
func RequireFloat(m *ir.Module) error {
	for _, op := range Ops(m) {
		if device := CompiledFor(op); device != "" {
			return fmt.Errorf("the model is already compiled for %s; start from the float model, and compile the result", device)
		}
	}
	for _, v := range m.Values() {
		if v.Quant != nil && !v.Const() {
			return fmt.Errorf("the model is already quantized: value %q is %s, not float32; start from the float model", v.Name, v.DType)
		}
	}
	return nil
}
