// Command qtool quantizes, checks and inspects TFLite models. Run "qtool help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/urfave/cli/v2"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitMissed  = 3
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	err := execute(ctx, os.Args[1:])
	if err == nil {
		return
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, highlight("qtool:", red), display.Text(err.Error()))
	if coded, ok := errors.AsType[cli.ExitCoder](err); ok {
		os.Exit(coded.ExitCode())
	}
	os.Exit(exitFailure)
}

// usageError is an error for a command line that is wrong whatever the files hold.
func usageError(format string, args ...any) error {
	return cli.Exit(fmt.Errorf(format, args...), exitUsage)
}

// missedError is an error for a missed accuracy budget or target rule.
func missedError(format string, args ...any) error {
	return cli.Exit(fmt.Errorf(format, args...), exitMissed)
}
