package sm90

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/fault"
)

// badAddress is one lane's access that has failed a check. Its methods word the finding.
type badAddress struct {
	warp *Warp
	lane int
	// what names the access, as in "global load".
	what string
}

func (a badAddress) access() fault.Access {
	return fault.Access{Thread: a.warp.Thread(a.lane), What: a.what}
}

func (a badAddress) misalignedShared(offset uint32, alignment int) sim.Finding {
	return a.access().Misaligned(a.warp.m.names.Shared(offset), uint64(offset), alignment)
}

func (a badAddress) misalignedGlobal(b *gmem.Buffer, address uint64, alignment int) sim.Finding {
	return a.access().Misaligned(fault.PlaceIn(b, address), address, alignment)
}

func (a badAddress) outsideShared(address uint32, bytes int) sim.Finding {
	rank, ranks := a.warp.RankOf(address), len(a.warp.cta.cluster.ctas)
	// A rank far beyond any cluster's comes from an index that went negative, and not from mapa.
	if rank >= ranks && rank < 2*MaxClusterSize {
		return a.access().NoSuchRank(rank, ranks)
	}
	if rank < ranks {
		address &= offsetMask
	}
	a.warp.m.log.NoteSharedOverrun(a.warp.site.internal(), int64(int32(address))+int64(bytes))
	return a.access().OutsideShared(int64(int32(address))-SharedBase, bytes, a.warp.m.launch.SharedBytes)
}

func (a badAddress) outsideGlobal(address uint64, bytes int) sim.Finding {
	return a.warp.m.log.OutsideGlobal(a.warp.site.internal(), a.access(), address, bytes)
}
