package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/internal/waiver"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// gateFlags decide what fails run and exec, and write the findings for a pull request.
type gateFlags struct {
	ignore                 []string
	failOn, maxTime, sarif string
	limit                  time.Duration
}

func defineIgnore(flags *pflag.FlagSet, waivers *[]string) {
	flags.StringArrayVar(waivers, "ignore", nil, "waive the findings of `CODE[@FILE[:LINE]]`; repeatable")
}

func checkIgnore(waivers []string) error {
	for _, text := range waivers {
		if err := new(waiver.List).Add(text); err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
	}
	return nil
}

func (f *gateFlags) define(flags *pflag.FlagSet) {
	defineIgnore(flags, &f.ignore)
	flags.StringVar(&f.failOn, "fail-on", string(sim.Error), "exit with 1 on a finding of `SEVERITY` or worse: error, warning or note")
	flags.StringVar(&f.maxTime, "max-time", "", "exit with 1 if the simulated time is over `TIME`, such as 25us")
	flags.StringVar(&f.sarif, "sarif", "", "write the findings to `FILE` as SARIF, for code review")
}

// severities lists them, the worst first.
func severities() []sim.Severity { return []sim.Severity{sim.Error, sim.Warning, sim.Note} }

// prepare checks the flags, and that the SARIF file can be written.
func (f *gateFlags) prepare(a *app, flags *pflag.FlagSet, o sm90.Options) (err error) {
	given := f.failOn
	f.failOn = strings.TrimSuffix(strings.ToLower(f.failOn), "s")
	if !slices.Contains(severities(), sim.Severity(f.failOn)) {
		return fmt.Errorf("--fail-on takes error, warning or note, not %q", given)
	}
	if flags.Changed("max-time") {
		// Reports put a space before the unit.
		f.limit, err = time.ParseDuration(strings.ReplaceAll(strings.ToLower(f.maxTime), " ", ""))
		if err != nil || f.limit <= 0 {
			return fmt.Errorf("--max-time takes a time with its unit, such as 800ns, 25us or 1.5ms, not %q", f.maxTime)
		}
		if o.Schedule != 0 {
			return errors.New("under --schedule the time predicts nothing, so --max-time cannot judge it; drop one of them")
		}
	}
	return errors.Join(checkIgnore(f.ignore), a.prepareFile(flags, "sarif"))
}

// checks gives a check for each of --fail-on and --max-time that is in force.
func (f *gateFlags) checks(findings []sim.Finding, seconds float64) (checks []workloads.Check) {
	if least := sim.Severity(f.failOn); least != sim.Error {
		c := workloads.Check{Name: "fail-on", Unit: "findings"}
		for _, finding := range findings {
			if slices.Index(severities(), finding.Severity) <= slices.Index(severities(), least) {
				c.Simulated++
			}
		}
		c.OK = c.Simulated == 0
		if !c.OK {
			c.Detail = fmt.Sprintf("--fail-on %s allows no %[1]s; mend each one, or waive it with --ignore", least)
		}
		checks = append(checks, c)
	}
	if f.limit != 0 {
		c := workloads.Check{Name: "max-time", ExpectedMax: new(f.limit.Nanoseconds()), Simulated: int64(math.Ceil(seconds * 1e9)), Unit: "ns"}
		c.OK = c.Simulated <= *c.ExpectedMax
		if !c.OK {
			c.Detail = fmt.Sprintf("the time is %d ns, over the %s of --max-time", c.Simulated, f.maxTime)
		}
		checks = append(checks, c)
	}
	return checks
}

// writeSARIF gives the function that writes the file of --sarif, with paths from the current folder.
func writeSARIF(review reports.Review) func(io.Writer) error {
	return func(w io.Writer) (err error) {
		review.Root, err = os.Getwd()
		if err != nil {
			return err
		}
		review.Subject, err = filepath.Abs(review.Subject)
		if err != nil {
			return err
		}
		return reports.SARIF(w, review)
	}
}
