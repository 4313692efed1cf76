//go:build !engine

package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/cmd/hopsim/internal/playground"
)

func playgroundCommand() command {
	return command{
		name: "playground", operands: "DIR", minArgs: 1, maxArgs: 1,
		summary: "Write a web site with the lessons, in which hopsim runs in the browser",
		details: `The site is plain files, which any web host can serve from any folder. It asks no other host for anything.
Writing it needs Go and hopsim's source, because hopsim is compiled again, to WebAssembly.

Examples:
  hopsim playground site
  python3 -m http.server --directory site`,
		define: func(flags *pflag.FlagSet) action {
			source := flags.String("source", "", "the `DIR` of hopsim's source (the clone that you are in, or the one that hopsim was built from)")
			return func(ctx context.Context, a *app, args []string) error {
				return a.writePlayground(ctx, args[0], *source)
			}
		},
	}
}

func (a *app) writePlayground(ctx context.Context, dir, source string) error {
	source, err := playground.FindSource(source)
	if err != nil {
		return err
	}
	if err := playground.CheckFolder(dir); err != nil {
		return err
	}
	site, err := playground.Pages(os.DirFS(source))
	if err != nil {
		return err
	}
	if err := tryFolder(dir); err != nil {
		return writeError(dir, err)
	}
	fmt.Fprintln(a.stderr, "hopsim: compiling for the browser, which takes a minute the first time")
	if err := site.AddEngine(ctx, source); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(site)) {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return writeError(path, err)
		}
		err := a.files.stage(ctx, path, func(w io.Writer) error {
			_, err := w.Write(site[name])
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := a.files.commit(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "Wrote the playground to %s. Its engine is %.1f MB.\nCopy the folder to any web host, or try it with: python3 -m http.server --directory %[1]s\n",
		dir, float64(len(site[playground.EngineFile]))/1e6)
	return err
}
