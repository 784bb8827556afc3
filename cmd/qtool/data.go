package main

import (
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
	"github.com/urfave/cli/v2"
)

// samplesFlag names sources of samples, as --data and --eval do.
func samplesFlag(name, usage string, required bool) cli.Flag {
	usage += " (PATH or SIGNATURE=PATH)"
	return &cli.StringSliceFlag{Name: name, Usage: usage, Required: required, TakesFile: true, KeepSpace: true}
}

// dataFlags say how sources become samples, on every command that reads them.
var dataFlags = []cli.Flag{
	countFlag("limit", "use at most `N` samples of each set, spread over the classes", "all"),
	countFlag("sequence-length", "carry all state for `N` samples, then reset it", "none"),
	&cli.StringSliceFlag{Name: "feed-back", Usage: "feed an output to an input of the next sample: `OUTPUT=INPUT`"},
	&cli.IntFlag{Name: "label-offset", Usage: "add `N` to each label", Base: 10},
}

// openData opens the sources that a samplesFlag names, or returns nil if it names none. The caller closes the result.
func (c *call) openData(m *ir.Module, flag string) (dataset.Data, error) {
	sources := c.StringSlice(flag)
	if len(sources) == 0 {
		return nil, nil
	}
	return dataset.Open(m, sources, dataset.Options{
		Limit:          c.Int("limit"),
		SequenceLength: c.Int("sequence-length"),
		FeedBack:       c.StringSlice("feed-back"),
		LabelOffset:    c.Int("label-offset"),
	})
}
