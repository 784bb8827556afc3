package main

import (
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/urfave/cli/v2"
)

// runtimeFlags belong to every command that runs a model.
var runtimeFlags = []cli.Flag{
	countFlag("threads", "work on `N` cores", "all that fit in memory"),
	choiceFlag("rounding", "the `MODE` of rounding in integer kernels, that of TFLite Micro or of newer LiteRT",
		"double", "float"),
	countFlag("max-tensor-bytes", "refuse a computed tensor of more than `N` bytes", "1 GiB"+orLess),
	countFlag("max-arena-bytes", "refuse a model that needs more than `N` bytes of working memory in a thread", "4 GiB"+orLess),
	countFlag("max-loop-steps", "stop a sample after `N` loop steps", "100000"),
}

// runtimeOptions gives what runtimeFlags and --quiet say.
func (c *call) runtimeOptions() runtime.Options {
	return runtime.Options{
		FloatRounding: c.String("rounding") == "float",
		Threads:       c.Int("threads"),
		Progress:      c.progress(),
		Limits: runtime.Limits{
			TensorBytes: c.limit(tensorBound),
			ArenaBytes:  c.limit(arenaBound),
			LoopSteps:   c.Int("max-loop-steps"),
		},
	}
}

// openCalls is openData for the commands that need a language model's own signatures to be called.
func (c *call) openCalls(m *ir.Module) (dataset.Data, error) {
	data, err := c.openData(m, "data")
	texts := language.Texts(m, data)
	if texts == nil {
		return data, err
	}
	defer data.Close()
	return language.Calls(c.ctx, m, texts, c.runtimeOptions())
}
