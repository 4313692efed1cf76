package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress draws a bar on a terminal, once a run has lasted long enough to need one.
// A bar that cannot be drawn is no reason to stop, so its errors are dropped.
type progress struct {
	// terminal is nil where nothing should be drawn.
	terminal io.Writer
	next     time.Time
	bar      *progressbar.ProgressBar
}

func newProgress(stderr io.Writer) *progress {
	p := &progress{}
	p.clear()
	if f, ok := stderr.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.terminal = f
	}
	return p
}

// update is an sm90.Options.Progress.
func (p *progress) update(done, total int64) {
	if p.terminal == nil || time.Now().Before(p.next) {
		return
	}
	if total <= 0 {
		total = -1 // a spinner
	}
	if p.bar == nil || p.bar.GetMax64() != total || p.bar.IsFinished() {
		p.clear()
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.terminal),
			progressbar.OptionSetDescription("simulating"),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done)
	p.next = time.Now().Add(100 * time.Millisecond)
}

// clear takes the bar off the screen, until more work has lasted long enough.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.bar, p.next = nil, time.Now().Add(500*time.Millisecond)
}

// tellDoubt names a loop that may never end, while it runs. It writes over a progress bar, which then draws itself again.
func (a *app) tellDoubt(doubt string) {
	if newProgress(a.stderr).terminal != nil {
		doubt = "\rhopsim: " + doubt
	} else {
		doubt = "hopsim: " + doubt
	}
	fmt.Fprintln(a.stderr, doubt)
}
