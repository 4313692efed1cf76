package cuda_test

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/internal/cuda/cudatest"
	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// These tests know the package only as a program does. Their numbers and layouts are from driver_types.h and cuda.h.
const (
	success                   = 0
	invalidValue              = 1
	outOfMemory               = 2
	invalidConfiguration      = 9
	invalidPitch              = 12
	invalidSymbol             = 13
	invalidDirection          = 21
	missingConfiguration      = 52
	invalidDeviceFunction     = 98
	invalidDevice             = 101
	unsupportedLimit          = 215
	fileNotFound              = 301
	invalidHandle             = 400
	notFound                  = 500
	illegalAddress            = 700
	launchTimeout             = 702
	alreadyRegistered         = 712
	notRegistered             = 713
	misalignedAddress         = 716
	launchFailure             = 719
	cooperativeLaunchTooLarge = 720
	notPermitted              = 800
	notSupported              = 801
	invalidClusterSize        = 912
)

// The values of cudaMemcpyKind.
const hostToHost, hostToDevice, deviceToHost, deviceToDevice, inferred = 0, 1, 2, 3, 4

// attachGlobal is the usual flag of cudaMallocManaged.
const attachGlobal = 1

//go:embed testdata/kernels.ptx
var kernelsPTX string

type dim3 = cudatest.Dim3

var one = dim3{1, 1, 1}

// rig is a program with kernels.ptx loaded, and its observer.
type rig struct {
	*testing.T
	*cudatest.Caller
	observer *observer
	module   uint64
}

type observer struct {
	launches        []*driver.Outcome
	copyRaces       []sim.Finding
	notes, failures []string
}

func (o *observer) Hazards() sm90.HazardChecks { return sm90.HazardsChecked }
func (o *observer) CopyRaced(_ string, races []sim.Finding) {
	o.copyRaces = append(o.copyRaces, races...)
}
func (o *observer) Options(*driver.Kernel) sm90.Options { return sm90.Options{} }
func (o *observer) Launched(outcome *driver.Outcome)    { o.launches = append(o.launches, outcome) }
func (o *observer) Note(text string)                    { o.notes = append(o.notes, text) }
func (o *observer) Failed(err error)                    { o.failures = append(o.failures, err.Error()) }

func newRig(t *testing.T) *rig {
	r := &rig{T: t, observer: new(observer)}
	r.Caller = cudatest.New(t, r.observer)
	r.module = r.Get("cuModuleLoadData", kernelsPTX)
	return r
}

func (r *rig) kernel(name string) uint64 { return r.Get("cuModuleGetFunction", r.module, name) }

// returns checks a call's result, and that hopsim refused nothing.
func (r *rig) returns(want uint64, name string, args ...any) {
	r.Helper()
	assert.Equal(r, int(want), int(r.Call(name, args...)), name)
	assert.False(r, r.Reply.Stop, "%s: %v", name, r.observer.failures)
}

// noted checks the notes since the last check.
func (r *rig) noted(text string) {
	r.Helper()
	assert.Contains(r, strings.Join(r.observer.notes, "\n"), text)
	r.observer.notes = nil
}

// refuses checks that a call stops the program, and with what message.
func (r *rig) refuses(message, name string, args ...any) {
	r.Helper()
	r.observer.failures = nil
	r.Call(name, args...)
	assert.True(r, r.Reply.Stop, name)
	assert.Contains(r, strings.Join(r.observer.failures, "\n"), message)
}

// word reads 32 bits of any kind of memory that the device has.
func (r *rig) word(address uint64) (value uint32) {
	r.Helper()
	r.Must("cudaMemcpy", &value, address, 4, inferred)
	return value
}

// counting gives bytes that repeat with a period that is no power of two.
func counting(count int) []byte {
	data := make([]byte, count)
	for i := range data {
		data[i] = byte(i % 251)
	}
	return data
}
