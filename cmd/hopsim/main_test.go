package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hopsim": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// status is the script command "status N PROGRAM ARGS...", which requires an exit status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, not %s", got, args[0])
	}
}

func runJSON(t *testing.T, stdin string, args ...string) (text string, fields map[string]json.RawMessage) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	require.Equal(t, exitOK, hopsim(append(args, "--json"), strings.NewReader(stdin), &stdout, &stderr), stderr.String())
	require.NoError(t, json.Unmarshal(stdout.Bytes(), &fields))
	return stdout.String(), fields
}

func TestAResultsSpecGivesTheSameResult(t *testing.T) {
	for _, kind := range []string{"copy", "broadcast", "transpose", "stencil"} {
		first, fields := runJSON(t, "kind: "+kind+"\ntensor: {shape: [96, 160]}", "run", "-")
		second, _ := runJSON(t, string(fields["spec"]), "run", "-")
		assert.Equal(t, first, second, kind)
	}
}

func TestPanicIsAnInternalError(t *testing.T) {
	var stderr bytes.Buffer
	a := &app{stderr: &stderr}
	assert.Equal(t, exitError, a.supervise(t.Context(), func() error { panic("no such bank") }))
	assert.Contains(t, stderr.String(), "hopsim: internal error: no such bank")
}

func TestInterruptStopsARun(t *testing.T) {
	var stdout bytes.Buffer
	a := &app{stdout: &stdout, stderr: io.Discard}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	dir := t.TempDir()
	assert.ErrorIs(t, a.dispatch(ctx, []string{"run", "copy-large", "--dump", dir}), context.DeadlineExceeded)
	assert.Empty(t, stdout.String())
	assert.Empty(t, filesIn(t, dir))
}

func TestInterruptAbandonsABlockedWrite(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	a := &app{stderr: io.Discard}
	assert.Equal(t, exitInterrupted, a.supervise(ctx, func() error {
		return a.files.stage(ctx, filepath.Join(dir, "out.npy"), func(io.Writer) error {
			cancel()
			<-t.Context().Done()
			return nil
		})
	}))
	assert.Empty(t, filesIn(t, dir))
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.npy")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o666))
	var stderr bytes.Buffer
	a := &app{stderr: &stderr}
	assert.Equal(t, exitError, a.supervise(t.Context(), func() error {
		return a.files.stage(t.Context(), path, func(w io.Writer) error {
			_, err := w.Write(make([]byte, 2<<20))
			return errors.Join(err, io.ErrShortWrite)
		})
	}))
	assert.Contains(t, stderr.String(), "cannot write to "+path)
	assert.Equal(t, []string{"out.npy"}, filesIn(t, filepath.Dir(path)))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "old", string(data))
}

func TestProgressWaitsAndNeedsATerminal(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer file.Close()
	assert.Nil(t, newProgress(file).terminal)

	var screen bytes.Buffer
	p := &progress{terminal: &screen, next: time.Now().Add(time.Hour)}
	p.update(1, 4)
	p.clear()
	assert.Empty(t, screen.String())

	p.next = time.Time{}
	p.update(1, 4)
	assert.Contains(t, screen.String(), "25%")
	p.clear()
	assert.Regexp(t, `\r +\r$`, screen.String())
}

func filesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}
