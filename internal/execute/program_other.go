//go:build !linux

package execute

import (
	"context"
	"errors"

	"github.com/hopsim/hopsim/sm90"
)

func runProgram(context.Context, Options, *sm90.Preset, *journal) (ending, error) {
	return ending{}, errors.New("exec needs Linux, or WSL on Windows; a launch that it saved there with --save runs anywhere with hopsim run")
}
