package main

import (
	"fmt"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{
		name: "merge", args: "STATS...", summary: "join the statistics of shards",
		about: "All the shards of \"qtool calibrate --shard\", in any order, give the bytes of one run over all samples.\n" +
			"Statistics of whole datasets are joined as if their samples followed one another.",
		examples: []string{"qtool merge stats1.json stats2.json -o stats.json"},
		flags:    []cli.Flag{outputFlag("write the joined statistics to `FILE`"), jsonFlag, quietFlag},
		result:   statsResult{}, outputs: []string{"output"},
		run: runMerge,
	})
}

func runMerge(c *call) error {
	var sum *calibrate.Stats
	for _, path := range c.Args().Slice() {
		stats, err := calibrate.ReadFile(path)
		if err != nil {
			return err
		}
		if err := c.ctx.Err(); err != nil {
			return err
		}
		if sum == nil {
			sum = stats
		} else if sum, err = calibrate.Merge(sum, stats); err != nil {
			return fmt.Errorf("%s, and the files before it: %w", path, err)
		}
	}
	if present, of := sum.Shards(); of > 0 {
		c.warn(fmt.Sprintf("only shards %v of %d are here; quantize needs the others merged in too", present, of))
	}
	return c.writeStats(sum)
}
