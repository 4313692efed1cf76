package standin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Lobby is the pipe on which processes announce themselves. They end when it is closed.
type Lobby struct {
	// Holding writer too keeps the pipe from ending while no process has it open.
	reader, writer *os.File
	path           string
}

// greeting is a process's first message: who it is, and its descriptors for hopsim to open.
type greeting struct {
	PID, ForkedFrom         uint64
	Calls, Commands, Window uint64
	// Functions is the address of the list of libcuda's functions.
	Functions uint64
}

// NewLobby makes a lobby.
func NewLobby() (*Lobby, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return &Lobby{reader, writer, descriptorPath(uint64(os.Getpid()), uint64(writer.Fd()))}, nil
}

func descriptorPath(pid, fd uint64) string { return fmt.Sprintf("/proc/%d/fd/%d", pid, fd) }

// Environment is the variable by which the stand-ins find the lobby.
func (l *Lobby) Environment() string { return "HOPSIM_LOBBY=" + l.path }

// Accept waits for a process to make its first call. After Close it returns os.ErrClosed.
func (l *Lobby) Accept() (*Link, error) {
	for {
		var g greeting
		if err := binary.Read(l.reader, binary.LittleEndian, &g); err != nil {
			return nil, err
		}
		link, err := connect(g)
		if !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ESRCH) {
			return link, err
		}
		// The process has ended already.
	}
}

// Close ends every process that has made a call.
func (l *Lobby) Close() error { return errors.Join(l.reader.Close(), l.writer.Close()) }
