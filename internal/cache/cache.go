// Package cache keeps what hopsim writes out and compiles for other programs to load, in the user's cache folder.
// It is not for users.
package cache

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// Files holds contents by their paths, which have forward slashes.
type Files map[string][]byte

// Read gives all the files of a tree.
func Read(tree fs.FS) (Files, error) {
	files := Files{}
	return files, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = fs.ReadFile(tree, path)
		}
		return err
	})
}

// Folder gives a folder that holds the files, and whatever build, if it is not nil, has added there. The folder is named
// by the files' contents and appears whole or not at all, so any number of versions of hopsim can run at once.
func Folder(name string, files Files, build func(folder string) error) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for hopsim's cache: %w", err)
	}
	root = filepath.Join(root, "hopsim")
	folder := filepath.Join(root, name+"-"+files.digest())
	if exists(folder) {
		return folder, nil
	}
	staging, err := stage(root, files)
	defer os.RemoveAll(staging)
	if err != nil {
		return "", fmt.Errorf("cannot write to hopsim's cache, which XDG_CACHE_HOME can move: %w", err)
	}
	if build != nil {
		if err := build(staging); err != nil {
			return "", err
		}
	}
	// Another hopsim may have got there first.
	if err := os.Rename(staging, folder); err != nil && !exists(folder) {
		return "", err
	}
	return folder, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (f Files) digest() string {
	h := sha256.New()
	// Machines of two kinds may share a home folder.
	fmt.Fprintln(h, runtime.GOARCH)
	for _, path := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintln(h, path, len(f[path]))
		h.Write(f[path])
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:8])
}

func stage(root string, files Files) (folder string, err error) {
	if err := os.MkdirAll(root, 0o777); err != nil {
		return "", err
	}
	folder, err = os.MkdirTemp(root, ".staging-")
	for path, contents := range files {
		path = filepath.Join(folder, filepath.FromSlash(path))
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o777)
		}
		if err == nil {
			err = os.WriteFile(path, contents, 0o666)
		}
	}
	return folder, err
}
