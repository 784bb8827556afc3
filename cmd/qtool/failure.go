package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/qtool-dev/qtool/internal/atomicfile"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/urfave/cli/v2"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitMissed  = 3
)

var errInterrupted = errors.New("interrupted")

// usageError is an error for a command line that is wrong whatever the files hold.
func usageError(format string, args ...any) error {
	return cli.Exit(fmt.Errorf(format, args...), exitUsage)
}

// missedError is an error for a missed accuracy budget or target rule.
func missedError(format string, args ...any) error {
	return cli.Exit(fmt.Errorf(format, args...), exitMissed)
}

func statusOf(err error) int {
	if coded, ok := errors.AsType[cli.ExitCoder](err); ok {
		return coded.ExitCode()
	}
	return exitFailure
}

// failure is what --json prints in place of a result.
type failure struct {
	Error  string `json:"error" doc:"the message, as on standard error"`
	Status int    `json:"status" doc:"the exit status"`
	Passed bool   `json:"passed" doc:"always false"`
}

func (f failure) String() string { return "qtool: " + f.Error }

// answer says whose JSON goes to standard output. A command may still be running when the process fails.
var answer atomic.Int32

const (
	unanswered = iota
	answeredByResult
	answeredByFailure
)

// printResult prints a command's JSON, unless the process has already failed.
func printResult(json []byte) error {
	if answer.Swap(answeredByResult) == answeredByFailure {
		return nil
	}
	return printText(string(json))
}

// fail ends the process with an error.
func fail(err error, args []string) {
	atomicfile.Abandon()
	f := failure{Error: display.Text(err.Error()), Status: statusOf(err)}
	fmt.Fprintln(os.Stderr, highlight("qtool:", red), f.Error)
	if wantsJSON(args) && answer.CompareAndSwap(unanswered, answeredByFailure) {
		json, _ := marshalJSON(f) // It has nothing that could fail.
		_ = printText(string(json))
	}
	os.Exit(f.Status)
}

// wantsJSON looks for --json in a command line that may be too wrong to parse.
func wantsJSON(args []string) (wanted bool) {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if name, value, _ := strings.Cut(arg, "="); name == "--json" || name == "-json" {
			on, err := strconv.ParseBool(value)
			wanted = on || err != nil
		}
	}
	return wanted
}
