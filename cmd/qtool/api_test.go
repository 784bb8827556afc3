package main

import (
	"reflect"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
)

func TestCommandsKeepTheirPromises(t *testing.T) {
	lines := fieldLines("failure json ", reflect.TypeFor[failure]())
	for name, c := range commands {
		lines = append(lines, name)
		for _, flag := range c.visibleFlags() {
			for _, spelling := range flag.Names() {
				lines = append(lines, name+" flag "+spelling)
			}
			if flag, ok := flag.(*choice); ok {
				for _, word := range flag.words {
					lines = append(lines, name+" flag "+flag.Names()[0]+" "+word)
				}
			}
		}
		if c.result != nil {
			_, result := describeType(reflect.TypeOf(c.result))
			lines = append(lines, fieldLines(name+" json ", result)...)
		}
	}
	golden.Listing(t, "../../api/commands.txt", lines)
}

func fieldLines(prefix string, t reflect.Type) (lines []string) {
	for _, f := range jsonFields(t) {
		kind, inner := describeType(f.Type)
		lines = append(lines, prefix+f.key+": "+kind)
		if inner != nil {
			lines = append(lines, fieldLines(prefix+f.key+".", inner)...)
		}
	}
	return lines
}
