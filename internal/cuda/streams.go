package cuda

import (
	"cmp"
	"fmt"
	"math"

	"github.com/hopsim/hopsim/internal/driver"
)

// Work is done when it is queued, which is an order that any set of streams and events allows. The driver is told what
// orders it, so that it can find work that depends on that choice.

type stream struct {
	queue    *driver.Stream
	flags    uint32
	priority int32
}

type event struct {
	timed, recorded bool
	ns              float64
	moment          driver.Moment
}

const (
	// These handles name the default streams, and 0 stands for one of them.
	legacyStream, perThreadStream = 1, 2
	// A lower number is a higher priority.
	leastPriority, greatestPriority = 0, -5

	streamNonBlocking = 1

	eventBlockingSync, eventDisableTiming, eventInterprocess = 1, 2, 4
)

func (p *Process) streamCalls() table {
	givesZero := func(handle, out uint64) error { return cmp.Or(p.checkStream(handle), p.put32(out, 0)) }
	return table{
		"cudaStreamCreate":                                                        func(out uint64) error { return p.createStream(out, 0, 0) },
		"cudaStreamCreateWithFlags cuStreamCreate":                                func(out uint64, flags uint32) error { return p.createStream(out, flags, 0) },
		"cudaStreamCreateWithPriority cuStreamCreateWithPriority":                 p.createStream,
		"cudaStreamDestroy cuStreamDestroy_v2":                                    p.destroyStream,
		"cudaStreamSynchronize cudaStreamQuery cuStreamSynchronize cuStreamQuery": p.waitForStream,
		"cudaStreamGetFlags cuStreamGetFlags": func(handle, out uint64) error {
			return cmp.Or(p.checkStream(handle), p.put32(out, int(p.stream(handle).flags)))
		},
		"cudaStreamGetPriority cuStreamGetPriority": func(handle, out uint64) error {
			return cmp.Or(p.checkStream(handle), p.put32(out, int(p.stream(handle).priority)))
		},
		"cudaStreamGetId cuStreamGetId": func(handle, out uint64) error { return cmp.Or(p.checkStream(handle), p.put64(out, handle)) },
		"cuStreamGetCtx cuStreamGetCtx_v2": func(handle, out uint64) error {
			return cmp.Or(p.checkStream(handle), p.put64(out, onlyContext))
		},
		// The device is 0, and so is the status of a stream that is not being captured.
		"cudaStreamGetDevice cuStreamGetDevice cudaStreamIsCapturing cuStreamIsCapturing":  givesZero,
		"cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v3": givesZero,
		"cuStreamGetCaptureInfo_v2 cuStreamGetCaptureInfo_v3":                              givesZero,
		// Libraries set this mode around their allocations, in case a capture is under way.
		"cudaThreadExchangeStreamCaptureMode cuThreadExchangeStreamCaptureMode": p.exchangeCaptureMode,
		"cudaDeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange": func(least, greatest uint64) {
			p.putOptional(least, leastPriority, 4)
			p.putOptional(greatest, greatestPriority&math.MaxUint32, 4)
		},
		"cudaStreamSetAttribute cuStreamSetAttribute": func(handle uint64, id launchAttributeID) error {
			if id == accessPolicyWindow {
				p.noteAccessPolicy()
			}
			return p.checkStream(handle)
		},
		"cudaStreamWaitEvent cuStreamWaitEvent": p.streamWaitEvent,
		"cudaStreamAddCallback cuStreamAddCallback": func(stream, function, data uint64) error {
			return p.callBack(stream, function, [3]uint64{stream, uint64(p.fault), data})
		},
		"cudaLaunchHostFunc cudaLaunchHostFunc_v2 cuLaunchHostFunc cuLaunchHostFunc_v2": func(stream, function, data uint64) error {
			if p.fault != success {
				return nil
			}
			return p.callBack(stream, function, [3]uint64{data})
		},

		"cudaEventCreate":                        func(out uint64) error { return p.createEvent(out, 0) },
		"cudaEventCreateWithFlags cuEventCreate": p.createEvent,
		"cudaEventDestroy cuEventDestroy_v2":     func(handle uint64) error { return destroy(p.events, handle) },
		"cudaEventRecord cudaEventRecordWithFlags cuEventRecord cuEventRecordWithFlags":         p.recordEvent,
		"cudaEventSynchronize cudaEventQuery cuEventSynchronize cuEventQuery":                   p.waitForEvent,
		"cudaEventElapsedTime cudaEventElapsedTime_v2 cuEventElapsedTime cuEventElapsedTime_v2": p.elapsedTime,
	}
}

func destroy[T any](objects map[uint64]*T, handle uint64) error {
	if objects[handle] == nil {
		return invalidHandle
	}
	delete(objects, handle)
	return nil
}

func (p *Process) createStream(out uint64, flags uint32, priority int32) error {
	if flags&^streamNonBlocking != 0 {
		return invalidValue
	}
	handle := p.newHandle()
	p.streamsMade++
	p.streams[handle] = &stream{
		queue: p.device.NewStream(fmt.Sprint("stream ", p.streamsMade), flags&streamNonBlocking == 0),
		flags: flags, priority: min(max(priority, greatestPriority), leastPriority),
	}
	return p.put64(out, handle)
}

func (p *Process) destroyStream(handle uint64) error {
	if s := p.streams[handle]; s != nil {
		p.device.DestroyStream(s.queue)
	}
	return destroy(p.streams, handle)
}

// queueOf gives the driver's stream for a handle that checkStream has passed.
func (p *Process) queueOf(handle uint64) *driver.Stream {
	switch {
	case handle > perThreadStream:
		return p.streams[handle].queue
	case handle == legacyStream, handle == 0 && !p.perThread:
		return p.device.DefaultStream()
	}
	if p.threadStreams[p.call.Thread] == nil {
		p.threadStreams[p.call.Thread] = p.device.NewStream("its thread's default stream", true)
	}
	return p.threadStreams[p.call.Thread]
}

func (p *Process) waitForStream(handle uint64) error {
	if err := p.checkStream(handle); err != nil {
		return err
	}
	return p.waitFor(p.device.Record(p.queueOf(handle)))
}

func (p *Process) waitForEvent(handle uint64) error {
	if err := p.checkEvent(handle); err != nil {
		return err
	}
	return p.waitFor(p.events[handle].moment)
}

func (p *Process) streamWaitEvent(stream, event uint64) error {
	if err := cmp.Or(p.checkStream(stream), p.checkEvent(event)); err != nil {
		return err
	}
	p.device.Wait(p.queueOf(stream), p.events[event].moment)
	return nil
}

func (p *Process) stream(handle uint64) *stream { return cmp.Or(p.streams[handle], &stream{}) }

func (p *Process) checkStream(handle uint64) error {
	if handle > perThreadStream && p.streams[handle] == nil {
		return reject(invalidHandle, "%#x is not a stream; it may have been destroyed", handle)
	}
	return nil
}

func (p *Process) exchangeCaptureMode(address uint64) error {
	t := p.thread()
	previous := t.captureMode
	if err := p.load(address, &t.captureMode); err != nil {
		return err
	}
	return p.put32(address, int(previous))
}

func (p *Process) noteAccessPolicy() {
	p.observer.Note("an access policy window is not modelled, so the times are those without it")
}

func (p *Process) callBack(stream, function uint64, args [3]uint64) error {
	if err := p.checkStream(stream); err != nil {
		return err
	}
	if function == 0 {
		return invalidValue
	}
	// The function may wake any thread of the program.
	p.device.Synchronize(p.device.Record(p.queueOf(stream)))
	p.flushOutput()
	p.reply.Callback, p.reply.CallbackArgs = function, args
	return nil
}

func (p *Process) createEvent(out uint64, flags uint32) error {
	if flags&^(eventBlockingSync|eventDisableTiming|eventInterprocess) != 0 || flags&(eventInterprocess|eventDisableTiming) == eventInterprocess {
		return invalidValue
	}
	handle := p.newHandle()
	p.events[handle] = &event{timed: flags&eventDisableTiming == 0}
	return p.put64(out, handle)
}

func (p *Process) checkEvent(handle uint64) error {
	if p.events[handle] == nil {
		return reject(invalidHandle, "%#x is not an event; it may have been destroyed", handle)
	}
	return nil
}

func (p *Process) recordEvent(handle, stream uint64) error {
	if err := cmp.Or(p.checkEvent(handle), p.checkStream(stream)); err != nil {
		return err
	}
	e := p.events[handle]
	e.moment = p.device.Record(p.queueOf(stream))
	if e.timed {
		e.recorded, e.ns = true, p.device.Event()
	}
	return nil
}

func (p *Process) elapsedTime(out, start, end uint64) error {
	if err := cmp.Or(p.checkEvent(start), p.checkEvent(end)); err != nil {
		return err
	}
	if p.fault != success {
		return p.kernelError()
	}
	from, to := p.events[start], p.events[end]
	if !from.recorded || !to.recorded {
		return reject(invalidHandle, "both events must have been recorded, and made without cudaEventDisableTiming")
	}
	// On a GPU this succeeds only once both have happened.
	p.device.Synchronize(from.moment)
	p.device.Synchronize(to.moment)
	return p.put(out, uint64(math.Float32bits(float32((to.ns-from.ns)/1e6))), 4)
}
