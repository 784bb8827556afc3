package graph

import "github.com/qtool-dev/qtool/ir"

// devices says what runs each of the custom ops in which a compiler leaves a part of a model.
var devices = map[string]string{
	"ethos-u":           "an Ethos-U, by Vela",
	"edgetpu-custom-op": "an Edge TPU",
	"DISPATCH_OP":       "an NPU, by LiteRT",
}

// CompiledFor names the accelerator that an op was compiled for, or returns "".
func CompiledFor(op *ir.Op) string { return devices[op.Custom] }
