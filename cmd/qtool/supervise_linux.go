package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"runtime"
	"strconv"
	"syscall"

	"github.com/qtool-dev/qtool/internal/memory"
)

// stderrVariable marks the supervised process, and gives it the descriptor of the user's standard error.
// Its own leads to the supervisor, since that is where Go writes its last words.
const stderrVariable = "QTOOL_SUPERVISED_STDERR"

// refusedMemory matches what Go says when the system refuses it memory.
var refusedMemory = regexp.MustCompile(`(?m)^(fatal error|runtime): .*(out of memory|cannot allocate memory|failed to reserve)`)

// supervise runs the command in a second process if memory is capped, and ends this one as that ends.
// A Go program cannot outlive an allocation that the system refuses, so only another can put that in plain words.
// It returns if this process is to do the work.
func supervise(args []string, signals []os.Signal) {
	if descriptor, err := strconv.Atoi(os.Getenv(stderrVariable)); err == nil {
		os.Stderr = os.NewFile(uintptr(descriptor), os.Stderr.Name())
		return
	}
	limit := memory.Available()
	if !limit.Cap {
		return
	}
	var lastWords bytes.Buffer
	worker, err := startWorker(&lastWords, signals)
	if err != nil { // as under an emulator
		return
	}
	_ = worker.Wait() // Its status says more.
	status := worker.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case status.Signal() == syscall.SIGKILL:
		fail(fmt.Errorf("killed, most likely for being %w", outOfMemory(limit, args)), args)
	case status.ExitStatus() != 0 && refusedMemory.Match(lastWords.Bytes()):
		fail(outOfMemory(limit, args), args)
	case status.Signal() == syscall.SIGPIPE:
		os.Exit(128 + int(syscall.SIGPIPE))
	case status.Signaled(): // It had not yet begun to listen.
		fail(errInterrupted, args)
	}
	_, _ = lastWords.WriteTo(os.Stderr)
	os.Exit(status.ExitStatus())
}

func startWorker(lastWords *bytes.Buffer, signals []os.Signal) (*exec.Cmd, error) {
	program, errProgram := os.Executable()
	stderr, errStderr := syscall.Dup(syscall.Stderr) // ExtraFiles would displace a descriptor that the user passes.
	if err := errors.Join(errProgram, errStderr); err != nil {
		return nil, err
	}
	worker := &exec.Cmd{
		Path: program, Args: os.Args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: lastWords,
		Env:         append(os.Environ(), fmt.Sprint(stderrVariable, "=", stderr)),
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}
	runtime.LockOSThread() // Pdeathsig comes when the thread ends.
	received := make(chan os.Signal, 1)
	signal.Notify(received, signals...)
	if err := worker.Start(); err != nil {
		return nil, err
	}
	go func() { _ = worker.Process.Signal(<-received) }()
	return worker, nil
}
