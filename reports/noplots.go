//go:build noplots

package reports

import (
	"errors"
	"io"

	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/calibration"
)

// File stands for a picture that this build cannot draw. Writing it is an error.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// Plots, SweepPlots and AccuracyPlots let a program that could ask for slides be built without them.
func Plots(*workloads.Result, ...string) ([]File, error) { return undrawn(), nil }
func SweepPlots(*workloads.SweepResult) []File           { return undrawn() }
func AccuracyPlots(*calibration.Report) []File           { return undrawn() }

func undrawn() []File {
	return []File{{"plots", func(io.Writer) error { return errors.New("this build of hopsim draws no plots") }}}
}
