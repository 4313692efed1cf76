// Package crosslaunch notes what a launch does to global memory, so that the driver can judge it against the launches
// and copies that may run at the same time. It is not for users.
package crosslaunch

import (
	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/tma"
)

// Collector consumes the records of one launch.
type Collector struct {
	touched.Launch
	names *names.Launch
	waits waitOrder
}

// New returns a collector that fills in a touched.Launch.
func New(l *names.Launch, into touched.Launch) *Collector {
	return &Collector{Launch: into, names: l, waits: newWaitOrder(l.Ranks())}
}

// Consume takes the next record.
func (c *Collector) Consume(r record.Record) {
	c.waits.consume(r)
	switch r := r.(type) {
	case *record.GlobalAccess:
		c.access(r)
	case *record.CpAsync:
		c.access(&r.GlobalAccess)
	case *record.Bulk:
		c.bulk(r)
	case *record.TensorMapOp:
		if r.Kind == record.MapGlobalWrite {
			c.addRange(&r.Op, touched.Write, r.Address, record.TensorMapBytes)
		}
	}
}

func (c *Collector) access(r *record.GlobalAccess) {
	var kind touched.Kind
	switch r.Kind {
	case record.GlobalPrefetch:
		return
	case record.GlobalStore:
		kind = touched.Write
	case record.GlobalAtomic:
		kind = touched.Write | touched.Strong
	}
	if r.Semantics != record.Weak {
		kind |= touched.Strong
	}
	if r.NonCoherent {
		kind |= touched.NonCoherent
	}
	access := c.accessBy(&r.Op, kind)
	for i := range r.Lines {
		line := &r.Lines[i]
		if c.Accesses != nil {
			c.Accesses.Add(access, line.Address, line.Bytes)
		}
		if kind.Has(touched.Write) && c.Unwritten != nil {
			c.Unwritten.Write(line.Address, line.Bytes)
		}
	}
}

func (c *Collector) bulk(r *record.Bulk) {
	if r.Box.Rank > 0 {
		c.addRange(&r.Op, 0, r.Box.MapAddress, record.TensorMapBytes)
	}
	var kind touched.Kind
	switch {
	case r.Kind == record.BulkStore && r.Reduces:
		kind = touched.Write | touched.Strong
	case r.Kind == record.BulkStore:
		kind = touched.Write
	case r.Kind != record.BulkLoad:
		return
	}
	for _, run := range r.Runs {
		if run.Kind != tma.Outside {
			c.addRange(&r.Op, kind, run.Global, int64(run.Bytes))
		}
	}
}

func (c *Collector) addRange(op *record.Op, kind touched.Kind, address uint64, bytes int64) {
	if c.Accesses != nil {
		c.Accesses.AddRange(c.accessBy(op, kind), address, bytes)
	}
	if kind.Has(touched.Write) && c.Unwritten != nil {
		c.Unwritten.WriteRange(address, bytes)
	}
}

func (c *Collector) accessBy(op *record.Op, kind touched.Kind) touched.Access {
	if !c.waits.follows(op.Origin) {
		kind |= touched.Early
	}
	return touched.Access{Kind: kind, Site: int32(op.Site)}
}

// Finish completes the accesses of a launch that has ended.
func (c *Collector) Finish() {
	if a := c.Accesses; a != nil {
		grid := c.names.Grid
		a.Sites, a.Waits, a.Triggers = c.names.Sites, c.waits.any, c.waits.triggers > 0
		a.TriggersEarly = c.waits.earlyTriggers == int64(grid[0])*int64(grid[1])*int64(grid[2])
	}
}
