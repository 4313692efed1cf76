package cudatest

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/cuda"
	"github.com/hopsim/hopsim/sm90"
)

// Caller makes a program's calls.
type Caller struct {
	*Program
	// Runtime is the major version of the runtime that it links, and Thread is the thread that calls.
	Runtime int
	Thread  uint64
	// Reply is that of the last call.
	Reply cuda.Reply

	t       testing.TB
	process *cuda.Process
}

// New returns a program of CUDA 12 on an H100 SXM.
func New(t testing.TB, observer cuda.Observer) *Caller {
	preset, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	program := NewProgram()
	return &Caller{Program: program, Runtime: 12, t: t, process: cuda.NewProcess(program, observer, preset, new(cuda.Registry))}
}

// Dim3 is passed by value, in two words.
type Dim3 [3]uint32

// Encode lays values out end to end, with no padding. An int is a word of 64 bits.
func Encode(values ...any) (data []byte) {
	for _, value := range values {
		if n, isInt := value.(int); isInt {
			value = int64(n)
		}
		var err error
		data, err = binary.Append(data, binary.LittleEndian, value)
		if err != nil {
			panic(err)
		}
	}
	return data
}

// Struct puts values on the heap as Encode lays them out, and gives their address.
func (c *Caller) Struct(values ...any) uint64 { return c.Place(Encode(values...)) }

// Call returns the function's result. An integer or a Dim3 is passed by value, and a string or a slice as the address
// of a copy. So is what a Go pointer points to, and that copy is read back after the call.
func (c *Caller) Call(name string, args ...any) uint64 {
	c.t.Helper()
	call := cuda.Call{Name: name, Thread: c.Thread}
	if strings.HasPrefix(strings.TrimLeft(name, "_"), "cuda") {
		call.Runtime = c.Runtime
	}
	var words []uint64
	for _, arg := range args {
		switch v := reflect.ValueOf(arg); {
		case v.Type() == reflect.TypeFor[Dim3]():
			words = append(words, v.Index(0).Uint()|v.Index(1).Uint()<<32, v.Index(2).Uint()|junk<<32)
		case v.CanInt():
			words = append(words, uint64(v.Int()))
		case v.CanUint():
			words = append(words, v.Uint())
		case v.Kind() == reflect.String:
			words = append(words, c.NewString(v.String()))
		case v.Kind() == reflect.Pointer:
			address := c.Struct(arg)
			words = append(words, address)
			defer c.Load(address, arg)
		default:
			words = append(words, c.Struct(arg))
		}
	}
	for i := copy(call.Args[:], words); i < len(call.Args); i++ {
		call.Args[i] = junk
	}
	c.Reply = c.process.Answer(c.t.Context(), call)
	return c.Reply.Value
}

// junk stands for what a register holds that carries no argument.
const junk = 0xdeadbeef

// Must is Call for one that has to succeed.
func (c *Caller) Must(name string, args ...any) {
	c.t.Helper()
	require.Zero(c.t, c.Call(name, args...), name)
}

// Get makes a call whose first argument receives a word, and gives that word.
func (c *Caller) Get(name string, args ...any) (word uint64) {
	c.t.Helper()
	c.Must(name, append([]any{&word}, args...)...)
	return word
}

// Load reads the program's memory into what a Go pointer points to.
func (c *Caller) Load(address uint64, into any) {
	c.t.Helper()
	_, err := binary.Decode(c.Bytes(address, binary.Size(into)), binary.LittleEndian, into)
	require.NoError(c.t, err)
}

// Text reads a C string of the heap.
func (c *Caller) Text(address uint64) string {
	text, _, _ := bytes.Cut(c.Bytes(address, 256), []byte{0})
	return string(text)
}

// Upload gives the address of new device memory that holds the values.
func (c *Caller) Upload(values ...any) uint64 {
	c.t.Helper()
	data := Encode(values...)
	address := c.Get("cuMemAlloc_v2", len(data))
	c.Must("cuMemcpyHtoD_v2", address, data, len(data))
	return address
}

// Download gives the contents of device memory.
func (c *Caller) Download(address uint64, count int) []byte {
	c.t.Helper()
	data := make([]byte, count)
	c.Must("cuMemcpyDtoH_v2", &data, address, count)
	return data
}

// Arguments gives the list of pointers that a launch takes.
func (c *Caller) Arguments(values ...any) (pointers []uint64) {
	for _, value := range values {
		pointers = append(pointers, c.Struct(value))
	}
	return pointers
}

// Launch calls cudaLaunchKernel for one CTA.
func (c *Caller) Launch(kernel uint64, threads uint32, args ...any) uint64 {
	c.t.Helper()
	return c.Call("cudaLaunchKernel", kernel, Dim3{1, 1, 1}, Dim3{threads, 1, 1}, c.Arguments(args...), 0, 0)
}
