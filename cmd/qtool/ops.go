package main

import (
	"github.com/qtool-dev/qtool/cmd/qtool/internal/inspect"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{
		name: "ops", summary: "list the builtin ops, with their integer forms and the targets that run them",
		about:    "An op that qtool cannot run is still read and written. One without an integer form is replaced, or stays float.",
		examples: []string{"qtool ops"},
		flags:    []cli.Flag{jsonFlag},
		result:   inspect.Coverage{},
		run:      func(c *call) error { return c.print(inspect.Cover()) },
	})
}
