package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const bashCompletion = `_qtool() { COMPREPLY=($(qtool completion bash --line "${COMP_LINE:0:$COMP_POINT}")); }
complete -o default -F _qtool qtool`

var completionScripts = map[string]string{
	"bash": bashCompletion,
	"zsh":  "autoload -U compinit bashcompinit && compinit && bashcompinit\n" + bashCompletion,
	"fish": `complete -c qtool -a '(qtool completion fish --line (commandline -cp))'`,
}

func init() {
	register(command{
		name: "completion", args: "SHELL", summary: "print a script that completes commands and flags in bash, zsh or fish",
		about:    "Put the line for your shell in its start-up file.",
		examples: []string{`eval "$(qtool completion bash)"`, `eval "$(qtool completion zsh)"`, "source (qtool completion fish | psub)"},
		flags:    []cli.Flag{&cli.StringFlag{Name: "line", Hidden: true}},
		run:      runCompletion,
	})
}

func runCompletion(c *call) error {
	script, known := completionScripts[c.Args().First()]
	switch {
	case !known:
		return usageError("there is no completion for %q, only for bash, zsh and fish", c.Args().First())
	case c.IsSet("line"):
		return printText(strings.Join(complete(c.String("line")), "\n"))
	}
	return printText(script)
}

// complete lists the words that could end a command line. Where it lists none, the shell offers files.
func complete(line string) []string {
	words := strings.Fields(line + "\x00") // The mark keeps a last word that is still empty.
	if len(words) < 2 {
		return nil
	}
	begun, before := strings.TrimSuffix(words[len(words)-1], "\x00"), words[len(words)-2]
	c := commands[words[1]]
	var candidates []string
	switch flag, chooses := c.flag(strings.TrimPrefix(before, "--")).(*choice); {
	case len(words) == 2 || words[1] == "help":
		candidates = commandNames()
	case chooses:
		candidates = slices.Clone(flag.words)
	case strings.HasPrefix(begun, "-"):
		candidates = c.flagNames()
	}
	return slices.DeleteFunc(candidates, func(word string) bool { return !strings.HasPrefix(word, begun) })
}
