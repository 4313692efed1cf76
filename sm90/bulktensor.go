package sm90

import (
	"errors"
	"fmt"

	"github.com/hopsim/hopsim/internal/steering"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/fault"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/tma"
)

// decodedMaps remembers tensor maps by their bytes, so that each is decoded and checked once.
type decodedMaps map[[record.TensorMapBytes]byte]*decodedMap

// keptMaps bounds decodedMaps, for a kernel that keeps writing new maps.
const keptMaps = 4096

type decodedMap struct {
	tma.Map
	// tensor names the buffer that it describes.
	tensor string
}

func (p *bulkPlanner) planTensorRuns() bool {
	if !p.checked {
		p.decoded = p.readMap()
	}
	decoded := p.decoded
	if decoded == nil {
		return false
	}
	c, tm := p.copy, &decoded.Map
	switch {
	case tm.Interleave != tma.InterleaveNone:
		p.warp.Refuse(p.op.Site, errors.New("copies with an interleaved tensor map are not modelled, because their addressing is not published"))
		return false
	case len(tm.Dims) != p.Rank:
		return p.fail(sim.Finding{
			Code: sim.TensorMap, Message: fmt.Sprintf("a .%dd copy uses a tensor map of rank %d", p.Rank, len(tm.Dims)),
			Fix: "give the instruction one coordinate for each dimension of the map",
		})
	case p.Im2col != (tm.Im2col != nil):
		return p.fail(sim.Finding{
			Code: sim.TensorMap, Message: "the copy and its tensor map differ in mode: one is tiled and the other im2col",
			Fix: "use .im2col with a map from cuTensorMapEncodeIm2col, and .tile with one from cuTensorMapEncodeTiled",
		})
	case tm.FootprintBytes() > MaxSharedBytes:
		return p.fail(sim.Finding{Code: sim.OutOfBounds, Message: fmt.Sprintf("a box of %d bytes cannot fit in shared memory", tm.FootprintBytes())})
	}
	box := tma.Box{Coords: p.Coords, Offsets: p.Offsets, Store: p.Kind == BulkStore}
	if f := tm.CheckBox(box); f != nil {
		p.report(*f)
	}
	p.footprintBytes = tm.FootprintBytes()
	c.Runs, c.Swizzle, c.TxBytes, c.elementType = tm.AppendRuns(c.Runs, box), tm.Swizzle, tm.BoxBytes(), tm.Type.Element()
	rows := p.footprintBytes / tm.PitchBytes()
	c.Box = record.Box{Rank: p.Rank, Coords: p.Coords, Map: tm, MapAddress: p.Map, Tensor: decoded.tensor, RowBytes: c.TxBytes / rows}
	// The first row and the last are opposite corners.
	c.Box.Whole = !p.Im2col && len(c.Runs) == rows && c.Runs[0].Kind == tma.Inside && c.Runs[rows-1].Kind == tma.Inside
	if !p.checked {
		p.checkTensorRuns()
	}
	return true
}

// readMap decodes the tensor map in global memory. On a fault it gives nil.
func (p *bulkPlanner) readMap() *decodedMap {
	w, site := p.warp, p.op.Site
	b := w.Memory().Find(p.Map, record.TensorMapBytes)
	if b == nil {
		w.Fault(site, p.bad("tensor map").outsideGlobal(p.Map, record.TensorMapBytes))
		return nil
	}
	if p.Map%tensorMapAlignment != 0 {
		w.Report(site, p.bad("tensor map").misalignedGlobal(b, p.Map, tensorMapAlignment))
	}
	if w.m.tma.skipsBytes && w.m.global.written.Has(b) {
		w.Refuse(site, &steering.Error{Site: w.m.names.Site(site.internal())})
		return nil
	}
	descriptor := &w.m.tma.descriptor
	b.Read(descriptor[:], int64(p.Map-b.Address))
	known := w.m.tma.maps
	if decoded := known[*descriptor]; decoded != nil {
		return decoded
	}

	tm, err := tma.Decode(*descriptor)
	if err != nil {
		p.fail(sim.Finding{Code: sim.TensorMap, Message: fmt.Sprintf("the 128 bytes at %s are not a valid tensor map: %v", fault.PlaceIn(b, p.Map), err)})
		return nil
	}
	for _, f := range tm.Check() {
		// checkTensorRuns reports the stores that do overrun.
		if f.Code != sim.StoreOverrun {
			w.Report(site, f)
		}
	}
	decoded := &decodedMap{tm, fmt.Sprintf("%#x", tm.Address)}
	if tensor := w.Memory().Find(tm.Address, 1); tensor != nil {
		decoded.tensor = tensor.Name
	}
	if len(known) == keptMaps {
		clear(known)
	}
	known[*descriptor] = decoded
	return decoded
}

// checkTensorRuns reports a tensor that reaches past its buffer, and a store's overhang.
func (p *bulkPlanner) checkTensorRuns() {
	w, c := p.warp, p.copy
	if c.Box.Whole {
		// No stride is negative, so the other rows lie between these two.
		first, last := &c.Runs[0], &c.Runs[len(c.Runs)-1]
		if b := w.Memory().Find(first.Global, int(first.Bytes)); b != nil && first.Global <= last.Global && b.Holds(last.Global, int(last.Bytes)) {
			return
		}
		c.Box.Whole = false
	}
	var b *gmem.Buffer
	overhang := 0
	for i := range c.Runs {
		r := &c.Runs[i]
		if r.Kind == tma.Overhang {
			overhang += int(r.Bytes)
		}
		if r.Kind == tma.Outside || b != nil && b.Holds(r.Global, int(r.Bytes)) {
			continue
		}
		b = w.Memory().Find(r.Global, int(r.Bytes))
		if b != nil {
			continue
		}
		if r.Kind == tma.Inside && c.Kind != record.BulkPrefetch {
			f := p.bad(c.Name()+"'s row").outsideGlobal(r.Global, int(r.Bytes))
			f.Fix = "the tensor map describes more than its buffer holds: check its address, shape and strides"
			w.Report(p.op.Site, f)
		}
		r.Kind = tma.Outside
	}
	if overhang > 0 {
		rowBytes := int(c.Box.Map.Dims[0]) * c.Box.Map.Type.Size()
		p.report(sim.Finding{
			Code: sim.StoreOverrun, Severity: sim.Warning,
			Message: fmt.Sprintf("a %s writes %d bytes outside its tensor: it clips in 16-byte units, so each row of %d bytes is written up to byte %d",
				c.Name(), overhang, rowBytes, roundUp(rowBytes, bulkAlignment)),
			Fix: "make sure that what follows each row is padding, or make the row a multiple of 16 bytes",
		})
	}
}
