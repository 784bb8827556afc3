package main

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/urfave/cli/v2"
)

var errHelp = errors.New("help is wanted")

// arrange moves a command's flags ahead of its files, where the flag parser needs them, and counts the files.
func (c command) arrange(args []string) ([]string, error) {
	var flags, files []string
	before := map[int]cli.Flag{} // by the position of the file that it stands just before
	for ; len(args) > 0; args = args[1:] {
		arg, bare := args[0], strings.TrimLeft(args[0], "-")
		name, _, hasValue := strings.Cut(bare, "=")
		switch flag := c.flag(name); {
		case arg == "--":
			files, args = append(files, args[1:]...), args[:1]
		case arg == "--help" || arg == "-h":
			return nil, errHelp
		case arg == "-" || arg == bare:
			files = append(files, arg)
		case flag == nil:
			return nil, fmt.Errorf("%s has no flag %s%s", c.name, dashed(name), suggest.Hint(dashed(name), c.flagNames()))
		case hasValue || !flag.TakesValue():
			flags, before[len(files)] = append(flags, "--"+flag.Names()[0]+decimal(flag, bare[len(name):])), flag
		case len(args) == 1 || strings.HasPrefix(args[1], "-") && c.flag(strings.TrimLeft(args[1], "-")) != nil:
			return nil, fmt.Errorf("%s needs %s after it", arg, placeholder(flag))
		default:
			flags, before[len(files)], args = append(flags, "--"+flag.Names()[0], decimal(flag, args[1])), flag, args[1:]
		}
	}
	return slices.Concat(flags, []string{"--"}, files), c.checkFiles(files, before)
}

var leadingZeros = regexp.MustCompile(`^(=?[+-]?)0[0_]*(\d)`)

// decimal drops the zeros before a whole number, for which the flag parser would take it to be octal.
func decimal(flag cli.Flag, value string) string {
	if _, whole := flag.(*cli.IntFlag); whole {
		return leadingZeros.ReplaceAllString(value, "$1$2")
	}
	return value
}

// complaint matches what the flag parser says of a wrong value and of a missing flag. It names no remedy.
var complaint = regexp.MustCompile(`^(?:invalid (?:boolean )?value (".*") for (?:flag )?-|Required flags? ")([\w-]+)`)

var valueKinds = map[reflect.Type]string{
	reflect.TypeFor[*cli.IntFlag](): "a whole number", reflect.TypeFor[*cli.Float64Flag](): "a number such as 0.5",
	reflect.TypeFor[*cli.BoolFlag](): "true or false",
}

func (c command) reword(err error) error {
	found := complaint.FindStringSubmatch(err.Error())
	if found == nil {
		return err
	}
	value, flag := found[1], c.flag(found[2])
	name := dashed(flag.Names()[len(flag.Names())-1])
	if value == "" {
		return fmt.Errorf("%s needs %s %s", c.name, name, placeholder(flag))
	}
	return fmt.Errorf("%s takes %s, not %s", name, valueKinds[reflect.TypeOf(flag)], value)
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
	return lists.Map(c.visibleFlags(), func(flag cli.Flag) string { return dashed(flag.Names()[0]) })
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
