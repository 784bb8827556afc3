package main

import (
	"context"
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
	// result is a value of the type that --json prints. The manual lists its fields with their `doc` tags.
	result any
	run    func(*call) error
}

// call is one run of a command.
type call struct {
	*cli.Context
	ctx context.Context
	bar progressBar
	files
}

var commands = map[string]command{}

func register(c command) { commands[c.name] = c }

func commandNames() []string { return slices.Sorted(maps.Keys(commands)) }

func (c command) definition() *cli.Command {
	return &cli.Command{
		Name: c.name, Usage: c.summary, ArgsUsage: c.args, Flags: c.flags, HideHelpCommand: true,
		Description:  strings.TrimSpace(c.about + "\n\nExamples:\n  " + strings.Join(c.examples, "\n  ")),
		OnUsageError: asUsageError,
		Action: func(ctx *cli.Context) error {
			call := &call{Context: ctx, ctx: ctx.Context}
			defer call.bar.clear()
			return c.run(call)
		},
	}
}

func asUsageError(_ *cli.Context, err error, _ bool) error { return usageError("%w", err) }

func newApp() *cli.App {
	app := &cli.App{
		Name: "qtool", HelpName: "qtool", Usage: "quantize TFLite models, and check what it cost",
		Description: "Example:\n  qtool quantize model.tflite --data calibration.npz --eval test.npz -o model_int8.tflite",
		Version:     version(),

		DisableSliceFlagSeparator: true,
		OnUsageError:              asUsageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // main reports errors.
	}
	for _, name := range commandNames() {
		app.Commands = append(app.Commands, commands[name].definition())
	}
	return app
}

// execute runs a command line, given without the program's name.
func execute(ctx context.Context, args []string) error {
	if err := simd.CheckEnvironment(); err != nil {
		return usageError("%w", err)
	}
	if err := readLimits(); err != nil {
		return err
	}
	if len(args) > 1 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	if len(args) > 0 && !slices.Contains([]string{"help", "--help", "-h", "--version", "-v"}, args[0]) {
		c, known := commands[args[0]]
		if !known {
			return usageError("unknown command %q%s\nThe commands are: %s.",
				args[0], suggest.Hint(args[0], commandNames()), strings.Join(commandNames(), ", "))
		}
		arranged, err := c.arrange(args[1:])
		if err != nil {
			return usageError("%w\nSee \"qtool %s --help\".", err, c.name)
		}
		args = append([]string{c.name}, arranged...)
	}
	return newApp().RunContext(ctx, append([]string{"qtool"}, args...))
}
