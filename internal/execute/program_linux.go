package execute

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hopsim/hopsim/internal/cache"
	"github.com/hopsim/hopsim/internal/cuda"
	"github.com/hopsim/hopsim/internal/pydriver"
	"github.com/hopsim/hopsim/internal/standin"
	"github.com/hopsim/hopsim/sm90"
)

// runProgram starts the program, and serves each of its processes until the first one ends. The others end with it.
func runProgram(ctx context.Context, o Options, preset *sm90.Preset, j *journal) (ending, error) {
	path, removeBuild, err := findOrCompile(ctx, o)
	defer removeBuild()
	if err != nil {
		return ending{}, err
	}
	environment, err := environmentFor(ctx, path, o.Command[1:])
	if err != nil {
		return ending{}, err
	}
	lobby, err := standin.NewLobby()
	if err != nil {
		return ending{}, err
	}
	serving, stopServing := context.WithCancel(ctx)
	s := server{journal: j, preset: preset, stop: stopServing, registries: map[uint64]*cuda.Registry{}}
	s.processes.Go(func() { s.accept(serving, lobby) })
	defer func() {
		stopServing()
		lobby.Close()
		s.processes.Wait()
	}()

	cmd := exec.CommandContext(serving, path, o.Command[1:]...)
	cmd.Args[0] = strings.TrimSuffix(o.Command[0], ".cu")
	cmd.Env = append(environment, lobby.Environment())
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = o.Stdin, o.Stdout, o.Stderr, 100*time.Millisecond
	// The program is to end with hopsim even before its first call. Linux ties that to the thread that started it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return ending{}, fmt.Errorf("cannot start %s: %w", o.Command[0], errors.Unwrap(err))
	}
	// A running program needs its file no more, so nothing is left even if hopsim is killed.
	removeBuild()
	err = cmd.Wait()
	if ctx.Err() != nil || cmd.ProcessState == nil {
		return ending{}, errors.Join(ctx.Err(), err)
	}
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() && status.Signal() == syscall.SIGINT {
		// Ctrl-C goes to both processes, and the program may be quicker to die than hopsim is to notice.
		select {
		case <-ctx.Done():
			return ending{}, ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
	if status.Signaled() {
		return ending{128 + int(status.Signal()), status.Signal().String()}, nil
	}
	return ending{status: status.ExitStatus()}, nil
}

// findOrCompile gives the path of the executable, and a function that removes it if it was compiled.
func findOrCompile(ctx context.Context, o Options) (path string, remove func(), err error) {
	name := o.Command[0]
	if strings.HasSuffix(name, ".cu") {
		return compile(ctx, name, o)
	}
	path, err = exec.LookPath(name)
	_, statErr := os.Stat(name)
	switch {
	case err == nil:
	case statErr == nil && strings.HasSuffix(name, ".py"):
		err = fmt.Errorf("%s is a script; run it with: hopsim exec python %[1]s", name)
	case statErr == nil && !strings.Contains(name, "/"):
		err = fmt.Errorf("%s is not on the PATH; did you mean ./%[1]s?", name)
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("there is no program named %s", name)
	default:
		err = fmt.Errorf("%s is neither an executable nor a .cu file", name)
	}
	return path, func() {}, err
}

// environmentFor gives hopsim's environment, with what makes a program load the stand-ins and the Python.
func environmentFor(ctx context.Context, program string, args []string) ([]string, error) {
	// The program may only start another that it is told of, as timeout, env and sh -c do.
	libraries, err := standin.Build(ctx, append(strings.Fields(strings.Join(args, " ")), program)...)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(libraries[0], " :") {
		return nil, fmt.Errorf("the loader cannot preload %s, whose path has a space or a colon; set XDG_CACHE_HOME to another folder", libraries[0])
	}
	python, err := cache.Read(pydriver.Files())
	if err != nil {
		return nil, err
	}
	pythonFolder, err := cache.Folder("python", python, nil)
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, library := range libraries {
		folders = append(folders, filepath.Dir(library))
	}
	prepend := func(name string, items ...string) string {
		return name + "=" + strings.TrimSuffix(strings.Join(items, ":")+":"+os.Getenv(name), ":")
	}
	// A preloaded library is taken even where the program's own search path leads to NVIDIA's.
	// AddressSanitizer would refuse to start behind one.
	return append(os.Environ(), prepend("LD_PRELOAD", libraries...), prepend("LD_LIBRARY_PATH", folders...),
		prepend("PYTHONPATH", pythonFolder), prepend("ASAN_OPTIONS", "verify_asan_link_order=0"), "HOPSIM_LIBCUDA="+libraries[0]), nil
}

// server gives each process a GPU.
type server struct {
	journal *journal
	preset  *sm90.Preset
	// stop ends the program.
	stop      func()
	processes sync.WaitGroup
	// registries is by process, for its children to inherit.
	registries map[uint64]*cuda.Registry
}

func (s *server) accept(ctx context.Context, lobby *standin.Lobby) {
	for {
		link, err := lobby.Accept()
		if err != nil {
			if ctx.Err() == nil {
				s.journal.Failed(err)
				s.stop()
			}
			return
		}
		registry := new(cuda.Registry)
		if parent := s.registries[link.ForkedFrom]; parent != nil {
			registry = parent.Clone()
		}
		s.registries[link.PID] = registry
		s.processes.Go(func() { s.serve(ctx, link, registry) })
	}
}

func (s *server) serve(ctx context.Context, link *standin.Link, registry *cuda.Registry) {
	defer link.Close()
	defer func() {
		if v := recover(); v != nil {
			s.journal.Failed(fmt.Errorf("internal error: %v\nThis is a bug in hopsim. Please report it with the command and this trace.\n\n%s", v, debug.Stack()))
			s.stop()
		}
	}()
	process := cuda.NewProcess(link, s.journal, s.preset, registry)
	process.OwnFiles = s.journal.options.OwnFiles
	link.Serve(ctx, process.Answer)
	s.journal.printOutput(process.Unprinted())
}
