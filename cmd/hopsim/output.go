package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/hopsim/hopsim/reports"
)

// outputFiles makes files appear whole or not at all: each is written under a temporary name, then renamed. One that
// exists keeps its mode, and a symbolic link stays a link to it.
// discard may be called while another goroutine is writing.
type outputFiles struct {
	mu        sync.Mutex
	staged    []stagedFile
	discarded bool
	// inputs has the files that the command reads, by path.
	inputs   map[string]fs.FileInfo
	reserved []reservation
}

type stagedFile struct {
	*os.File
	finalPath string
}

// stage writes the file that commit will put at path.
func (o *outputFiles) stage(ctx context.Context, path string, write func(io.Writer) error) error {
	f, err := o.create(path)
	if err == nil {
		w := bufio.NewWriterSize(cancellableWriter{ctx, f}, 1<<20)
		err = write(w)
		if err == nil {
			err = errors.Join(w.Flush(), f.Close())
		}
	}
	return writeError(path, err)
}

// stagePlots stages each plot under its name in dir.
func (o *outputFiles) stagePlots(ctx context.Context, dir string, plots []reports.File) error {
	for _, p := range plots {
		if err := o.stage(ctx, filepath.Join(dir, p.Name), p.Write); err != nil {
			return err
		}
	}
	return nil
}

func (o *outputFiles) create(path string) (*os.File, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.discarded {
		return nil, context.Canceled
	}
	final, old, err := o.target(path)
	if err != nil {
		return nil, err
	}
	f, err := createTemporary(filepath.Dir(final))
	if err != nil {
		return nil, err
	}
	o.staged = append(o.staged, stagedFile{f, final})
	if old != nil {
		err = f.Chmod(old.Mode().Perm())
	}
	return f, err
}

// commit gives every staged file its name.
func (o *outputFiles) commit() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for ; len(o.staged) > 0; o.staged = o.staged[1:] {
		f := o.staged[0]
		if err := os.Rename(f.Name(), f.finalPath); err != nil {
			return writeError(f.finalPath, err)
		}
	}
	return nil
}

// discard removes what was not committed, and refuses any more.
func (o *outputFiles) discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.staged {
		f.Close()
		os.Remove(f.Name())
	}
	o.staged, o.discarded = nil, true
}

func (a *app) writeFile(ctx context.Context, path string, write func(io.Writer) error) error {
	if err := a.files.stage(ctx, path, write); err != nil {
		return err
	}
	return a.files.commit()
}

// createTemporary is like os.CreateTemp, but lets the umask set the permissions, since the file becomes the user's
// output.
func createTemporary(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, ".hopsim-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// writeError rewords an error so that it names the path that the user gave, and not the temporary file.
func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write to %s: %w", path, err)
}

// cancellableWriter ends a long write at Ctrl-C.
type cancellableWriter struct {
	ctx context.Context
	w   io.Writer
}

func (c cancellableWriter) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}
