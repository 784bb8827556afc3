package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/urfave/cli/v2"
)

// command is one of qtool's commands. Its file registers it in an init function.
type command struct {
	name, summary string
	// args names the file arguments, such as "FLOAT QUANTIZED". A last one that ends in "..." may repeat.
	args string
	// about is a paragraph for the help, and examples are whole command lines.
	about    string
	examples []string
	flags    []cli.Flag
	// outputs names the flags that give files to write.
	outputs []string
	// result is a value of the type that --json prints. The manual lists its fields with their `doc` tags.
	result any
	run    func(*call) error
}

// call is one run of a command.
type call struct {
	*cli.Context
	name string
	ctx  context.Context
	bar  progressBar
	files
	// lowered lists the flags whose defaults are lower for lack of memory.
	lowered []string
	// json is its result under --json, which waits for it to end well.
	json []byte
}

var commands = map[string]command{}

func register(c command) { commands[c.name] = c }

func commandNames() []string { return slices.Sorted(maps.Keys(commands)) }

// execute runs a command line, given without the program's name.
func execute(ctx context.Context, args []string) error {
	if err := simd.CheckEnvironment(); err != nil {
		return usageError("%w", err)
	}
	if len(args) > 1 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	switch {
	case len(args) == 0 || slices.Contains([]string{"help", "--help", "-h"}, args[0]):
		return printText(overview())
	case slices.Contains([]string{"version", "--version", "-v"}, args[0]):
		return printText("qtool version " + version())
	}
	c, known := commands[args[0]]
	if !known {
		return usageError("unknown command %q%s\nThe commands are: %s.",
			args[0], suggest.Hint(args[0], commandNames()), strings.Join(commandNames(), ", "))
	}
	return c.execute(ctx, args[1:])
}

func (c command) execute(ctx context.Context, args []string) error {
	switch parsed, err := c.parse(args); {
	case err == nil:
		return (&call{Context: parsed, name: c.name, ctx: ctx}).do(c)
	case errors.Is(err, errHelp):
		return printText(c.help())
	case statusOf(err) == exitUsage:
		return err
	default:
		return usageError("%w\nSee \"qtool %s --help\".", c.reword(err), c.name)
	}
}

func (c command) parse(args []string) (parsed *cli.Context, err error) {
	if args, err = c.arrange(args); err != nil {
		return nil, err
	}
	app := &cli.App{
		Flags: c.flags, HideHelp: true, DisableSliceFlagSeparator: true, Writer: io.Discard,
		Action:         func(c *cli.Context) error { parsed = c; return nil },
		ExitErrHandler: func(*cli.Context, error) {}, // main reports errors.
	}
	err = app.Run(append([]string{c.name}, args...))
	return parsed, err
}

func (c *call) do(command command) error {
	if err := c.checkOutputs(command.outputs); err != nil {
		return err
	}
	defer c.bar.clear()
	c.measureMemory()
	limitThreads(c.Int("threads"))
	err := c.blameMemory(c.withOtherFaults(command.run(c)))
	if c.json != nil && (err == nil || statusOf(err) == exitMissed) {
		return cmp.Or(printResult(c.json), err)
	}
	return err
}
