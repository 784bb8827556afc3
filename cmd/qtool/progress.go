package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/qtool-dev/qtool/internal/display"
)

const redrawAfter = 100 * time.Millisecond

// progressBar shows one stage at a time on standard error. Its zero value shows nothing yet.
type progressBar struct {
	mutex   sync.Mutex
	stage   string
	printed time.Time
	// begun is when the stage was first shown, and first how far it had then come.
	begun time.Time
	first int
	// drawn is the length of the line on the terminal.
	drawn int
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

// show draws the bar by hand: a library for it links net, and with that glibc, whose threads fail under a ulimit.
func (p *progressBar) show(stage string, done, total int) {
	const width = 20
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case done >= total:
		p.draw("")
	case stage != p.stage || p.drawn == 0 || time.Since(p.printed) >= redrawAfter:
		if stage != p.stage || done < p.first || p.drawn == 0 {
			p.begun, p.first = time.Now(), done
		}
		p.draw(fmt.Sprintf("%s %3d%% |%-*s| %d/%d%s", display.Short(stage, 30), 100*done/total, width, strings.Repeat("█", width*done/total),
			done, total, timeLeft(time.Since(p.begun), done-p.first, total-done)))
		p.stage, p.printed = stage, time.Now()
	}
}

// timeLeft says nothing until the pace is known, or of a short wait.
func timeLeft(took time.Duration, done, left int) string {
	const least = 2 * time.Second
	if took < least || done < 1 {
		return ""
	}
	return fmt.Sprintf(", %v left", (took / time.Duration(done) * time.Duration(left)).Round(time.Second))
}

func (p *progressBar) clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.draw("")
}

// draw replaces the line, and leaves the cursor at its start.
func (p *progressBar) draw(line string) {
	if p.drawn > 0 || line != "" {
		fmt.Fprintf(os.Stderr, "\r%-*s\r", p.drawn, line)
	}
	p.drawn = utf8.RuneCountInString(line)
}
