//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWritingKeepsAModeAndGoesThroughLinks(t *testing.T) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	require.NoError(t, os.MkdirAll(path("deep/real"), 0o777))
	require.NoError(t, os.WriteFile(path("deep/private"), []byte("old"), 0o600))
	for link, to := range map[string]string{"folder": "deep/real", "deep/real/up": "../private", "chain": "folder/up", "dangling": "deep/new", "loop": "loop"} {
		require.NoError(t, os.Symlink(to, path(link)))
	}
	write := func(name string) error {
		return new(app).writeFile(t.Context(), path(name), func(w io.Writer) error {
			_, err := io.WriteString(w, name)
			return err
		})
	}
	for link, file := range map[string]string{"chain": "deep/private", "dangling": "deep/new"} {
		require.NoError(t, write(link))
		text, err := os.ReadFile(path(file))
		require.NoError(t, err)
		assert.Equal(t, link, string(text))
		_, err = os.Readlink(path(link))
		assert.NoError(t, err, "it is still a link")
	}
	info, err := os.Stat(path("deep/private"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.Error(t, write("loop"))
}

func TestASpecOnStandardInputIsAnInputToo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my.yaml")
	require.NoError(t, os.WriteFile(path, []byte("{kind: copy, tensor: {shape: [64, 64]}}"), 0o666))
	stdin, err := os.Open(path)
	require.NoError(t, err)
	defer stdin.Close()
	var problems strings.Builder
	assert.Equal(t, exitError, hopsim([]string{"run", "-", "--html", path}, stdin, io.Discard, &problems))
	assert.Contains(t, problems.String(), "which this command reads")
}
