package sm90

import "github.com/hopsim/hopsim/sm90/internal/record"

const tensorMapBytes = record.TensorMapBytes

// PrefetchTensorMap is prefetch.tensormap.
func (w *Warp) PrefetchTensorMap(op Op, address uint64) {
	w.issue(op.Site)
	w.clock.PrefetchTensorMap(address)
}

// EditTensorMap is tensormap.replace: edit changes a descriptor in place. The counters leave it out.
func (w *Warp) EditTensorMap(op Op, space Space, address uint64, edit func(*[tensorMapBytes]byte)) {
	w.clock.OneWavefront(op.Site.internal(), w.issue(op.Site))
	var descriptor *[tensorMapBytes]byte
	if space == Shared {
		descriptor = sharedTensorMap(w, op, uint32(address), record.MapSharedWrite)
	} else {
		descriptor = globalTensorMap(w, op, address)
	}
	if descriptor != nil {
		edit(descriptor)
	}
}

// CopyTensorMap is tensormap.cp_fenceproxy: it publishes a descriptor that was built in shared memory.
func (w *Warp) CopyTensorMap(op Op, to uint64, from uint32) {
	readAt := w.clock.OneWavefront(op.Site.internal(), w.issue(op.Site))
	w.emit(&record.Converge{Op: w.recordOf(op)})
	src, dst := sharedTensorMap(w, op, from, record.MapSharedRead), globalTensorMap(w, op, to)
	w.emit(&record.Converge{Op: w.recordOf(op)})
	if src == nil || dst == nil {
		return
	}
	*dst = *src
	w.clock.WriteTensorMap(to, readAt)
	w.Fence(op, TensorMapFence)
}

// AcquireTensorMap is fence.proxy.tensormap::generic.acquire.
func (w *Warp) AcquireTensorMap(op Op, address uint64) {
	w.clock.AcquireTensorMap(op.Site.internal(), w.issue(op.Site))
	if w.Memory().Find(address, tensorMapBytes) != nil {
		w.emit(&record.TensorMapOp{Op: w.recordOf(op), Kind: record.MapAcquire, Address: address})
	}
}

// sharedTensorMap gives the live bytes of a descriptor in shared memory. On a fault it gives nil.
func sharedTensorMap(w *Warp, op Op, address uint32, kind record.TensorMapKind) *[tensorMapBytes]byte {
	bad := badAddress{w, op.Lanes.First(), "tensor map"}
	c, offset := w.cta.locate(address, tensorMapBytes)
	if c == nil {
		w.Fault(op.Site, bad.outsideShared(address, tensorMapBytes))
		return nil
	}
	w.emit(&record.TensorMapOp{Op: w.recordOf(op), Kind: kind, TargetRank: c.rank, Offset: offset})
	if offset%tensorMapBytes != 0 {
		w.Fault(op.Site, bad.misalignedShared(offset, tensorMapBytes))
		return nil
	}
	return (*[tensorMapBytes]byte)(c.memory[offset:])
}

// globalTensorMap gives the live bytes of a descriptor that the kernel writes in global memory. On a fault it gives nil.
func globalTensorMap(w *Warp, op Op, address uint64) *[tensorMapBytes]byte {
	bad := badAddress{w, op.Lanes.First(), "tensor map"}
	b := w.Memory().Find(address, tensorMapBytes)
	if b == nil {
		w.Fault(op.Site, bad.outsideGlobal(address, tensorMapBytes))
		return nil
	}
	if address%tensorMapBytes != 0 {
		w.Fault(op.Site, bad.misalignedGlobal(b, address, tensorMapBytes))
		return nil
	}
	w.m.global.noteWrite(b)
	w.emit(&record.TensorMapOp{Op: w.recordOf(op), Kind: record.MapGlobalWrite, Address: address})
	return (*[tensorMapBytes]byte)(b.From(int64(address - b.Address)))
}
