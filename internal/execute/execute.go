// Package execute runs a program against simulated GPUs, one for each of its processes, and keeps the record of what
// they did. It is `hopsim exec` without the command line, and is not for users.
package execute

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// Options says what to run, and what to keep of it.
type Options struct {
	// Command is the program and its arguments. A program that ends in .cu is compiled first, with NVCCFlags.
	Command, NVCCFlags []string
	// GPU is the name of a preset, or the path of its file.
	GPU string
	// Kernels holds the patterns of the kernels to check and report. None means all.
	Kernels []string
	// OwnFiles holds the patterns of the files to which counters and findings are charged.
	OwnFiles []string
	// Run says how to check them.
	Run sm90.Options
	// Ignore holds the waivers.
	Ignore []string

	// KeepLaunches fills the result's Launches, and KeepNotable fills Record.Notable.
	KeepLaunches, KeepNotable bool
	// SaveFolder, if set, gets a spec for each distinct launch.
	SaveFolder string
	WriteFile  WriteFile

	// The program has these three, and what hopsim and the compiler say goes to Stderr too, unless the last two are set.
	Stdin                    io.Reader
	Stdout, Stderr           io.Writer
	Messages, CompilerOutput io.Writer
	// Progress, if set, is told how far a launch has come, and ClearProgress is called before anything is printed.
	Progress      func(done, total int64)
	ClearProgress func()
}

// WriteFile makes a file whole or not at all.
type WriteFile func(path string, write func(io.Writer) error) error

// Record is a program that has ended.
type Record struct {
	workloads.ProgramResult
	// Notable is the first launch that had an error finding, or else the longest. It is nil if there was none.
	Notable *Capture
	// Inputs lists the source files that the kernels' line tables name.
	Inputs []string
}

// Run runs the program to its end. An error means that it could not be started, or that ctx has ended.
func Run(ctx context.Context, o Options) (*Record, error) {
	preset, err := sm90.LoadPreset(o.GPU)
	if err != nil {
		return nil, err
	}
	if name := strings.ToLower(o.GPU); slices.Contains(sm90.PresetNames(), name) {
		o.GPU = name
	} else {
		o.GPU, err = filepath.Abs(o.GPU)
	}
	if err != nil {
		return nil, err
	}
	j, err := newJournal(o, preset)
	if err != nil {
		return nil, err
	}
	ended, err := runProgram(ctx, o, preset, j)
	if err != nil {
		return nil, err
	}
	return j.close(ended), nil
}

// errNotCompiled is in the error of a .cu file that nvcc refused.
var errNotCompiled = errors.New("did not compile")

// ending is how a program ended.
type ending struct {
	status int
	signal string
}
