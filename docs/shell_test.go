package docs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/interp"
)

// shell runs one page's commands in a folder of their own. It is written in Go, so it works on any system.
type shell struct {
	t      *testing.T
	binary string
	runner *interp.Runner
	output bytes.Buffer
}

// skip is the reason why a command is not run.
type skip string

func (s skip) Error() string { return string(s) }

// needs says what a program needs that a test does not have.
func needs(program string) skip {
	switch filepath.Base(program) {
	case "micromamba", "nvcc", "clang++", "cuobjdump", "build.sh":
		return "needs a CUDA compiler"
	case "run.sh", "ncu":
		return "needs a GPU"
	case "sbatch":
		return "needs Slurm"
	case "python", "python3":
		return "needs Python"
	case "go", "git", "run", "release":
		return "builds or tests the repository"
	case "tar", "sha256sum":
		return "needs a release archive"
	}
	return ""
}

func newShell(t *testing.T, binary string) *shell {
	s := &shell{t: t, binary: binary}
	var err error
	s.runner, err = interp.New(interp.Dir(t.TempDir()), interp.StdIO(nil, &s.output, &s.output), interp.ExecHandlers(s.programs))
	require.NoError(t, err)
	return s
}

func (s *shell) path(name string) string { return filepath.Join(s.runner.Dir, name) }

// run returns what a command printed on both streams and its exit status, or why it was skipped.
func (s *shell) run(command string) (output []string, status int, skipped skip) {
	if slow(command) {
		return nil, 0, "is slow"
	}
	file, err := parse(command)
	require.NoError(s.t, err, command)
	s.output.Reset()
	err = s.runner.Run(s.t.Context(), file)
	skipped, _ = errors.AsType[skip](err)
	code, exited := errors.AsType[interp.ExitStatus](err)
	if skipped == "" && !exited {
		require.NoError(s.t, err, command)
	}
	return splitLines(s.output.String()), int(code), skipped
}

func (s *shell) programs(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		switch {
		case len(args) > 1 && args[0] == "hopsim" && args[1] == "exec" && !s.canExec(args[2:]):
			return skip("needs a CUDA compiler, or a program of the reader's")
		case args[0] == "hopsim":
			return next(ctx, append([]string{s.binary}, args[1:]...))
		case len(args) >= 3 && slices.Equal(args[:3], []string{"go", "run", "./cmd/hopsim"}):
			return next(ctx, append([]string{s.binary}, args[3:]...))
		case args[0] == "cat":
			return s.cat(interp.HandlerCtx(ctx), args[1:])
		case args[0] == "cmp" && len(args) == 4 && args[1] == "-s":
			return s.cmp(args[2], args[3])
		case needs(args[0]) != "":
			return needs(args[0])
		}
		return fmt.Errorf("no rule runs or skips %s", args[0])
	}
}

// canExec reports whether nvcc is at hand, and the arguments of hopsim exec name a source file that the page has written.
func (s *shell) canExec(args []string) bool {
	return os.Getenv("HOPSIM_TEST_TOOLCHAINS") != "" && slices.ContainsFunc(args, func(arg string) bool {
		_, err := os.Stat(s.path(arg))
		return err == nil && strings.HasSuffix(arg, ".cu")
	})
}

func (s *shell) cat(h interp.HandlerContext, names []string) error {
	if len(names) == 0 {
		_, err := io.Copy(h.Stdout, h.Stdin)
		return err
	}
	for _, name := range names {
		text, err := os.ReadFile(s.path(name))
		if err != nil {
			return err
		}
		if _, err := h.Stdout.Write(text); err != nil {
			return err
		}
	}
	return nil
}

func (s *shell) cmp(first, second string) error {
	a, errA := os.ReadFile(s.path(first))
	b, errB := os.ReadFile(s.path(second))
	if err := errors.Join(errA, errB); err != nil || bytes.Equal(a, b) {
		return err
	}
	return interp.ExitStatus(1)
}

// slow says whether a command is too long for a test: its comment says so, or it is the whole accuracy table.
func slow(command string) bool {
	command, comment, _ := strings.Cut(command, " # ")
	return strings.Contains(comment, "minute") || strings.Contains(comment, "seconds") ||
		strings.HasPrefix(command, "hopsim accuracy") && !strings.Contains(command, "--only")
}
