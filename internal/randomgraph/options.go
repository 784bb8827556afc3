package randomgraph

import (
	"context"
	"math/rand/v2"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/quantize"
)

// Recipes holds each scheme, target and type of port. Their number is odd, so each meets both kinds of graph.
var Recipes = []quantize.Recipe{
	{},
	{InputType: "int8", OutputType: "int8"},
	{InputType: "uint8", OutputType: "uint8"},
	{InputType: "int16", OutputType: "int16"},
	{Scheme: "int16x8"},
	{Scheme: "int16x8", InputType: "int16", OutputType: "int8"},
	{Scheme: "int4"},
	{Scheme: "dynamic"},
	{Scheme: "dynamic", WeightBits: 4, BlockSize: 32},
	{Scheme: "weight-only"},
	{Scheme: "weight-only", WeightBits: 4, BlockSize: 8},
	{Scheme: "float16"},
	{Target: "micro"},
	{Target: "ethos-u"},
	{Target: "edgetpu"},
	{Target: "micro", Scheme: "int16x8"},
	{Target: "micro", Scheme: "int4"},
	{Target: "ethos-u", Scheme: "int16x8"},
	{Target: "ethos-u85"},
	{Target: "ethos-u85", Scheme: "int16x8"},
	{Rules: []quantize.Rule{{Name: "v*1", Precision: "int16"}, {Name: "v*2", Precision: "float"}}},
}

// Options returns the options that go with the graph of a seed. Consecutive seeds take the recipes in turn.
func Options(seed uint64) quantize.Options {
	efforts := []string{"fast", "fast", "standard", "standard", "standard", "thorough"}
	effort := efforts[rand.New(rand.NewPCG(seed, 1)).IntN(len(efforts))]
	return quantize.Options{Recipe: Recipes[seed%uint64(len(Recipes))], Effort: effort}
}

// Quantize quantizes the graph on its samples.
func (g Graph) Quantize(ctx context.Context, opts quantize.Options) (*quantize.Result, error) {
	data, err := dataset.FromTensors(g.Module, g.Samples, dataset.Options{})
	if err != nil {
		return nil, err
	}
	defer data.Close()
	return quantize.Run(ctx, g.Module, data, opts)
}
