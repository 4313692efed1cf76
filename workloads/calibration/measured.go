package calibration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sm90"
)

// ProbeReport holds a run of the probes on a real GPU against hopsim's predictions. See docs/probes.md.
type ProbeReport struct {
	// Card is the driver's name for the GPU, and GPU the preset that stands for it.
	Card     string  `json:"card"`
	GPU      string  `json:"gpu"`
	ClockMHz float64 `json:"clock_mhz"`
	// Notes says where the card differs from the preset.
	Notes     []string         `json:"notes"`
	Times     []ProbeTime      `json:"times"`
	Behaviour []ProbeBehaviour `json:"behaviour"`
	// Failed lists what failed on the GPU, and Unknown the rows that hopsim has no prediction for.
	Failed  []ProbeProblem `json:"failed"`
	Unknown []ProbeProblem `json:"unknown"`
	// Absent lists the probes that the file has no result of.
	Absent []string `json:"absent"`
}

// ProbeFamily sums up the times of the probes whose ids agree up to the slash. Its errors are fractions, without their sign.
type ProbeFamily struct {
	Name                  string
	Times                 int
	MeanError, WorstError float64
}

// Families sums up the report's times.
func (r *ProbeReport) Families() (all []ProbeFamily) {
	for _, t := range r.Times {
		name, _, _ := strings.Cut(t.Probe, "/")
		if len(all) == 0 || all[len(all)-1].Name != name {
			all = append(all, ProbeFamily{Name: name})
		}
		f := &all[len(all)-1]
		f.Times++
		f.MeanError += (math.Abs(t.Error) - f.MeanError) / float64(f.Times)
		f.WorstError = max(f.WorstError, math.Abs(t.Error))
	}
	return all
}

// ProbeTime is a time, in ns or cycles.
type ProbeTime struct {
	Probe     string  `json:"probe"`
	Unit      string  `json:"unit"`
	Measured  float64 `json:"measured"`
	Predicted float64 `json:"predicted"`
	// Error is a fraction of Measured, and positive if the predicted time is too long.
	Error float64 `json:"error"`
}

// ProbeBehaviour is an output, a count or a verdict. Of differing words, it holds the first.
type ProbeBehaviour struct {
	Probe     string `json:"probe"`
	Metric    string `json:"metric"`
	Measured  string `json:"measured"`
	Predicted string `json:"predicted"`
	Agrees    bool   `json:"agrees"`
}

// ProbeProblem says why a probe or a row was not compared.
type ProbeProblem struct {
	Probe string `json:"probe"`
	Cause string `json:"cause"`
}

// CompareProbes reads the CSV that probes/run.sh wrote, and simulates each probe in it. gpu names a preset or a preset
// file; if it is empty, the card's name picks one. progress may be nil.
func CompareProbes(ctx context.Context, csv io.Reader, gpu string, progress func(done, total int64)) (*ProbeReport, error) {
	switch {
	case ctx == nil:
		return nil, argument.Missing("context")
	case csv == nil:
		return nil, argument.Missing("reader")
	}
	file, err := readMeasured(csv)
	if err != nil {
		return nil, err
	}
	r := &ProbeReport{
		Notes: []string{}, Times: []ProbeTime{}, Behaviour: []ProbeBehaviour{},
		Failed: []ProbeProblem{}, Unknown: []ProbeProblem{}, Absent: []string{},
	}
	card, err := r.readCard(file, gpu)
	if err != nil {
		return nil, err
	}
	runs, err := r.sortRows(file, card)
	if err != nil {
		return nil, err
	}
	if err := simulateProbes(ctx, runs, progress); err != nil {
		return nil, err
	}
	for _, run := range runs {
		for _, row := range run.rows {
			r.compare(row, run)
		}
	}
	return r, nil
}

// probeCard is what a simulation takes from the file.
type probeCard struct {
	gpu            string
	preset         *sm90.Preset
	sms, registers int
	clockMHz       float64
}

func presetForCard(name string) string {
	has := func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }
	switch {
	case has("GH200"):
		return "gh200"
	case has("H200"):
		return "h200"
	case !has("H100") && !has("H800"):
		return ""
	case has("NVL"):
		return "h100-nvl"
	case has("PCIE"):
		return "h100-pcie"
	}
	return "h100-sxm"
}

func (r *ProbeReport) readCard(file measuredFile, gpu string) (card probeCard, err error) {
	name, ok := file.find("card", "name")
	if !ok {
		if i := slices.IndexFunc(file, func(row measuredRow) bool { return row.metric == "failed" }); i >= 0 && (gpu == "" || file[i].probe == "build") {
			return card, fmt.Errorf("no GPU was identified, because %s failed: %s", file[i].probe, file[i].detail)
		} else if gpu == "" {
			return card, errors.New("no row gives the card's name; name its preset with --gpu")
		}
	}
	card.gpu = cmp.Or(gpu, presetForCard(name.value))
	if card.gpu == "" {
		return card, fmt.Errorf("no preset is for the card %q; name one, or a preset file, with --gpu", name.value)
	}
	card.preset, err = sm90.LoadPreset(card.gpu)
	if err != nil {
		return card, err
	}
	p := card.preset
	fact := func(metric string, low, high, otherwise float64) float64 {
		row, ok := file.find("card", metric)
		if !ok {
			return otherwise
		}
		x, fault := row.within(low, high)
		err = cmp.Or(err, fault)
		return x
	}
	note := func(what string, measured, preset float64) float64 {
		if measured > 0 && math.Abs(measured/preset-1) > 0.005 {
			r.Notes = append(r.Notes, fmt.Sprintf("the card has %.4g %s and the preset %.4g; a preset file can match it", measured, what, preset))
		}
		return measured
	}
	card.sms = int(note("SMs", fact("sms", 1, 256, float64(p.SMs())), float64(p.SMs())))
	note("MiB of L2", fact("l2", 1, 1<<20, 0)/1024, p.L2MiB)
	// HBM moves data on both edges of its clock.
	note("GB/s of HBM", 2*fact("memory_clock", 0, 1e5, 0)*fact("memory_bus", 0, 1e5, 0)/8/1000, p.HBMPeakGBps)
	card.clockMHz = fact("clock", 100, 10000, p.ClockMHz)
	r.Card, r.GPU, r.ClockMHz = name.value, p.Name, card.clockMHz
	return card, err
}

// sortRows gives a run for each probe that has results, in the table's order, and files every other row in r.
func (r *ProbeReport) sortRows(file measuredFile, card probeCard) (runs []*probeRun, err error) {
	probes, byID, failed := allProbes(), map[string]*probeRun{}, map[string]bool{}
	for _, p := range probes {
		byID[p.id] = &probeRun{probe: p, card: card}
	}
	stale := map[string]bool{}
	for _, row := range file {
		switch run := byID[row.probe]; {
		case row.metric == "failed":
			r.Failed, failed[row.probe] = append(r.Failed, ProbeProblem{row.probe, row.detail}), true
		case row.probe == "card" || row.probe == "build":
		case run == nil:
			if !stale[row.probe] {
				r.Unknown = append(r.Unknown, ProbeProblem{row.probe, "this version has no such probe"})
			}
			stale[row.probe] = true
		case row.metric == "definition":
			if row.value != run.definition() {
				r.Unknown = append(r.Unknown, ProbeProblem{row.probe, "it was measured with other settings than this version's"})
				stale[row.probe] = true
			}
		case row.metric == "clock" || row.metric == "registers" || slices.Contains(run.metrics(), row.metric):
			if err := run.add(row); err != nil {
				return nil, err
			}
		default:
			r.Unknown = append(r.Unknown, ProbeProblem{row.probe, fmt.Sprintf("it has no metric %q", row.metric)})
		}
	}
	for _, p := range probes {
		switch run := byID[p.id]; {
		case stale[p.id]:
		case len(run.rows) > 0:
			runs = append(runs, run)
		case !failed[p.id]:
			r.Absent = append(r.Absent, p.id)
		}
	}
	return runs, nil
}

func simulateProbes(ctx context.Context, runs []*probeRun, progress func(done, total int64)) error {
	dir, err := os.MkdirTemp("", "hopsim-probes")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, probeKernels); err != nil {
		return err
	}
	var (
		group errgroup.Group
		mu    sync.Mutex
		done  int64
	)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // A run holds up to half a GiB.
	for _, run := range runs {
		group.Go(func() error {
			run.err = run.simulate(ctx, dir)
			mu.Lock()
			defer mu.Unlock()
			done++
			if progress != nil {
				progress(done, int64(len(runs)))
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
