// Hopsim simulates the memory subsystem of NVIDIA Hopper GPUs. Run "hopsim --help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/hopsim/hopsim/internal/spin"
)

// Exit statuses.
const (
	exitOK          = 0
	exitFault       = 1 // the kernel is at fault, and the report says how
	exitError       = 2 // hopsim could not do the job
	exitInterrupted = 130
)

// errFault ends a command whose report has already said what is wrong with the kernel.
var errFault = errors.New("the kernel is at fault")

// errRefused ends a command that has already said what hopsim could not do.
var errRefused = errors.New("hopsim could not do the job")

// app is what a command may touch.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	files          outputFiles
	// viewer is nil except in the playground's engine.
	viewer *viewer
}

// hopsim runs a command line and returns its exit status.
func hopsim(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	ctx = spin.WithListener(ctx, a.tellDoubt)
	if file, ok := stdin.(*os.File); ok {
		// Standard input may come from a file, which is then an input like any other.
		info, _ := file.Stat()
		a.files.inputs = map[string]fs.FileInfo{stdinName: info}
	}
	return a.supervise(ctx, func() error { return a.dispatch(ctx, args) })
}

// supervise turns the way that work ends into a message and a status.
// Once ctx is cancelled it returns even if work is blocked, on standard input say.
func (a *app) supervise(ctx context.Context, work func() error) int {
	defer a.files.discard()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if v := recover(); v != nil {
				done <- fmt.Errorf("internal error: %v\nThis is a bug in hopsim. Please report it with the command, the spec and this trace.\n\n%s", v, debug.Stack())
			}
		}()
		done <- work()
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(300 * time.Millisecond):
			err = ctx.Err()
		}
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFault):
		return exitFault
	case errors.Is(err, errRefused):
		return exitError
	case ctx.Err() != nil:
		fmt.Fprintln(a.stderr, "hopsim: interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(a.stderr, "hopsim:", err)
	return exitError
}
