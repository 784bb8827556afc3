package carray

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Classes names the model's classes: as given, or else as the samples or the model do.
func Classes(m *ir.Module, given []string, samples dataset.Data) []string {
	if len(given) > 0 {
		return given
	}
	for _, set := range samples {
		if feedsMain(set, m) && len(set.Classes) > 0 {
			return set.Classes
		}
	}
	return m.Labels
}

func feedsMain(set *dataset.Set, m *ir.Module) bool {
	return set.Signature.Key == mainSignature(m).Key
}

// Golden is the first call of a model's main function, in stored values. If there is none, Lacking says why.
type Golden struct {
	Inputs, Outputs []ir.Tensor
	Lacking         string
}

const mostGoldenBytes = 1 << 20

// Record runs the model on the first sample, or on a made-up one if that does not fit. It fails only if ctx ends.
func Record(ctx context.Context, m *ir.Module, samples dataset.Data, limits runtime.Limits) (Golden, error) {
	f := m.Funcs[0]
	ports := slices.Concat(f.Inputs, f.Outputs)
	if slices.ContainsFunc(ports, func(v *ir.Value) bool { return cTypes[v.DType] == "" || v.Bytes() == 0 }) {
		return Golden{Lacking: "a port is empty, or has no type in C"}, nil
	}
	if lists.Sum(ports, (*ir.Value).Bytes) > mostGoldenBytes {
		return Golden{Lacking: "the inputs and outputs take over 1 MiB"}, nil
	}
	program, err := runtime.Compile(m, runtime.Options{Threads: 1, Limits: limits})
	if err != nil {
		return Golden{Lacking: "qtool cannot run the model"}, nil
	}
	for _, inputs := range [][]ir.Tensor{firstSample(ctx, program, samples), lists.Map(f.Inputs, madeUp)} {
		if !slices.EqualFunc(inputs, f.Inputs, fits) {
			continue
		}
		if outputs, err := program.NewInstance().Run(ctx, f, inputs); err == nil && slices.EqualFunc(outputs, f.Outputs, fits) {
			return Golden{Inputs: inputs, Outputs: outputs}, nil
		}
	}
	return Golden{Lacking: "qtool got no finite outputs of the declared sizes"}, ctx.Err()
}

func fits(t ir.Tensor, v *ir.Value) bool {
	return t.DType == v.DType && len(t.Data) == v.Bytes() && (t.DType != ir.Float32 || graph.Finite(t.Floats()...))
}

// firstSample gives the inputs as the program gets them: in its order, quantized, and raw if it normalizes them itself.
func firstSample(ctx context.Context, program *runtime.Program, samples dataset.Data) []ir.Tensor {
	m := program.Module()
	at := slices.IndexFunc(samples, func(set *dataset.Set) bool { return feedsMain(set, m) && set.Len() > 0 })
	if at < 0 {
		return nil
	}
	inputs := make([]ir.Tensor, len(m.Funcs[0].Inputs))
	err := drive.Run(ctx, samples[at].Subset([]int{0}), []*runtime.Program{program}, drive.Job{
		Start: func(instances []*runtime.Instance) func(drive.Result) error {
			instances[0].Observe(func(v *ir.Value, t ir.Tensor) {
				if i := slices.Index(m.Funcs[0].Inputs, v); i >= 0 {
					inputs[i] = t.Clone()
				}
			})
			return nil
		},
	})
	if err != nil {
		return nil
	}
	return inputs
}

// madeUp gives noise, but zeros where integers may be indices.
func madeUp(v *ir.Value) ir.Tensor {
	noise := rand.NewPCG(1, 1)
	t := ir.Tensor{Type: v.Type, Data: make([]byte, v.Bytes())}
	if v.DType == ir.Float32 {
		for i := range t.Floats() {
			t.Floats()[i] = float32(1+noise.Uint64()%256) / 256
		}
	} else if v.Quant != nil {
		for i := range t.Data {
			t.Data[i] = byte(noise.Uint64())
		}
	}
	return t
}
