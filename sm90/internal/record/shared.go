package record

import (
	"github.com/hopsim/hopsim/internal/merging"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// SharedLanes is where the lanes of an access point in the cluster's shared memory. It leaves out bad addresses.
type SharedLanes struct {
	// Local and Remote are the lanes that point into the warp's own CTA and into another.
	Local, Remote smem.Lanes
	// If Scattered is nil, every lane is local, and lane l is at Base + l*Stride.
	Base      uint32
	Stride    int32
	Scattered *Scattered
}

// Scattered has each lane's offset, and the rank of the CTA that it lies in.
type Scattered struct {
	Offsets [WarpSize]uint32
	Ranks   [WarpSize]uint8
}

// Offsets gives each lane's offset in its CTA. It may use scratch for that.
func (s *SharedLanes) Offsets(scratch *[WarpSize]uint32) *[WarpSize]uint32 {
	if s.Scattered != nil {
		return &s.Scattered.Offsets
	}
	offset, stride := s.Base, uint32(s.Stride)
	for l := 0; l < WarpSize; l += 4 {
		scratch[l], scratch[l+1], scratch[l+2], scratch[l+3] = offset, offset+stride, offset+2*stride, offset+3*stride
		offset += 4 * stride
	}
	return scratch
}

// Dense reports whether the whole warp accesses consecutive bytes.
func (s *SharedLanes) Dense(widthBytes int) bool {
	return s.Scattered == nil && s.Local == smem.AllLanes && int(s.Stride) == widthBytes
}

// Cost is what the local lanes take of the banks.
func (s *SharedLanes) Cost(kind smem.Op, widthBytes int) smem.Cost {
	if s.Scattered != nil {
		return smem.Count(kind, widthBytes, s.Local, &s.Scattered.Offsets)
	}
	return smem.CountStrided(kind, widthBytes, s.Local, s.Base, s.Stride)
}

// FirstTarget gives the rank that the first of some lanes points into, and all of those lanes that point there.
func (s *Scattered) FirstTarget(among smem.Lanes) (rank int, lanes smem.Lanes) {
	first := s.Ranks[among.First()]
	for l := range among.All() {
		if s.Ranks[l] == first {
			lanes |= 1 << l
		}
	}
	return int(first), lanes
}

// SharedAccess is a load, store, atomic, ldmatrix or stmatrix on shared memory.
type SharedAccess struct {
	Op
	At   sim.Cycles
	Kind smem.Op
	// Clears marks an atomic AND, which may give some bits their first value.
	Clears     bool
	WidthBytes int
	Target     SharedLanes
	// Cost is the wavefronts of the local lanes. Package counters adds them up, and package timing charges for them.
	Cost smem.Cost
	// Merging is nil unless ptxas makes something else of the access. Its sites are SiteIDs.
	Merging *merging.Access
	Stored
}

// Stored is the data of a store. Lane l's bytes start at l times the width.
type Stored struct {
	Data []byte
	// Changes says which of those bytes of memory were different until then. It is filled in only if hazards are checked.
	Changes Changes
}

// StoreAsync is the issue of an st.async or a red.async. Its bytes land later, in the receiver's CTA.
type StoreAsync struct {
	Op
	At         sim.Cycles
	WidthBytes int
	Target     SharedLanes
	Receiver   Receiver
	// Bytes is the sum over the lanes.
	Bytes int
	Stored
}
