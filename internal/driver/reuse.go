package driver

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sm90"
)

const (
	// The cache holds at most so many results, and results over so much memory, but always the newest.
	maxCachedResults = 256
	maxCachedBytes   = 4 << 30
	// maxSeenLaunches bounds the memory of which launches have run.
	maxSeenLaunches = 1 << 16
)

// launchKey stands for a kernel, its shape, its arguments and how it is checked.
type launchKey struct {
	kernel *Kernel
	digest [sha256.Size]byte
}

func keyOf(l Launch, o sm90.Options) (key launchKey) {
	h := sha256.New()
	fmt.Fprint(h, l.Grid, l.Block, l.Cluster, l.DynamicSharedBytes, o.NoHazards, o.Strict, o.Sample, o.WholeLoops, o.Schedule, o.MaxInstructions)
	for _, arg := range l.Args {
		h.Write(arg)
	}
	key.kernel = l.Kernel
	h.Sum(key.digest[:0])
	return key
}

// resultCache lets a timing loop cost as much as its first rounds. A result is given again only if the launch is the
// same and every page that it touched holds the same bytes, so the memory that it leaves is exactly right.
//
// Its time also depends on L2. So a launch is stored only from its second run on, when L2 has settled into the loop,
// and is given again only after the same launch as then.
type resultCache struct {
	seen map[launchKey]bool
	// stored has the oldest first.
	stored []*storedResult
	// previous is the launch that ran last, or zero if L2 is cold.
	previous launchKey
}

type storedResult struct {
	key, previous launchKey
	run
}

func (c *resultCache) index(key launchKey) int {
	return slices.IndexFunc(c.stored, func(s *storedResult) bool { return s.key == key && s.previous == c.previous })
}

// find gives a stored result that is right for a launch now, or nil.
func (c *resultCache) find(key launchKey) *storedResult {
	if i := c.index(key); i >= 0 && c.stored[i].footprint.stillHolds() {
		return c.stored[i]
	}
	return nil
}

// offer stores the result of a launch that has run before.
func (c *resultCache) offer(key launchKey, r run) {
	if !c.seen[key] {
		if c.seen == nil || len(c.seen) >= maxSeenLaunches {
			c.seen = map[launchKey]bool{}
		}
		c.seen[key] = true
		return
	}
	if i := c.index(key); i >= 0 {
		c.stored = slices.Delete(c.stored, i, i+1)
	}
	c.stored = append(c.stored, &storedResult{key, c.previous, r})
	var bytes int64
	for i, s := range slices.Backward(c.stored) {
		bytes += int64(len(s.footprint.pages)) * pageBytes
		if newer := len(c.stored) - 1 - i; newer > 0 && (newer >= maxCachedResults || bytes > maxCachedBytes) {
			c.stored = slices.Delete(c.stored, 0, i+1)
			break
		}
	}
}

// forget drops the results that touched an allocation.
func (c *resultCache) forget(a *Allocation) {
	c.stored = slices.DeleteFunc(c.stored, func(s *storedResult) bool { return slices.Contains(s.allocations, a) })
}
