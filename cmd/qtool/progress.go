package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/schollz/progressbar/v3"
)

const redrawAfter = 100 * time.Millisecond

// progressBar shows one stage at a time on standard error. Its zero value shows nothing yet.
type progressBar struct {
	mutex       sync.Mutex
	bar         *progressbar.ProgressBar
	stage       string
	done, total int
	printed     time.Time
}

// progress returns the callback that moves the bar, or nil off a terminal and with --quiet.
func (c *call) progress() func(stage string, done, total int) {
	switch {
	case c.Bool("quiet"):
		return nil
	case os.Getenv("QTOOL_PROGRESS") == "lines":
		return c.bar.printLine
	case onTerminal():
		return c.bar.show
	}
	return nil
}

// printLine reports progress to a program that draws a bar of its own.
func (p *progressBar) printLine(stage string, done, total int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if stage != p.stage || done == total || time.Since(p.printed) >= redrawAfter {
		fmt.Fprintf(os.Stderr, "progress: %d/%d %s\n", done, total, display.Name(stage))
		p.stage, p.printed = stage, time.Now()
	}
}

func (p *progressBar) show(stage string, done, total int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar == nil || stage != p.stage || total != p.total || done < p.done {
		p.erase()
		p.bar = progressbar.NewOptions(max(total, 1),
			progressbar.OptionSetDescription(display.Short(stage, 30)), progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetWidth(20), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
			progressbar.OptionThrottle(redrawAfter))
	}
	p.stage, p.done, p.total = stage, done, total
	_ = p.bar.Set(done) // A bar that cannot be drawn is no reason to stop the work.
}

func (p *progressBar) clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.erase()
}

func (p *progressBar) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
