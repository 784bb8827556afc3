package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"golang.org/x/term"
)

// print writes a command's result to standard output, as its text or, once the command ends, as the fields of --json.
func (c *call) print(result fmt.Stringer) (err error) {
	c.bar.clear()
	if !c.Bool("json") {
		return printText(result.String())
	}
	c.json, err = marshalJSON(result)
	return err
}

// printText writes lines to standard output, with control characters escaped.
func printText(text string) error {
	_, err := fmt.Println(display.Text(strings.TrimSuffix(text, "\n")))
	return err
}

// warn writes each warning to standard error, unless --quiet is given.
func (c *call) warn(warnings ...string) { c.tell(highlight("warning:", yellow), warnings) }

// note is [call.warn] for what needs no remedy.
func (c *call) note(notes ...string) { c.tell("note:", notes) }

func (c *call) tell(prefix string, messages []string) {
	if c.Bool("quiet") {
		return
	}
	for _, message := range messages {
		c.bar.clear()
		fmt.Fprintln(os.Stderr, prefix, display.Text(message))
	}
}

const red, yellow = 31, 33

// highlight colours a word for standard error. A Windows console may not understand the codes.
func highlight(word string, colour int) string {
	if !onTerminal() || os.Getenv("NO_COLOR") != "" || runtime.GOOS == "windows" {
		return word
	}
	return fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", colour, word)
}

func onTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" }
