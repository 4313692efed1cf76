package cuda

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/hopsim/hopsim/sm90"
)

// dim3 is CUDA's, which is passed by value in two words.
type dim3 [3]uint32

func (d dim3) shape() sm90.Dim3 { return sm90.Dim3{int(d[0]), int(d[1]), int(d[2])} }

// handler is a Go function that stands for one of the API. Its parameters are the first of the C function's, as integers
// of the same size or as a dim3. It returns an error or nothing.
type handler struct {
	function reflect.Value
	// needsDevice is unset for a call that works after a kernel has faulted.
	needsDevice bool
	// hasStream is set for an inStream.
	hasStream bool
}

// inStream wraps a handler whose C function has one more parameter, a stream, in which it works.
type inStream struct{ function any }

func (p *Process) invoke(h handler) error {
	var args []reflect.Value
	words := p.call.Args[:]
	for t := range h.function.Type().Ins() {
		if t == reflect.TypeFor[dim3]() {
			args, words = append(args, reflect.ValueOf(dim3{uint32(words[0]), uint32(words[0] >> 32), uint32(words[1])})), words[2:]
		} else {
			// The conversion drops the high bits of a narrow argument, which hold anything.
			args, words = append(args, reflect.ValueOf(words[0]).Convert(t)), words[1:]
		}
	}
	if h.hasStream {
		if err := p.checkStream(words[0]); err != nil {
			return err
		}
		p.streamHandle = words[0]
	}
	results := h.function.Call(args)
	if len(results) == 0 || results[0].IsNil() {
		return nil
	}
	return results[0].Interface().(error)
}

// put32 and put64 store a result through a pointer that the program passed.
func (p *Process) put32(out uint64, value int) error { return p.put(out, uint64(value), 4) }
func (p *Process) put64(out, value uint64) error     { return p.put(out, value, 8) }

func (p *Process) put(out, value uint64, bytes int) error {
	if out == 0 {
		return invalidValue
	}
	p.program.Put(out, value, bytes)
	return nil
}

// putOptional is put for a result that the program need not ask for.
func (p *Process) putOptional(out, value uint64, bytes int) {
	if out != 0 {
		p.program.Put(out, value, bytes)
	}
}

// load reads a C value into a Go one of the same layout, padding included.
func (p *Process) load(address uint64, value any) error {
	data := make([]byte, binary.Size(value))
	if err := p.readHost(data, address); err != nil {
		return err
	}
	_, err := binary.Decode(data, binary.LittleEndian, value)
	return err
}

// store is the reverse of load.
func (p *Process) store(address uint64, value any) error {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		return err
	}
	return p.writeHost(address, data)
}

func (p *Process) readHost(dst []byte, address uint64) error {
	if p.program.Read(dst, address) != nil {
		return reject(invalidValue, "the %d bytes at %#x are not host memory that the program can read", len(dst), address)
	}
	return nil
}

func (p *Process) writeHost(address uint64, src []byte) error {
	if p.program.Write(address, src) != nil {
		return reject(invalidValue, "the %d bytes at %#x are not host memory that the program can write", len(src), address)
	}
	return nil
}

// maxNameBytes bounds a name or a message. A mangled name can take many kilobytes.
const maxNameBytes = 1 << 20

// loadString reads a C string. It reads no page past the one in which the string ends.
func (p *Process) loadString(address uint64, maxBytes int) (string, error) {
	const hostPageBytes = 4096
	var text []byte
	for len(text) <= maxBytes {
		page := make([]byte, hostPageBytes-address%hostPageBytes)
		if err := p.readHost(page, address); err != nil {
			return "", err
		}
		if end := bytes.IndexByte(page, 0); end >= 0 {
			return string(append(text, page[:end]...)), nil
		}
		text, address = append(text, page...), address+uint64(len(page))
	}
	return "", fmt.Errorf("%s was given text of more than the limit of %d MiB", p.calledAs(), maxBytes>>20)
}

// storeString fills a char array, cutting the text to fit.
func (p *Process) storeString(out uint64, capacity int32, text string) error {
	if capacity <= 0 {
		return invalidValue
	}
	return p.writeHost(out, append([]byte(text[:min(len(text), int(capacity)-1)]), 0))
}

// lastingString gives the address in the program of some text, which it must not free.
func (p *Process) lastingString(text string) uint64 {
	if p.strings[text] == 0 {
		p.strings[text] = p.program.NewString(text)
	}
	return p.strings[text]
}
