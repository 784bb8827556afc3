// Command qtool quantizes, checks and inspects TFLite models. Run "qtool help" for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// patience is how long a command has, after a signal, to stop by itself. A single op or pass may take far longer.
const patience = 500 * time.Millisecond

func main() {
	args, signals := os.Args[1:], []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	supervise(args, signals)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	ended := make(chan error, 3)
	go func() { ended <- execute(ctx, args) }()
	go func() { ended <- watchMemory(args) }()
	context.AfterFunc(ctx, func() {
		time.Sleep(patience)
		ended <- ctx.Err()
	})
	if err := <-ended; err != nil && ctx.Err() != nil {
		fail(errInterrupted, args)
	} else if err != nil {
		fail(err, args)
	}
}
