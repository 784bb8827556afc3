package main

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/urfave/cli/v2"
)

const referenceIntro = `# Commands

<!-- Generated from the commands: UPDATE=1 go test ./cmd/qtool -run Reference -->

Flags may stand before or after the file names, and all that follows ´--´ is a file name. Results go to standard output;
progress and warnings go to standard error. An output file appears whole or not at all, and may not be one of the inputs.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 1 | A failure, or Ctrl-C |
| 2 | Wrong usage |
| 3 | A missed accuracy budget or target rule |

´--json´ prints one object, with the fields listed under each command and ´text´, which is what the command prints without
the flag. A number that is unknown or not finite is ´null´. A field marked ? is left out when it has nothing to say.

A missed budget or target rule prints its result all the same. Any other failure, wrong usage and Ctrl-C included, prints
the object below instead, and its message still goes to standard error.

%s
´NO_COLOR´ turns colour off. ´QTOOL_PROGRESS=lines´ replaces the progress bar by lines of the form ´progress: DONE/TOTAL STAGE´.
`

const fieldsHeading = "| JSON field | Type | Meaning |\n|---|---|---|\n"

func TestReferenceIsCurrent(t *testing.T) {
	r := reference{t: t, described: map[reflect.Type]string{}}
	before, after, _ := strings.Cut(strings.ReplaceAll(referenceIntro, "´", "`"), "%s")
	r.WriteString(before + fieldsHeading)
	r.fields("failure", "", reflect.TypeFor[failure]())
	r.WriteString(after + "\n| Command | What it does |\n|---|---|\n")
	for _, name := range commandNames() {
		r.row(link(name), commands[name].summary)
	}
	for _, name := range commandNames() {
		r.command(commands[name])
	}
	for _, group := range sharedGroups {
		fmt.Fprintf(&r, "\n## %s\n", group.title)
		r.flags(group.flags)
	}
	golden.File(t, "../../docs/commands.md", r.String())
}

type reference struct {
	strings.Builder
	t *testing.T
	// described says where the fields of a struct have been listed.
	described map[reflect.Type]string
}

func link(title string) string {
	return fmt.Sprintf("[%s](#%s)", title, strings.ReplaceAll(strings.ToLower(title), " ", "-"))
}

func (r *reference) row(cells ...string) {
	for _, cell := range cells {
		r.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	r.WriteString("|\n")
}

func (r *reference) command(c command) {
	fmt.Fprintf(r, "\n## %s\n\n`%s`: %s.\n\n", c.name, c.usage(), c.summary)
	if c.about != "" {
		r.WriteString(c.about + "\n\n")
	}
	fmt.Fprintf(r, "```sh\n%s\n```\n", strings.Join(c.examples, "\n"))
	own, shared := c.groups()
	var groups []string
	for _, group := range shared {
		groups = append(groups, link(strings.ToLower(group.title)))
	}
	r.flags(own)
	if groups != nil {
		fmt.Fprintf(r, "\nIt also takes: %s.\n", strings.Join(groups, ", "))
	}
	if (c.result != nil) != (c.flag("json") != nil) {
		r.t.Errorf("%s must have both --json and a result, or neither", c.name)
	}
	if c.result != nil {
		r.WriteString("\n" + fieldsHeading)
		_, result := describeType(reflect.TypeOf(c.result))
		r.fields(c.name, "", result)
	}
}

func (r *reference) flags(flags []cli.Flag) {
	if len(flags) > 0 {
		r.WriteString("\n| Flag | Meaning | Default |\n|---|---|---|\n")
	}
	for _, flag := range flags {
		form, meaning, initial := describeFlag(flag)
		r.row("`"+form+"`", meaning, initial)
	}
}

func (r *reference) fields(command, prefix string, t reflect.Type) {
	for _, f := range jsonFields(t) {
		path, meaning := prefix+f.key, f.Tag.Get("doc")
		if meaning == "" {
			r.t.Errorf("the field %s of %s has no doc tag", path, command)
		}
		kind, inner := describeType(f.Type)
		if f.optional {
			kind += " ?"
		}
		if where, seen := r.described[inner]; seen {
			meaning, inner = meaning+"; its fields are those of "+where, nil
		}
		r.row("`"+path+"`", kind, meaning)
		if inner != nil {
			r.described[inner] = fmt.Sprintf("`%s` in %s", path, link(command))
			r.fields(command, path+".", inner)
		}
	}
}

// describeType names a JSON type, and gives the struct inside it, if there is one.
func describeType(t reflect.Type) (name string, inner reflect.Type) {
	switch kind := t.Kind(); {
	case marshalsItself(t), kind == reflect.String:
		return "text", nil
	case kind == reflect.Bool:
		return "boolean", nil
	case kind == reflect.Struct:
		return "object", t
	case kind == reflect.Pointer:
		return describeType(t.Elem())
	case kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		name, inner = describeType(t.Elem())
		return map[bool]string{true: "map to ", false: "list of "}[kind == reflect.Map] + name, inner
	}
	return "number", nil
}
