//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// testEndings stops hopsim or its program. With -v it logs how long the other took to end.
func (f cudaFolder) testEndings(t *testing.T) {
	const killed = -1
	for _, c := range []struct {
		name, command string
		// target is hopsim, the program, or their group, as a terminal has it.
		target string
		signal syscall.Signal
		status int
	}{
		{"hopsim is killed in a kernel", "./cases busy", "hopsim", syscall.SIGKILL, killed},
		{"hopsim is killed under an idle grandchild", "sh -c './cases idle; true'", "hopsim", syscall.SIGKILL, killed},
		{"hopsim is terminated", "sh -c './cases busy; true'", "hopsim", syscall.SIGTERM, exitInterrupted},
		{"the program is killed in a kernel", "./cases busy", "program", syscall.SIGKILL, exitFault},
		{"Ctrl-C in a kernel", "./cases busy", "group", syscall.SIGINT, exitInterrupted},
		{"hopsim is killed in nvcc", "api.cu", "hopsim", syscall.SIGKILL, killed},
		{"Ctrl-C in nvcc", "api.cu", "group", syscall.SIGINT, exitInterrupted},
	} {
		t.Run(c.name, func(t *testing.T) {
			temporary := t.TempDir()
			cmd := f.command(t, "hopsim exec "+c.command)
			cmd.Env, cmd.SysProcAttr = append(cmd.Env, "TMPDIR="+temporary), &syscall.SysProcAttr{Setpgid: true}
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			targets := map[string]int{"hopsim": cmd.Process.Pid, "group": -cmd.Process.Pid}
			if c.command == "api.cu" {
				// The compiler's own files show that it is at work.
				eventually(t, "nvcc starts", func() bool {
					files, _ := filepath.Glob(filepath.Join(temporary, "*", "tmpxft*.ii"))
					return len(files) > 0
				})
			} else {
				var pid int
				_, err := fmt.Fscanln(bufio.NewReader(stdout), &pid)
				require.NoError(t, err)
				targets["program"] = pid
				time.Sleep(100 * time.Millisecond) // Any moment will do, but one within the kernel tests the most.
			}
			require.Greater(t, f.processes(), 1)

			start := time.Now()
			require.NoError(t, syscall.Kill(targets[c.target], c.signal))
			eventually(t, "all processes end", func() bool { return f.processes() == 0 })
			t.Log("all processes had ended after", time.Since(start))
			_ = cmd.Wait()
			assert.Equal(t, c.status, cmd.ProcessState.ExitCode())
			eventually(t, "all files are removed", func() bool { return len(filesIn(t, temporary)) == 0 })
		})
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// processes counts those that are running in the folder.
func (f cudaFolder) processes() (count int) {
	folder, _ := filepath.EvalSymlinks(f.dir)
	paths, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, path := range paths {
		// A process that has ended has no folder.
		if target, _ := os.Readlink(path); target == folder {
			count++
		}
	}
	return count
}
