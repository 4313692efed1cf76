// Package counters adds up a launch's records: instructions, stalls, bank conflicts, sectors, bytes and the ledgers of
// mbarriers. It is not for users, who get the sums in an sm90.Result.
package counters

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Set is the counters of one launch.
type Set struct {
	// Bytes lacks the traffic of L2 and HBM, which only the memory hierarchy knows.
	Bytes Bytes

	names *names.Launch
	// sites is indexed by record.SiteID.
	sites []SiteCounts
	// worstBy has, for each site, the warp that made its Worst access, and clusters the index of the cluster in each slot.
	worstBy  []int64
	clusters []int64
	barriers map[uint32]*BarrierCounts
	// sentBytes is MBarrierCounts.SentBytes.
	sentBytes [][]int64
}

// New returns counters that are all zero, and have room for the sites that the launch has so far.
func New(l *names.Launch) Set {
	s := Set{names: l, barriers: map[uint32]*BarrierCounts{}}
	for _, site := range l.Sites {
		s.AddSite(site)
	}
	return s
}

// AddSite makes room for the next site ID.
func (s *Set) AddSite(site sim.Site) {
	s.sites, s.worstBy = append(s.sites, SiteCounts{Site: site}), append(s.worstBy, 0)
}

// Issue counts issue slots. They have no record, because there are so many and nothing else reads them.
func (s *Set) Issue(site record.SiteID, slots int) { s.sites[site].Instructions += int64(slots) }

// Stall counts cycles in which a warp, or some of its lanes, could not issue.
func (s *Set) Stall(site record.SiteID, cycles sim.Cycles) { s.sites[site].StallCycles += cycles }

// TakeTimes replaces the instructions and the cycles by those of the same launch as another machine has timed it.
func (s *Set) TakeTimes(timed *Set) {
	for i := range s.sites {
		s.sites[i].Instructions, s.sites[i].StallCycles = timed.sites[i].Instructions, timed.sites[i].StallCycles
	}
	for offset, b := range s.barriers {
		b.WaitCycles = timed.barriers[offset].WaitCycles
	}
}

// Consume counts a record.
func (s *Set) Consume(r record.Record) {
	switch r := r.(type) {
	case *record.ClusterBegin:
		if r.Slot == len(s.clusters) {
			s.clusters = append(s.clusters, 0)
		}
		s.clusters[r.Slot] = r.Index
	case *record.Sleep:
		s.countSleep(r)
	case *record.SharedAccess:
		s.ConsumeShared(r)
	case *record.GlobalAccess:
		s.ConsumeGlobal(r)
	case *record.LocalAccess:
		counts := &s.sites[r.Site].Local.Load
		if r.Store {
			counts = &s.sites[r.Site].Local.Store
		}
		counts.countRequest(r.Lines, r.PayloadBytes)
	case *record.CpAsync:
		s.ConsumeGlobal(&r.GlobalAccess)
		s.countCpAsyncBanks(r)
		s.Bytes.OOBFilled += int64(r.FilledBytes)
	case *record.StoreAsync:
		s.countSent(r.Rank, r.Receiver.Rank, int64(r.Bytes))
		s.Bytes.Remote += int64(r.Bytes)
	case *record.Bulk:
		s.countBulk(r)
	case *record.Piece:
		if r.Copy.Kind == record.BulkRemote {
			s.Bytes.Remote += int64(r.Bytes)
		}
	case *record.MBarrierOp:
		if r.Kind == record.Init || r.Kind == record.InitFaults {
			s.openBarrier(r)
		}
	case *record.MBarrierEnd:
		s.closeBarrier(r)
	case *record.MMA:
		s.sites[r.Site].Tensor.add(TensorCounts{MMAs: 1, FLOPs: r.FLOPs})
	case *record.Wgmma:
		if !r.Faulted {
			s.sites[r.Site].Tensor.add(TensorCounts{Wgmmas: 1, FLOPs: r.FLOPs, SharedBytes: int64(r.SharedBytes)})
		}
	case *record.WarpEnd:
		if life := r.At - r.BeganAt; r.MMASite != 0 {
			s.sites[r.MMASite].Tensor.add(TensorCounts{ConsumerCycles: life, StarvedCycles: min(r.StarvedCycles, life)})
		}
	}
}

func (s *Set) countSleep(r *record.Sleep) {
	slept := max(r.Until-r.Since, 0)
	s.Stall(r.Site, slept)
	if r.Kind == record.OnMBarrier {
		s.barriers[r.Offset].WaitCycles += slept
	}
}

// ConsumeGlobal counts a global access and its sectors.
func (s *Set) ConsumeGlobal(r *record.GlobalAccess) {
	site := &s.sites[r.Site].Global
	var counts *SectorCounts
	payload := &s.Bytes.GlobalRead
	switch r.Kind {
	case record.GlobalLoad:
		counts = &site.Load
	case record.GlobalCpAsync:
		counts = &site.CpAsync
	case record.GlobalStore:
		counts, payload = &site.Store, &s.Bytes.GlobalWritten
	case record.GlobalAtomic:
		counts, payload = &site.Atomic, &s.Bytes.GlobalWritten
	case record.GlobalPrefetch:
		return
	}
	counts.countRequest(r.Lines, r.PayloadBytes)
	*payload += int64(r.PayloadBytes)
}

func (c *SectorCounts) countRequest(lines []record.Line, payloadBytes int) {
	c.Requests++
	c.Sectors += int64(record.CountSectors(lines))
	c.Ideal += int64(payloadBytes+gmem.SectorBytes-1) / gmem.SectorBytes
}

func (s *Set) countBulk(r *record.Bulk) {
	for _, receiver := range r.Receivers {
		s.countSent(r.Rank, receiver.Rank, int64(r.TxBytes))
	}
	counts := &s.sites[r.Site].TMA
	switch r.Kind {
	case record.BulkLoad:
		counts.Loads++
		s.Bytes.GlobalRead += r.InsideBytes
		s.Bytes.OOBFilled += r.OutsideBytes
		s.Bytes.MulticastSaved += r.InsideBytes * int64(len(r.Receivers)-1)
	case record.BulkStore:
		counts.Stores++
		s.Bytes.GlobalWritten += r.InsideBytes
	case record.BulkRemote:
		counts.Remote++
	case record.BulkPrefetch:
		counts.Prefetches++
	}
}

// countSent counts the bytes that one rank sends to a barrier of another, or of its own.
func (s *Set) countSent(from, to int, bytes int64) {
	ranks := s.names.Ranks()
	if ranks == 1 {
		return
	}
	for len(s.sentBytes) < ranks {
		s.sentBytes = append(s.sentBytes, make([]int64, ranks))
	}
	s.sentBytes[from][to] += bytes
}

// openBarrier starts the ledger of a shared address, at the first init there in any CTA.
func (s *Set) openBarrier(r *record.MBarrierOp) {
	if offset := r.Barrier.Offset; s.barriers[offset] == nil {
		s.barriers[offset] = &BarrierCounts{Name: s.names.MBarrier(offset), Address: offset, Count: r.Count}
	}
}

func (s *Set) closeBarrier(r *record.MBarrierEnd) {
	b := s.barriers[r.Offset]
	b.Phases += r.Phases
	b.Arrivals += r.Totals.Arrivals
	b.ExpectedBytes += r.Totals.ExpectedBytes
	b.CompletedBytes += r.Totals.CompletedBytes
}
