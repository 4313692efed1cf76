package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// pictureFlags are the flags of run that need a recording.
type pictureFlags struct {
	html, trace, plots string
	formats, ctas      []string
}

func (f *pictureFlags) define(flags *pflag.FlagSet) {
	flags.StringVar(&f.html, "html", "", "write the report and its pictures to `FILE`, as one page that works offline")
	flags.StringVar(&f.trace, "trace", "", "write warps, copies and barriers to `FILE`, as Chrome trace JSON for Perfetto")
	flags.StringVar(&f.plots, "plots", "", "write the pictures to `DIR`")
	flags.StringSliceVar(&f.formats, "plot-format", []string{"svg", "png"}, "draw --plots in these `FORMATS`: svg, png, pdf")
	flags.StringSliceVar(&f.ctas, "ctas", nil, "trace and draw the CTAs in `LIST`, such as 0,4-7, and not the first cluster")
}

// prepare checks the flags and that their paths can be written, and sets the recording options that they need.
func (f *pictureFlags) prepare(a *app, flags *pflag.FlagSet, o *sm90.Options) (err error) {
	o.Record = flags.Changed("html") || flags.Changed("trace") || flags.Changed("plots") || a.viewer != nil
	switch {
	case flags.Changed("ctas") && !o.Record:
		return errors.New("--ctas chooses what --trace, --html and --plots show; add one of them")
	case flags.Changed("plot-format") && !flags.Changed("plots"):
		return errors.New("--plot-format needs --plots DIR")
	}
	if _, err := reports.Plots(&workloads.Result{}, f.formats...); err != nil {
		return fmt.Errorf("--plot-format: %w", err)
	}
	o.RecordCTAs, err = parseCTAs(f.ctas)
	if err != nil {
		return fmt.Errorf("--ctas: %w", err)
	}
	return errors.Join(prepareFolders(flags, "plots"), a.prepareFile(flags, "html", "trace"))
}

func parseCTAs(items []string) (ctas []int64, err error) {
	for _, item := range items {
		from, to, isRange := strings.Cut(strings.Replace(item, "..", "-", 1), "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.ParseUint(strings.TrimSpace(from), 10, 63)
		last, badLast := strconv.ParseUint(strings.TrimSpace(to), 10, 63)
		if badFirst != nil || badLast != nil || last < first {
			return nil, fmt.Errorf("%q is not an index or a range such as 4-7; CTAs count from 0, x fastest", item)
		}
		for i := first; i <= last; i++ {
			if !slices.Contains(ctas, int64(i)) {
				ctas = append(ctas, int64(i))
			}
			if len(ctas) > sm90.MaxRecordedCTAs {
				return nil, fmt.Errorf("choose at most %d CTAs", sm90.MaxRecordedCTAs)
			}
		}
	}
	return ctas, nil
}

func (f *pictureFlags) stage(ctx context.Context, a *app, r *workloads.Result) error {
	if f.html != "" {
		if err := a.files.stage(ctx, f.html, func(w io.Writer) error { return reports.HTML(w, r) }); err != nil {
			return err
		}
	}
	if f.trace != "" {
		if err := a.files.stage(ctx, f.trace, func(w io.Writer) error { return reports.Trace(w, r) }); err != nil {
			return err
		}
	}
	if f.plots == "" {
		return nil
	}
	plots, err := reports.Plots(r, f.formats...)
	if err != nil {
		return err
	}
	return a.files.stagePlots(ctx, f.plots, plots)
}

// noteUnrecorded tells the user which of the chosen CTAs never ran: a sample left them out, or the kernel stopped
// first.
func noteUnrecorded(w io.Writer, chosen []int64, r *workloads.Result) {
	missing := slices.DeleteFunc(slices.Clone(chosen), func(index int64) bool {
		return slices.ContainsFunc(r.CTAs, func(c sm90.RecordedCTA) bool { return c.Index == index })
	})
	if len(missing) > 0 {
		fmt.Fprintf(w, "hopsim: --ctas: %v never began in this run, so nothing shows them\n", missing)
	}
}
