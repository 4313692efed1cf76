package execute

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/waiver"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// maxDistinctLaunches bounds the entries of one kernel. A loop counter among the arguments would give one for each launch.
const maxDistinctLaunches = 256

// launchLog groups like launches, for the report and for saving.
type launchLog struct {
	options Options
	preset  *sm90.Preset
	waivers *waiver.List
	entries []*launchEntry
	byKey   map[likeKey]*launchEntry
	// distinct counts the entries of each kernel.
	distinct map[string]int

	notable        *Capture
	notableSeconds float64
	notableFailed  bool
}

type launchEntry struct {
	kernel, saved string
	number        int
	count         int64
	spec          *spec.Spec
	result        *sm90.Result
	registers     workloads.Registers
}

// likeKey is the same for launches of one kernel and shape whose arguments differ only in where their buffers lie.
type likeKey [sha256.Size]byte

func keyOf(o *driver.Outcome) (key likeKey) {
	h := sha256.New()
	fmt.Fprint(h, o.Kernel.Module.Digest, o.Kernel.Entry.Name, o.Grid, o.Block, o.Cluster, o.DynamicSharedBytes)
	args := make([][]byte, len(o.Args))
	for i, arg := range o.Args {
		args[i] = slices.Clone(arg)
	}
	for _, p := range o.Pointers {
		binary.LittleEndian.PutUint64(args[p.Param][p.Offset:], p.Address-p.To.Address)
		fmt.Fprint(h, p.Param, p.Offset, p.To.Bytes, ";")
	}
	for _, arg := range args {
		h.Write(arg)
	}
	h.Sum(key[:0])
	return key
}

func (l *launchLog) add(o *driver.Outcome, note func(string)) error {
	if err := l.keepIfNotable(o); err != nil {
		return err
	}
	if !l.options.KeepLaunches && l.options.SaveFolder == "" {
		return nil
	}
	key, name := keyOf(o), o.Kernel.Name
	if l.byKey[key] == nil && l.distinct[name] >= maxDistinctLaunches {
		note(fmt.Sprintf("%.100s has had %d distinct launches; all its further ones share one entry", name, maxDistinctLaunches))
		key = sha256.Sum256([]byte(name))
	}
	e := l.byKey[key]
	if e == nil {
		e = &launchEntry{kernel: name, number: len(l.entries) + 1}
		l.byKey[key], l.entries = e, append(l.entries, e)
		l.distinct[name]++
	}
	e.count++
	if e.result != nil && len(o.Result.Findings) < len(e.result.Findings) {
		return nil
	}
	worse := e.result == nil || len(o.Result.Findings) > len(e.result.Findings)
	e.result = o.Result
	if !worse {
		return nil
	}
	e.spec = shapeOf(o, l.options.GPU)
	e.spec.Ignore = l.waivers.Covering(o.Result.Findings)
	e.registers = workloads.Registers{PerThread: e.spec.Registers, Estimated: e.spec.Stack == nil, SpillBytes: o.Kernel.SpillBytes}
	if l.options.SaveFolder == "" {
		return nil
	}
	c, err := l.capture(o)
	if err == nil {
		e.spec = c.spec
		e.saved, err = c.Save(l.options.SaveFolder, fmt.Sprintf("%03d-%s", e.number, fileName(o.Kernel.BareName())), l.options.WriteFile)
	}
	return err
}

// capture gives a launch with the waivers that it needs, so that a run of its spec has the same verdict.
func (l *launchLog) capture(o *driver.Outcome) (*Capture, error) {
	c, err := capture(o, l.options.GPU)
	if err == nil {
		c.spec.Ignore = l.waivers.Covering(o.Result.Findings)
	}
	return c, err
}

func (l *launchLog) keepIfNotable(o *driver.Outcome) (err error) {
	kept, _ := l.waivers.Apply(o.Result.Findings, o.Result.Time.Finished)
	failed := slices.ContainsFunc(kept, func(f sim.Finding) bool { return f.Severity == sim.Error })
	if !l.options.KeepNotable || l.notableFailed || !failed && l.notable != nil && o.Result.Time.Seconds <= l.notableSeconds {
		return nil
	}
	l.notableFailed, l.notableSeconds = failed, o.Result.Time.Seconds
	l.notable, err = l.capture(o)
	return err
}

func (l *launchLog) results() []workloads.ProgramLaunch {
	launches := []workloads.ProgramLaunch{}
	for _, e := range l.entries {
		r := workloads.NewResult(e.spec, l.preset, e.result)
		r.Registers = &e.registers
		r.Analyze()
		launches = append(launches, workloads.ProgramLaunch{Kernel: e.kernel, Count: e.count, Saved: e.saved, Result: r})
	}
	return launches
}
