// Command qtool quantizes, checks and inspects TFLite models. Run "qtool help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/qtool-dev/qtool/internal/atomicfile"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/urfave/cli/v2"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitMissed  = 3
)

// patience is how long a command has, after a signal, to stop by itself. A single op or pass may take far longer.
const patience = 500 * time.Millisecond

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	ended := make(chan error, 2)
	go func() { ended <- execute(ctx, os.Args[1:]) }()
	context.AfterFunc(ctx, func() {
		time.Sleep(patience)
		ended <- ctx.Err()
	})
	err := <-ended
	if err == nil {
		return
	}
	if ctx.Err() != nil {
		atomicfile.Abandon()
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
