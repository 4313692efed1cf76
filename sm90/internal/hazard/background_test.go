package hazard

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

func twoWarps() *names.Launch {
	return &names.Launch{
		Grid: [3]int{1, 1, 1}, Block: [3]int{64, 1, 1}, Cluster: [3]int{1, 1, 1}, Sites: numberedSites().Sites,
		Buffers: []*gmem.Buffer{{Name: "buffer", Address: gridBase}},
	}
}

// accessDrawer draws accesses of every form, brief or not. Like the machine, it uses one scratch space for them all.
type accessDrawer struct {
	*rand.Rand
	data, before [lineBytes]byte
	scattered    record.Scattered
	perLane      [record.WarpSize]uint64
}

func (d *accessDrawer) draw() record.Record {
	op := wholeWarp(d.IntN(2), siteID(1+d.IntN(8)))
	op.Lanes = [...]smem.Lanes{1, 0xff00, smem.AllLanes, smem.AllLanes}[d.IntN(4)]
	if d.IntN(8) == 0 {
		op.Semantics, op.Scope = record.Relaxed, record.Scope(d.IntN(3))
	}
	var stored record.Stored
	if d.IntN(2) == 0 {
		// Some stores change nothing, and some have lanes that agree.
		first, step, change := d.IntN(256), d.IntN(2), byte(d.IntN(2))
		for i := range d.data {
			d.data[i] = byte(first + step*i/wordBytes)
			d.before[i] = d.data[i] ^ change
		}
		stored = record.Stored{Data: d.data[:], Changes: changesOf(d.data[:], d.before[:])}
	}
	base, stride, spelledOut := d.IntN(32)*wordBytes, d.IntN(3)*wordBytes, d.IntN(4) == 0
	for l := range d.perLane {
		d.scattered.Offsets[l], d.perLane[l] = uint32(base+l*stride), uint64(gridBase+base+l*stride)
	}
	if d.IntN(2) == 0 {
		r := &record.SharedAccess{Op: op, WidthBytes: wordBytes, Stored: stored, Kind: smem.Load}
		r.Target = record.SharedLanes{Local: op.Lanes, Base: uint32(base), Stride: int32(stride)}
		if stored.Data != nil {
			r.Kind = smem.Store
		}
		if spelledOut {
			r.Target.Scattered = &d.scattered
		}
		return r
	}
	r := &record.GlobalAccess{Op: op, Valid: op.Lanes, WidthBytes: wordBytes, ElementBytes: wordBytes, Stored: stored}
	r.Addresses = record.Addresses{Base: uint64(gridBase + base), Stride: int64(stride)}
	if stored.Data != nil {
		r.Kind = record.GlobalStore
	} else {
		r.BypassL1, r.NonCoherent, r.NoAllocate = d.IntN(4) == 0, d.IntN(4) == 0, d.IntN(4) == 0
	}
	if spelledOut {
		r.Addresses.PerLane = &d.perLane
	}
	return r
}

func TestBatchesGiveWhatTheRecordsThemselvesDo(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		direct, beside := NewChecker(twoWarps(), true), NewBackground(twoWarps(), Options{Strict: true})
		consume := func(records ...record.Record) {
			for _, r := range records {
				direct.Consume(r)
				beside.Consume(r)
			}
		}
		consume(&record.ClusterBegin{SharedBytes: 4 * lineBytes})
		d := accessDrawer{Rand: rand.New(rand.NewPCG(seed, 2))}
		for range 3 * leastBatches * batchRecords {
			consume(d.draw())
			if d.IntN(4) == 0 {
				consume(syncThreads()...)
			}
		}
		found, notChecked := beside.Finish()
		require.Greater(t, len(found), 20)
		require.Equal(t, direct.Findings(), found)
		require.Equal(t, direct.NotChecked(), notChecked)
	}
}

func TestAPanicOfTheCheckerReachesTheMachine(t *testing.T) {
	for _, records := range []int{batchBriefs, 2 * leastBatches * batchBriefs} {
		b := NewBackground(twoWarps(), Options{})
		// No cluster has begun.
		assert.Panics(t, func() {
			defer b.Stop()
			for _, r := range slices.Repeat(load(0, firstRow), records) {
				b.Consume(r)
			}
			b.Finish()
		})
		assert.Contains(t, b.failure, "index out of range")
	}
}
