package main

import (
	"fmt"

	"github.com/qtool-dev/qtool/ir"
	"github.com/urfave/cli/v2"
)

// modelFlags belong to every command that reads a model.
var modelFlags = []cli.Flag{
	&cli.StringFlag{Name: "section", Usage: "of a .litertlm or .task file, take the model `NAME`", DefaultText: "its language model, or its only one"},
	limitFlag("max-ops", "refuse a function of more than `N` ops, with those that it calls", &ir.MaxOps),
	limitFlag("max-nesting", "refuse functions nested more than `N` deep", &ir.MaxCallDepth),
	countFlag("max-appended-bytes", "refuse a model whose appended files inflate to more than `N` bytes", "256 MiB"+orLess),
	countFlag("max-memory-bytes", "work within `N` bytes of memory", "what the machine, container or ulimit allows"),
}

// limitFlag is a countFlag that sets a package's limit before the command runs.
func limitFlag(name, usage string, limit *int) cli.Flag {
	flag := countFlag(name, usage, fmt.Sprint(*limit)).(*cli.IntFlag)
	flag.Value, flag.Destination = *limit, limit
	return flag
}
