// Package merging is how the PTX front end tells the machine what ptxas makes of an access to shared memory.
// It is not for users.
package merging

// Access describes one instruction of the machine code.
type Access struct {
	// Parts lists the accesses of the source that it stands for, if it is merged. They need not cover all of its bytes.
	Parts []Part
	// Prevented is set if it would be merged with its neighbours, but for an alignment that ptxas cannot prove.
	Prevented bool
	// Increments is set on an atomic that adds one, with no result. The lanes on one word then take one turn together.
	Increments bool
}

// Part is some bytes of a merged access. Site is in the numbering of whoever holds it.
type Part struct {
	Site                    int32
	OffsetBytes, WidthBytes int
}

// UsedBytes is how far the parts reach into an access of a width. The Access may be nil.
func (a *Access) UsedBytes(widthBytes int) (used int) {
	if a == nil || len(a.Parts) == 0 {
		return widthBytes
	}
	for _, p := range a.Parts {
		used = max(used, p.OffsetBytes+p.WidthBytes)
	}
	return used
}

// Whole reports whether an access of a width may be judged as one, since its parts fill it and share a site.
// The Access may be nil.
func (a *Access) Whole(widthBytes int) bool {
	if a == nil || len(a.Parts) == 0 {
		return true
	}
	covered := 0
	for _, p := range a.Parts {
		if p.Site != a.Parts[0].Site {
			return false
		}
		covered |= (1<<p.WidthBytes - 1) << p.OffsetBytes
	}
	return covered == 1<<widthBytes-1
}
