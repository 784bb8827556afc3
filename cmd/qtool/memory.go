package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/tflite"
)

var (
	// allowed is the memory that the command may take, once it has begun.
	allowed atomic.Pointer[memory.Limit]
	// userSoftLimit is that of GOMEMLIMIT.
	userSoftLimit = debug.SetMemoryLimit(-1)
)

// allow sets what the command may take. The collector aims a fifth lower, for it cannot act at once.
func allow(limit memory.Limit) {
	allowed.Store(&limit)
	debug.SetMemoryLimit(min(userSoftLimit, int64(limit.Bytes/5*4)))
}

func (c *call) measureMemory() {
	if bytes := c.Int("max-memory-bytes"); bytes > 0 {
		allow(memory.Limit{Bytes: bytes, Whole: bytes, Source: "--max-memory-bytes"})
	} else {
		allow(memory.Available())
	}
	tflite.MaxAppendedBytes = c.limit(appendedBound)
}

// watchMemory returns once the process holds nearly all that it may, even without its garbage.
// The system would soon kill it, and perhaps its whole container, without a word.
func watchMemory(args []string) error {
	for garbage := (collector{percent: 100}); ; garbage.pace() {
		time.Sleep(10 * time.Millisecond)
		limit := allowed.Load()
		full := func() bool { return limit != nil && memory.Held() > limit.Bytes/20*19 }
		if !full() {
			continue
		}
		if debug.FreeOSMemory(); full() {
			return outOfMemory(*limit, args)
		}
	}
}

// savings lists ways to run samples in less memory, for the commands that have the flag.
var savings = []struct{ flag, advice string }{{"effort", "--effort fast"}, {"threads", "--threads 1"}}

func outOfMemory(limit memory.Limit, args []string) error {
	var advice []string
	line := strings.ReplaceAll(strings.Join(args, " "), "=", " ") + " "
	has := func(words string) bool { return strings.Contains(line, words+" ") }
	for _, s := range savings {
		if (has("--data") || has("--eval")) && commands[args[0]].flag(s.flag) != nil && !has(s.advice) {
			advice = append(advice, s.advice)
		}
	}
	text := "out of memory: " + describeMemory(limit) + "; give qtool more"
	if advice != nil {
		text += ", or try " + strings.Join(advice, " ")
	}
	return errors.New(text)
}

func describeMemory(limit memory.Limit) string {
	return fmt.Sprintf("%s allows %s", limit.Source, display.Bytes(limit.Whole))
}

// memoryBound is a limit whose default is lower where memory is short.
type memoryBound struct {
	flag    string
	initial int
	// cost is the bytes of memory to allow for each unit of the limit.
	cost int
}

var (
	tensorBound   = memoryBound{"max-tensor-bytes", 1 << 30, 1}
	arenaBound    = memoryBound{"max-arena-bytes", 4 << 30, 1}
	pixelBound    = memoryBound{"max-pixels", dataset.DefaultMaxPixels, 8}
	appendedBound = memoryBound{"max-appended-bytes", tflite.MaxAppendedBytes, 4}
)

const orLess = ", or less if memory is short"

// limit gives the flag's value, or else its default in the memory that there is.
func (c *call) limit(b memoryBound) int {
	if c.IsSet(b.flag) {
		return c.Int(b.flag)
	}
	if fits := allowed.Load().Bytes / b.cost; fits < b.initial {
		c.lowered = append(c.lowered, "--"+b.flag)
		return max(fits, 1)
	}
	return b.initial
}

// blameMemory rewords an error that lack of memory caused. Raising a limit that memory set would not help by itself.
func (c *call) blameMemory(err error) error {
	switch {
	case errors.Is(err, syscall.ENOMEM):
		return outOfMemory(*allowed.Load(), nil)
	case err != nil && slices.ContainsFunc(c.lowered, func(flag string) bool { return strings.Contains(err.Error(), flag) }):
		return fmt.Errorf("%w, but first give qtool more memory: %s", err, describeMemory(*allowed.Load()))
	}
	return err
}
