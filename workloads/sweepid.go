package workloads

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/hopsim/hopsim/workloads/internal/points"
	"github.com/hopsim/hopsim/workloads/spec"
)

// identify sets the sweep's ID: a hash of everything that decides the rows. That is hopsim's version, the values, and
// what they are applied to.
func (s *Sweep) identify(subject string) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", version(), s.grid, subject))
	// The leading letter keeps a spreadsheet from taking the ID for a number.
	s.Result.ID = fmt.Sprintf("s%x", sum[:8])
}

type specParser = func(sets ...string) (*spec.Spec, error)

// identifySpecs gives a hash of a sweep's specs, and of the files that any value names. Comments, and the folder that a
// spec lies in, make no difference.
func identifySpecs(ctx context.Context, grid points.Grid, parse specParser) (string, error) {
	// Every point overrides the same keys, so one point and its variants stand for the rest.
	anchor, err := readablePoint(ctx, grid, parse)
	if err != nil {
		return "", err
	}
	h, seen := sha256.New(), map[string]bool{}
	for _, point := range grid.Variants(anchor) {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		at, err := parse(grid.Sets(point)...)
		if err != nil {
			continue
		}
		text, _ := at.MarshalJSON() // It never fails.
		fmt.Fprintf(h, "%d %s\n", point, text)
		for _, name := range InputFiles(at) {
			if !seen[name] {
				seen[name] = true
				hashFile(h, name)
			}
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil)), nil
}

// readablePoint finds a point whose spec parses. It tries up to a thousand points, spread over the whole sweep.
func readablePoint(ctx context.Context, grid points.Grid, parse specParser) (point int, firstErr error) {
	const tries, prime = 1000, 618_031 // above points.Max, so that no point comes twice
	for i := range min(tries, grid.Len()) {
		point = i * prime % grid.Len()
		_, err := parse(grid.Sets(point)...)
		if err == nil || ctx.Err() != nil {
			return point, ctx.Err()
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return 0, firstErr
}

// hashFile adds nothing for what cannot be read: the point's row will say so.
func hashFile(h io.Writer, path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		_, _ = io.Copy(h, f)
	}
}

// version is the release or commit of this module, as far as Go recorded it.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, m := range info.Deps {
		if m.Path == "github.com/hopsim/hopsim" {
			return m.Version
		}
	}
	return info.Main.Version
}
