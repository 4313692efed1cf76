// Package names words the threads, CTAs, shared bytes and source lines of a launch as the kernel's author knows them,
// so that every finding and timeline names them alike. It is not for users.
package names

import (
	"fmt"
	"sort"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Launch is the shape of a launch and the names in its kernel. Only Sites changes during the launch, by growing.
type Launch struct {
	Grid, Block, Cluster [3]int
	Variables            []Variable
	// Buffers is sorted by address. Only their names and extents are for use.
	Buffers []*gmem.Buffer
	// Sites is indexed by record.SiteID.
	Sites []sim.Site
}

// Variable is sm90.Variable.
type Variable struct {
	Name         string
	Address      uint32
	Bytes        int
	ElementBytes int
	Dynamic      bool
}

// Ranks is the number of CTAs in a cluster.
func (l *Launch) Ranks() int { return l.Cluster[0] * l.Cluster[1] * l.Cluster[2] }

// Threads is the number of threads in a CTA.
func (l *Launch) Threads() int { return l.Block[0] * l.Block[1] * l.Block[2] }

// Warps is the number of warps in a CTA.
func (l *Launch) Warps() int { return (l.Threads() + record.WarpSize - 1) / record.WarpSize }

// Site gives the place that an ID stands for.
func (l *Launch) Site(id record.SiteID) sim.Site { return l.Sites[id] }

// Related makes a remark about another site, for a finding.
func (l *Launch) Related(id record.SiteID, format string, args ...any) sim.Related {
	return sim.Related{Site: l.Site(id), Message: fmt.Sprintf(format, args...)}
}

// variableAt gives the first variable that covers a shared offset, or nil.
func (l *Launch) variableAt(offset uint32) *Variable {
	for i := range l.Variables {
		if v := &l.Variables[i]; offset-v.Address < uint32(v.Bytes) {
			return v
		}
	}
	return nil
}

// Shared names a shared offset, as "full", "full[1]", "tile+16" or, outside every variable, "shared 0x480".
func (l *Launch) Shared(offset uint32) string {
	v := l.variableAt(offset)
	if v == nil {
		return fmt.Sprintf("shared %#x", offset)
	}
	name, within := v.Name, int(offset-v.Address)
	if v.ElementBytes > 0 {
		name, within = fmt.Sprintf("%s[%d]", name, within/v.ElementBytes), within%v.ElementBytes
	}
	if within > 0 {
		name += fmt.Sprintf("+%d", within)
	}
	return name
}

// MBarrier is Shared for an mbarrier. A small variable with room for several is taken for an array of them.
func (l *Launch) MBarrier(offset uint32) string {
	const largestArrayBytes = 256
	if v := l.variableAt(offset); v != nil && v.ElementBytes == 0 && v.Bytes > record.MBarrierBytes && v.Bytes <= largestArrayBytes {
		return fmt.Sprintf("%s[%d]", v.Name, (offset-v.Address)/record.MBarrierBytes)
	}
	return l.Shared(offset)
}

// SharedRange names the bytes from first up to end by the variable that they start in, and by any others that overlap them.
func (l *Launch) SharedRange(first, end uint32) string {
	v := l.variableAt(first)
	if v == nil {
		return fmt.Sprintf("shared bytes %#x-%#x", first, end-1)
	}
	name, base := v.Name, v.Address
	if size := uint32(v.ElementBytes); size > 0 && (first-base)/size == (end-1-base)/size {
		name, base = fmt.Sprintf("%s[%d]", name, (first-base)/size), first-(first-base)%size
	}
	var aliases []string
	for i, other := range l.Variables {
		from, to := max(first, other.Address), min(end, v.Address+uint32(v.Bytes), other.Address+uint32(other.Bytes))
		if &l.Variables[i] != v && from < to {
			aliases = append(aliases, other.Name)
		}
	}
	if aliases != nil {
		name += " (aliased by " + strings.Join(aliases, " and ") + ")"
	}
	return fmt.Sprintf("bytes %d-%d of %s", first-base, end-1-base, name)
}

// Awaited names what sleeping lanes wait for.
func (l *Launch) Awaited(a record.Awaited) string {
	switch a.Kind {
	case record.OnMBarrier:
		return l.MBarrier(a.Offset)
	case record.OnNamedBarrier:
		return fmt.Sprintf("barrier %d", a.BarrierID)
	case record.OnMemory:
		return "a value in memory"
	case record.OnClusterBarrier:
		return "the cluster barrier"
	case record.OnWarpgroup:
		return "a wgmma"
	case record.OnRegisters:
		return "setmaxnreg"
	}
	return [...]string{record.CpAsyncGroup: "cp.async group", record.BulkGroup: "bulk group", record.WgmmaGroup: "wgmma group"}[a.Group]
}

// Global names a byte of global memory by the buffer that starts at an address. The byte may lie outside it.
func Global(buffer string, bufferAddress, address uint64) string {
	return fmt.Sprintf("byte %d of %s", int64(address-bufferAddress), buffer)
}

// BufferAt gives the buffer that an address lies in. There must be one.
func (l *Launch) BufferAt(address uint64) *gmem.Buffer {
	return l.Buffers[sort.Search(len(l.Buffers), func(i int) bool { return l.Buffers[i].Address > address })-1]
}

// GlobalRange names the bytes of a buffer from the address first up to end.
func (l *Launch) GlobalRange(first, end uint64) string {
	b := l.BufferAt(first)
	if end == first+1 {
		return Global(b.Name, b.Address, first)
	}
	return fmt.Sprintf("bytes %d-%d of %s", first-b.Address, end-1-b.Address, b.Name)
}

// Plural gives "1 copy" or "2 copies".
func Plural[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Cluster names the CTAs, warps and threads of one cluster of a launch.
type Cluster struct {
	*Launch
	Index int64
	first [3]int
}

// ClusterOf gives the names of a cluster that begins.
func (l *Launch) ClusterOf(r *record.ClusterBegin) Cluster { return Cluster{l, r.Index, r.First} }

// ClusterAt gives the names of the grid's cluster of an index.
func (l *Launch) ClusterAt(index int64) Cluster {
	at := split(int(index), [3]int{l.Grid[0] / l.Cluster[0], l.Grid[1] / l.Cluster[1], l.Grid[2] / l.Cluster[2]})
	return Cluster{l, index, [3]int{at[0] * l.Cluster[0], at[1] * l.Cluster[1], at[2] * l.Cluster[2]}}
}

// BlockIdx is the position in the grid of the CTA of a rank.
func (c Cluster) BlockIdx(rank int) [3]int {
	if rank == 0 {
		return c.first
	}
	at := split(rank, c.Cluster)
	return [3]int{c.first[0] + at[0], c.first[1] + at[1], c.first[2] + at[2]}
}

// GridIndex counts the grid's CTAs up to that of a rank, x fastest.
func (c Cluster) GridIndex(rank int) int64 {
	id := c.BlockIdx(rank)
	return int64(id[0]) + int64(c.Grid[0])*(int64(id[1])+int64(c.Grid[1])*int64(id[2]))
}

// CTA names the CTA of a rank.
func (c Cluster) CTA(rank int) string {
	id := c.BlockIdx(rank)
	name := "CTA " + triple(id)
	if id[1] == 0 && id[2] == 0 {
		name = fmt.Sprintf("CTA %d", id[0])
	}
	if c.Ranks() > 1 {
		name += fmt.Sprintf(" (rank %d of cluster %d)", rank, c.Index)
	}
	return name
}

// Warp names a warp and its CTA.
func (c Cluster) Warp(rank, warp int) string { return fmt.Sprintf("warp %d of %s", warp, c.CTA(rank)) }

// Thread names a thread and its CTA.
func (c Cluster) Thread(rank, warp, lane int) string {
	t := warp*record.WarpSize + lane
	if c.Block[1] > 1 || c.Block[2] > 1 {
		return fmt.Sprintf("thread %s of %s", triple(split(t, c.Block)), c.CTA(rank))
	}
	return fmt.Sprintf("thread %d of %s", t, c.CTA(rank))
}

// split turns a linear index into coordinates, x fastest.
func split(i int, shape [3]int) [3]int {
	return [3]int{i % shape[0], i / shape[0] % shape[1], i / shape[0] / shape[1]}
}

func triple(d [3]int) string { return fmt.Sprintf("(%d,%d,%d)", d[0], d[1], d[2]) }
