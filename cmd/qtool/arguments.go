package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/urfave/cli/v2"
)

// arrange checks a command's arguments and moves its flags ahead of its files, where the flag parser needs them.
func (c command) arrange(args []string) ([]string, error) {
	var flags, files []string
	given := map[cli.Flag]bool{}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			files = append(files, args...)
			break
		}
		if arg == "-" || !strings.HasPrefix(arg, "-") {
			files = append(files, arg)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if name == "help" || name == "h" {
			return []string{"--help"}, nil
		}
		flag := c.flag(name)
		if flag == nil {
			return nil, fmt.Errorf("%s has no flag %s%s", c.name, dashed(name), suggest.Hint(dashed(name), c.flagNames()))
		}
		switch {
		case hasValue:
		case !flag.TakesValue():
			value = "true"
		case len(args) == 0:
			return nil, fmt.Errorf("%s needs a value", arg)
		default:
			value, args = args[0], args[1:]
		}
		given[flag] = true
		flags = append(flags, "--"+flag.Names()[0]+"="+value)
	}
	return slices.Concat(flags, []string{"--"}, files), cmp.Or(c.checkFiles(files), c.checkRequired(given))
}

func (c command) checkFiles(files []string) error {
	wanted := len(strings.Fields(c.args))
	if len(files) == wanted || len(files) > wanted && strings.HasSuffix(c.args, "...") {
		return nil
	}
	return fmt.Errorf("%s takes %s, but got %s: %q",
		c.name, cmp.Or(c.args, "no arguments"), display.Count(len(files), "argument"), files)
}

func (c command) checkRequired(given map[cli.Flag]bool) error {
	for _, flag := range c.flags {
		if required, ok := flag.(cli.RequiredFlag); ok && required.IsRequired() && !given[flag] {
			return fmt.Errorf("%s needs %s", c.name, dashed(flag.Names()[0]))
		}
	}
	return nil
}

// flag finds a flag by any of its names, or returns nil.
func (c command) flag(name string) cli.DocGenerationFlag {
	for _, flag := range c.flags {
		if slices.Contains(flag.Names(), name) {
			return flag.(cli.DocGenerationFlag)
		}
	}
	return nil
}

func (c command) visibleFlags() []cli.Flag { return c.definition().VisibleFlags() }

func (c command) flagNames() []string {
	var names []string
	for _, flag := range c.visibleFlags() {
		names = append(names, dashed(flag.Names()[0]))
	}
	return names
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
