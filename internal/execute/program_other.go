//go:build !linux

package execute

import (
	"context"
	"errors"

	"github.com/hopsim/hopsim/sm90"
)

var errNeedsLinux = errors.New("exec needs Linux, or WSL on Windows; a launch that it saved there with --save runs anywhere with hopsim run")

func runProgram(context.Context, Options, *sm90.Preset, *journal) (ending, error) {
	return ending{}, errNeedsLinux
}

// Dependencies needs Linux too.
func Dependencies(context.Context, Options) ([]string, error) { return nil, errNeedsLinux }
