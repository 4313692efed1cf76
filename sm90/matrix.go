package sm90

import (
	"encoding/binary"
	"fmt"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

const matrixRowBytes = 16

// LoadMatrix is ldmatrix.m8n8.b16 of len(dst) matrices: 1, 2 or 4. Lanes 8m to 8m+7 give the rows of matrix m.
func (w *Warp) LoadMatrix(a *Access, transpose bool, dst [][WarpSize]uint32) Token {
	rows := &w.m.shared.matrixRows
	if !checkMatrices(w, a.Site, len(dst)) {
		return w.clock.Now
	}
	// A row whose address is bad reads as zeros.
	clear(rows[:])
	ready := w.m.shared.accessMatrix(w, a, smem.LoadMatrix, len(dst), rows[:])
	for m := range dst {
		for l := range WarpSize {
			low, high := matrixElements(m, l, transpose)
			dst[m][l] = uint32(binary.LittleEndian.Uint16(rows[low:])) | uint32(binary.LittleEndian.Uint16(rows[high:]))<<16
		}
	}
	return ready
}

// StoreMatrix is stmatrix, the reverse of LoadMatrix.
func (w *Warp) StoreMatrix(a *Access, transpose bool, src [][WarpSize]uint32) {
	rows := &w.m.shared.matrixRows
	if !checkMatrices(w, a.Site, len(src)) {
		return
	}
	for m := range src {
		for l, word := range src[m] {
			low, high := matrixElements(m, l, transpose)
			binary.LittleEndian.PutUint16(rows[low:], uint16(word))
			binary.LittleEndian.PutUint16(rows[high:], uint16(word>>16))
		}
	}
	w.m.shared.accessMatrix(w, a, smem.StoreMatrix, len(src), rows[:])
}

func checkMatrices(w *Warp, site SiteID, n int) bool {
	if n != 1 && n != 2 && n != 4 {
		w.Refuse(site, fmt.Errorf("ldmatrix and stmatrix move 1, 2 or 4 matrices, not %d", n))
	}
	return !w.m.log.Stopped
}

// matrixElements gives the offsets, among rows laid end to end, of the two elements of a matrix that belong to a lane.
func matrixElements(matrix, lane int, transpose bool) (low, high int) {
	base, major, minor := matrix*8*matrixRowBytes, lane/4, lane%4*2
	if transpose {
		low = base + minor*matrixRowBytes + major*2
		return low, low + matrixRowBytes
	}
	low = base + major*matrixRowBytes + minor*2
	return low, low + 2
}

// accessMatrix issues an ldmatrix or an stmatrix, as an access of one row by each of the first lanes.
func (u *sharedUnit) accessMatrix(w *Warp, a *Access, kind smem.Op, matrices int, data []byte) Token {
	if w.tape != nil {
		w.tape.coverAccess(a)
	}
	at := w.issue(a.Site)
	if a.Lanes != smem.AllLanes {
		w.Fault(a.Site, sim.Finding{
			Code: sim.WarpSync, Message: fmt.Sprintf("only lanes %v of %v execute %v, which needs the whole warp", a.Lanes, w, kind),
			Fix: "move it out of the divergent code, and make the block a multiple of 32 threads",
		})
		return at
	}
	rows := *a
	rows.Lanes, rows.WidthBytes = smem.AllLanes>>(WarpSize-8*matrices), matrixRowBytes
	return u.access(w, &rows, kind, at, data, nil)
}
