package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/urfave/cli/v2"
)

// flagGroup is a run of flags that the help and the manual show under one title.
type flagGroup struct {
	title string
	flags []cli.Flag
}

var sharedGroups = []flagGroup{
	{"Recipe flags", recipeFlags}, {"Data flags", dataFlags}, {"Runtime flags", runtimeFlags}, {"Model flags", modelFlags},
}

// groups divides a command's flags into its own and the shared groups that it has whole.
func (c command) groups() (own []cli.Flag, shared []flagGroup) {
	own = c.visibleFlags()
	for _, group := range sharedGroups {
		rest := slices.DeleteFunc(slices.Clone(own), func(f cli.Flag) bool { return slices.Contains(group.flags, f) })
		if len(rest)+len(group.flags) == len(own) {
			own, shared = rest, append(shared, group)
		}
	}
	return own, shared
}

func overview() string {
	rows := lists.Map(commandNames(), func(name string) []string { return []string{"", name, commands[name].summary} })
	return "qtool quantizes TFLite models, and checks what it cost.\n\n  " + commands["quantize"].examples[0] +
		"\n\nCommands:\n" + display.Table(rows) + "\n\"qtool COMMAND --help\" explains one. \"qtool --version\" prints the version."
}

func (c command) usage() string { return strings.TrimSpace("qtool " + c.name + " " + c.args) }

func (c command) help() string {
	text := fmt.Sprintf("%s: %s.\n\n%s\n\nExamples:\n  %s\n", c.usage(), c.summary, strings.TrimSpace(c.about), strings.Join(c.examples, "\n  "))
	own, shared := c.groups()
	for _, group := range append([]flagGroup{{"Flags", own}}, shared...) {
		if len(group.flags) > 0 {
			text += "\n" + group.title + ":\n"
		}
		for _, flag := range group.flags {
			form, meaning, initial := describeFlag(flag)
			if initial != "" && initial != required {
				initial = "default: " + initial
			}
			if initial != "" {
				meaning += " (" + initial + ")"
			}
			text += display.Wrap(fmt.Sprintf("  %-26s  ", form), strings.ReplaceAll(meaning, "`", ""))
		}
	}
	return text
}

const required = "required"

// describeFlag gives how a flag is typed, what it does, and what holds without it.
func describeFlag(f cli.Flag) (form, meaning, initial string) {
	flag := f.(cli.DocGenerationFlag)
	names := lists.Map(flag.Names(), dashed)
	form, initial = strings.Join(names, ", "), strings.Trim(flag.GetDefaultText(), `"`)
	if flag.TakesValue() {
		form += " " + placeholder(flag)
	} else if f.(*cli.BoolFlag).Value {
		form, initial = form+"=BOOL", "true"
	} else {
		initial = ""
	}
	if f.(cli.RequiredFlag).IsRequired() {
		initial = required
	}
	return form, flag.GetUsage(), initial
}

var backquoted = regexp.MustCompile("`.+?`")

// placeholder is the word that stands for a flag's value, which its usage has in backquotes.
func placeholder(flag cli.DocGenerationFlag) string {
	return cmp.Or(strings.Trim(backquoted.FindString(flag.GetUsage()), "`"), "VALUE")
}
