package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/urfave/cli/v2"
)

var errHelp = errors.New("help is wanted")

// arrange checks a command's arguments and moves its flags ahead of its files, where the flag parser needs them.
func (c command) arrange(args []string) ([]string, error) {
	var flags, files []string
	given := map[cli.Flag]bool{}
	before := map[int]cli.Flag{} // by the position of the file that it stands just before
	for len(args) > 0 {
		switch arg := args[0]; {
		case arg == "--":
			files, args = append(files, args[1:]...), nil
		case arg == "--help" || arg == "-h":
			return nil, errHelp
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			files, args = append(files, arg), args[1:]
		default:
			flag, value, rest, err := c.takeFlag(args)
			if err != nil {
				return nil, err
			}
			flags, args = append(flags, "--"+flag.Names()[0]+"="+value), rest
			before[len(files)], given[flag] = flag, true
		}
	}
	return slices.Concat(flags, []string{"--"}, files), cmp.Or(c.checkFiles(files, before), c.checkRequired(given))
}

// takeFlag reads the flag that args begin with, and its value.
func (c command) takeFlag(args []string) (flag cli.DocGenerationFlag, value string, rest []string, err error) {
	name, value, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	switch flag, rest = c.flag(name), args[1:]; {
	case flag == nil:
		return nil, "", nil, fmt.Errorf("%s has no flag %s%s", c.name, dashed(name), suggest.Hint(dashed(name), c.flagNames()))
	case hasValue:
	case !flag.TakesValue():
		value = "true"
	case len(rest) == 0 || strings.HasPrefix(rest[0], "-") && c.flag(strings.TrimLeft(rest[0], "-")) != nil:
		return nil, "", nil, fmt.Errorf("%s needs %s after it", args[0], placeholder(flag))
	default:
		value, rest = rest[0], rest[1:]
	}
	return flag, value, rest, checkValue(flag, value)
}

// checkValue forestalls the flag parser, which would only say "parse error".
func checkValue(flag cli.Flag, value string) (err error) {
	var wanted string
	switch flag.(type) {
	case *cli.IntFlag:
		wanted = "a whole number"
		_, err = strconv.Atoi(value)
	case *cli.Float64Flag:
		wanted = "a number such as 0.5"
		_, err = strconv.ParseFloat(value, 64)
	case *cli.BoolFlag:
		wanted = "true or false"
		_, err = strconv.ParseBool(value)
	}
	if err != nil {
		return fmt.Errorf("%s takes %s, not %q", dashed(flag.Names()[0]), wanted, value)
	}
	return nil
}

// checkFiles counts the files. One too many was most likely meant for the flag before it.
func (c command) checkFiles(files []string, before map[int]cli.Flag) error {
	wanted := len(strings.Fields(c.args))
	if len(files) == wanted || len(files) > wanted && strings.HasSuffix(c.args, "...") {
		return nil
	}
	if len(files) < wanted {
		return fmt.Errorf("%s takes %s, but got %s", c.name, c.args, display.Count(len(files), "argument"))
	}
	return fmt.Errorf("%s takes %s, so %q is one too many%s", c.name, cmp.Or(c.args, "no arguments"), files[wanted], c.remedy(before[wanted]))
}

func (c command) remedy(before cli.Flag) string {
	switch flag := before.(type) {
	case nil:
		if c.flag("data") != nil {
			return "; samples go after --data"
		}
	case *cli.BoolFlag:
		return fmt.Sprintf("; --%s stands alone, or is turned off by --%[1]s=false", flag.Name)
	case *cli.StringSliceFlag:
		return fmt.Sprintf("; --%s takes one %s: repeat the flag for more, and put a glob in quotes", flag.Name, placeholder(flag))
	case cli.DocGenerationFlag:
		return fmt.Sprintf("; %s takes its %s as one word", dashed(flag.Names()[0]), placeholder(flag))
	}
	return ""
}

func (c command) checkRequired(given map[cli.Flag]bool) error {
	for _, f := range c.flags {
		if flag := f.(cli.DocGenerationFlag); f.(cli.RequiredFlag).IsRequired() && !given[f] {
			names := flag.Names()
			return fmt.Errorf("%s needs %s %s", c.name, dashed(names[len(names)-1]), placeholder(flag))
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

func (c command) visibleFlags() []cli.Flag { return (&cli.Command{Flags: c.flags}).VisibleFlags() }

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
