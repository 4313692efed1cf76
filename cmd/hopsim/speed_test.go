//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkSpeed times whole processes against a yardstick: after a warm-up the two run in turn, and their best
// times are compared. docs/performance.md gives the command and the results.
func BenchmarkSpeed(b *testing.B) {
	dir := b.TempDir()
	out, err := exec.Command("go", "build", "-o", dir, ".", "./internal/floor").CombinedOutput()
	require.NoError(b, err, "%s", out)
	out, err = exec.Command("go", "build", "-tags", "yardstick", "-o", filepath.Join(dir, "shared-only"), ".").CombinedOutput()
	require.NoError(b, err, "%s", out)
	sharedOnly := func(command string) string { return strings.Replace(command, "hopsim", "shared-only", 1) }
	const (
		floor     = "floor"
		run       = "hopsim run "
		tmaCopy   = run + "copy-large --set warmup=0"
		transpose = run + "testdata/speed/transpose.yaml"
		timeOnly  = " --sample --no-hazards"
	)
	type pair struct{ name, command, yardstick string }
	pairs := []pair{
		{"tma-copy/floor", tmaCopy, floor},
		{"ptx-transpose/floor", transpose, floor},
		{"tma-stencil/floor", run + "stencil --set warmup=0 --set tensor.shape=[4096,4096]", floor},
		{"gemm/floor", run + "testdata/speed/gemm.yaml" + timeOnly, floor},
		{"persistent-gemm/floor", run + "testdata/speed/persistent.yaml" + timeOnly, floor},
		{"sampled-copy/floor", tmaCopy + " --sample --set tensor.shape=[32768,32768]", floor},
		{"ptx-transpose-unchecked/floor", transpose + " --no-hazards", floor},
		{"ptx-transpose-hazards/unchecked", transpose, transpose + " --no-hazards"},
		{"tma-copy/shared-only", tmaCopy, sharedOnly(tmaCopy)},
		{"ptx-transpose/shared-only", transpose, sharedOnly(transpose)},
		{"ptx-copy/floor", run + "testdata/speed/copy.yaml", floor},
		{"small-example/floor", run + "ptx-ring", floor},
		{"tenfold-ptx/once", transpose + " --set grid.1=250", transpose + " --set grid.1=25"},
	}
	for _, kind := range []string{"copy", "broadcast", "transpose", "stencil"} {
		sized := run + kind + " --set warmup=0 --set tensor.shape="
		pairs = append(pairs, pair{"tenfold-" + kind + "/once", sized + "[10240,4096]", sized + "[1024,4096]"})
	}
	for _, example := range []string{"copy", "copy-cp-async", "transpose"} {
		pairs = append(pairs, pair{"4096-" + example + "/floor", run + example + " --set warmup=0 --set tensor.shape=[4096,4096] --set tensor.strides=[4096,1]", floor})
	}
	for _, p := range pairs {
		b.Run(p.name, func(b *testing.B) {
			yardstick, work := process{dir: dir, command: p.yardstick}, process{dir: dir, command: p.command}
			yardstick.run(b)
			yardstick.best = 0
			for b.Loop() {
				yardstick.run(b)
				work.run(b)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(work.best.Seconds(), "s")
			b.ReportMetric(work.bestCPU.Seconds(), "cpu-s")
			b.ReportMetric(yardstick.best.Seconds(), "yardstick-s")
			b.ReportMetric(work.best.Seconds()/yardstick.best.Seconds(), "ratio")
			b.ReportMetric(float64(work.peakKiB)/1024, "peak-MiB")
			b.ReportMetric(float64(yardstick.peakKiB)/1024, "yardstick-MiB")
		})
	}
}

type process struct {
	dir, command  string
	best, bestCPU time.Duration
	peakKiB       int64
}

func (p *process) run(b *testing.B) {
	words := strings.Fields(p.command)
	cmd := exec.Command(filepath.Join(p.dir, words[0]), words[1:]...)
	start := time.Now()
	out, err := cmd.CombinedOutput()
	took := time.Since(start)
	require.NoError(b, err, "%s", out)
	if p.best == 0 || took < p.best {
		p.best, p.bestCPU = took, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	}
	p.peakKiB = max(p.peakKiB, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
}
