package standin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hopsim/hopsim/internal/cuda"
)

// windowBytes is the size of the shared memory through which bytes pass.
const windowBytes = 1 << 20

// call is what a process sends for each call of the API.
type call struct {
	Runtime, Thread, Caller uint64
	Args                    [cuda.MaxArguments]uint64
	Name                    [104]byte
}

// operation starts a command, of which a process obeys any number before its call returns. Five operands follow.
type operation uint64

const (
	// These three have no answer.
	opReturn operation = iota // value, and a function to call with three arguments or else 0
	opExit                    // flush standard output, and exit with status 2
	opPut                     // address, bytes, value

	// These are answered with one word, which is 0 for a failure.
	opRead      // address, bytes, offset in the window
	opWrite     // address, bytes
	opUpdate    // address, bytes; the window holds the bytes before, then those after
	opMap       // address, bytes
	opUnmap     // address, bytes
	opNewString // -, bytes; the answer is the address
	opPrint     // -, bytes
)

// Link is hopsim's end of the link to one process. It is a cuda.Program.
type Link struct {
	// PID is the process's. ForkedFrom is that of the process whose memory it inherited, if that had made a call.
	PID, ForkedFrom uint64

	name      string
	functions uint64
	// The pipes block, since waking a goroutine through the poller would double the time of a call.
	calls, commands *os.File
	window          []byte
	queued          []byte
	// broken is the first error of the pipes, which means that the process has ended.
	broken error
}

func connect(g greeting) (*Link, error) {
	l := &Link{PID: g.PID, ForkedFrom: g.ForkedFrom, functions: g.Functions}
	var err error
	open := func(fd uint64, mode int) *os.File {
		path := descriptorPath(g.PID, fd)
		opened, openErr := unix.Open(path, mode|unix.O_CLOEXEC, 0)
		if openErr != nil {
			err = cmp.Or(err, fmt.Errorf("cannot link to the program's process through %s: %w", path, openErr))
			return nil
		}
		return os.NewFile(uintptr(opened), path)
	}
	l.calls, l.commands = open(g.Calls, unix.O_RDONLY), open(g.Commands, unix.O_WRONLY)
	window := open(g.Window, unix.O_RDWR)
	defer window.Close()
	if err == nil {
		l.window, err = unix.Mmap(int(window.Fd()), 0, windowBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	l.name = nameOf(g.PID)
	return l, nil
}

// Close ends the link, but not the process.
func (l *Link) Close() {
	l.calls.Close()
	l.commands.Close()
	if l.window != nil {
		_ = unix.Munmap(l.window)
	}
}

// Serve answers calls until the process ends, and kills it if ctx ends first. The context that answer is given ends
// with either.
func (l *Link) Serve(ctx context.Context, answer func(context.Context, cuda.Call) cuda.Reply) {
	defer context.AfterFunc(ctx, func() { _ = unix.Kill(int(l.PID), unix.SIGKILL) })()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	fd := int32(l.calls.Fd())
	go func() {
		// Asked for no event, Poll returns only when the pipe has no writer left.
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: fd}}, -1)
		}
		cancel()
	}()
	for {
		var c call
		if l.broken != nil || binary.Read(l.calls, binary.LittleEndian, &c) != nil {
			return
		}
		name, _, _ := bytes.Cut(c.Name[:], []byte{0})
		reply := answer(ctx, cuda.Call{Name: string(name), Runtime: int(c.Runtime), Thread: c.Thread, Caller: c.Caller, Args: c.Args})
		if reply.Stop {
			l.queue(opExit)
		} else {
			l.queue(opReturn, reply.Value, reply.Callback, reply.CallbackArgs[0], reply.CallbackArgs[1], reply.CallbackArgs[2])
		}
		l.flush(0)
	}
}

func (l *Link) queue(op operation, operands ...uint64) {
	words := [6]uint64{uint64(op)}
	copy(words[1:], operands)
	for _, w := range words {
		l.queued = binary.LittleEndian.AppendUint64(l.queued, w)
	}
}

// badAddress is the answer of a process whose memory is not mapped there.
const badAddress = unix.EFAULT

// flush sends the queued commands, and waits for some answers. It gives the last, or an error if any is a failure.
func (l *Link) flush(answers int) (last uint64, err error) {
	got := make([]byte, 8*answers)
	if l.broken == nil {
		_, l.broken = l.commands.Write(l.queued)
	}
	l.queued = l.queued[:0]
	if l.broken == nil {
		_, l.broken = io.ReadFull(l.calls, got)
	}
	for ; len(got) > 0; got = got[8:] {
		last = binary.LittleEndian.Uint64(got)
		if last == 0 {
			err = badAddress
		}
	}
	return last, cmp.Or(l.broken, err)
}

func (l *Link) ask(op operation, operands ...uint64) (uint64, error) {
	l.queue(op, operands...)
	return l.flush(1)
}
