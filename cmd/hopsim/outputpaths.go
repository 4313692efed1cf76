package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// protect notes files that the command reads, which no output may then replace. Other names are passed over.
func (o *outputFiles) protect(paths ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.inputs == nil {
		o.inputs = map[string]fs.FileInfo{}
	}
	for _, path := range paths {
		if _, known := o.inputs[path]; !known {
			o.inputs[path], _ = os.Stat(path) // It is nil if there is no such file.
		}
	}
}

// target gives the file that writing to a path changes, past any symbolic links, and that file's details if it exists.
// It refuses an input, and anything but a plain file. The caller holds the lock.
func (o *outputFiles) target(path string) (final string, old fs.FileInfo, err error) {
	old, err = os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", nil, err
	case old.IsDir():
		return "", nil, errors.New("a folder has that name")
	case !old.Mode().IsRegular():
		return "", nil, errNotPlain
	}
	for _, input := range o.inputs {
		if os.SameFile(old, input) {
			return "", nil, errIsInput
		}
	}
	// filepath.EvalSymlinks refuses a link to a file that does not exist yet. Stat has shown that the links have no loop.
	for {
		folder, name := filepath.Split(path)
		if real, err := filepath.EvalSymlinks(folder + "."); err == nil {
			path = filepath.Join(real, name)
		}
		link, err := os.Readlink(path)
		if err != nil {
			final, err = filepath.Abs(path)
			return final, old, err
		}
		if !filepath.IsAbs(link) {
			link = filepath.Dir(path) + string(filepath.Separator) + link
		}
		path = link
	}
}

var (
	errIsInput  = errors.New("this command reads that file; choose another name")
	errNotPlain = errors.New("it is not a plain file")
)

// refuseInput gives an error if a flag would write to a file that the command reads.
func (o *outputFiles) refuseInput(flag, path string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, _, err := o.target(path); errors.Is(err, errIsInput) {
		return fmt.Errorf("--%s would overwrite %s, which this command reads; choose another name", flag, path)
	}
	return nil
}

// reserve checks that a flag's file can be written, and that no other flag has it. Doing so first means that a bad path
// is reported before a long run and not after it.
func (o *outputFiles) reserve(flag, path string) error {
	if err := o.refuseInput(flag, path); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	final, _, err := o.target(path)
	switch i := slices.IndexFunc(o.reserved, func(r reservation) bool { return r.path == final }); {
	case errors.Is(err, errNotPlain):
		return fmt.Errorf("--%s: %s is not a plain file", flag, path)
	case err == nil && i >= 0:
		return fmt.Errorf("--%s and --%s name the same file", o.reserved[i].flag, flag)
	case err == nil:
		err = tryFolder(filepath.Dir(final))
	}
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, writeError(path, err))
	}
	o.reserved = append(o.reserved, reservation{flag, final})
	return nil
}

// reservation is a file that a flag will write.
type reservation struct{ flag, path string }

// prepareFile reserves the files that the named flags give, if they are set. The inputs must have been protected.
func (a *app) prepareFile(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if !flags.Changed(name) {
			continue
		}
		path := flags.Lookup(name).Value.String()
		if path == "" || strings.HasPrefix(path, "-") || os.IsPathSeparator(path[len(path)-1]) {
			return fmt.Errorf("--%s needs a file after it, not %q", name, path)
		}
		if err := a.files.reserve(name, path); err != nil {
			return err
		}
	}
	return nil
}

// prepareFolders creates the folders that the named flags give, and checks that it can write to them.
func prepareFolders(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if !flags.Changed(name) {
			continue
		}
		dir := flags.Lookup(name).Value.String()
		if dir == "" || strings.HasPrefix(dir, "--") {
			return fmt.Errorf("--%s needs a folder after it, not %q", name, dir)
		}
		if err := tryFolder(dir); err != nil {
			return fmt.Errorf("--%s: %w", name, writeError(dir, err))
		}
	}
	return nil
}

func tryFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	f, err := createTemporary(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}
