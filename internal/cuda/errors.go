package cuda

import (
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/sim"
)

// code is a cudaError_t or a CUresult. The two give one number to each error that both have.
type code uint32

const (
	success                   code = 0
	invalidValue              code = 1
	outOfMemory               code = 2
	invalidConfiguration      code = 9
	invalidPitch              code = 12
	invalidSymbol             code = 13
	invalidDirection          code = 21
	missingConfiguration      code = 52
	invalidDeviceFunction     code = 98
	invalidDevice             code = 101
	unsupportedLimit          code = 215
	fileNotFound              code = 301
	invalidHandle             code = 400
	notFound                  code = 500
	illegalAddress            code = 700
	launchOutOfResources      code = 701
	launchTimeout             code = 702
	assertFailed              code = 710
	alreadyRegistered         code = 712
	notRegistered             code = 713
	misalignedAddress         code = 716
	launchFailure             code = 719
	cooperativeLaunchTooLarge code = 720
	notPermitted              code = 800
	notSupported              code = 801
	invalidClusterSize        code = 912
)

// errorText is a code's name in the runtime and in the driver, without their prefixes, and its description.
// Programs compare and print these, so they are the libraries' own.
type errorText struct{ runtime, driver, description string }

func (c code) text() errorText {
	return map[code]errorText{
		success:                   {"Success", "SUCCESS", "no error"},
		invalidValue:              {"InvalidValue", "INVALID_VALUE", "invalid argument"},
		outOfMemory:               {"MemoryAllocation", "OUT_OF_MEMORY", "out of memory"},
		3:                         {"InitializationError", "NOT_INITIALIZED", "initialization error"},
		invalidConfiguration:      {"InvalidConfiguration", "", "invalid configuration argument"},
		invalidPitch:              {"InvalidPitchValue", "", "invalid pitch argument"},
		invalidSymbol:             {"InvalidSymbol", "", "invalid device symbol"},
		invalidDirection:          {"InvalidMemcpyDirection", "", "invalid copy direction for memcpy"},
		missingConfiguration:      {"MissingConfiguration", "", "__global__ function call is not configured"},
		invalidDeviceFunction:     {"InvalidDeviceFunction", "", "invalid device function"},
		100:                       {"NoDevice", "NO_DEVICE", "no CUDA-capable device is detected"},
		invalidDevice:             {"InvalidDevice", "INVALID_DEVICE", "invalid device ordinal"},
		unsupportedLimit:          {"UnsupportedLimit", "UNSUPPORTED_LIMIT", "limit is not supported on this architecture"},
		fileNotFound:              {"FileNotFound", "FILE_NOT_FOUND", "file not found"},
		invalidHandle:             {"InvalidResourceHandle", "INVALID_HANDLE", "invalid resource handle"},
		notFound:                  {"SymbolNotFound", "NOT_FOUND", "named symbol not found"},
		600:                       {"NotReady", "NOT_READY", "device not ready"},
		illegalAddress:            {"IllegalAddress", "ILLEGAL_ADDRESS", "an illegal memory access was encountered"},
		launchOutOfResources:      {"LaunchOutOfResources", "LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch"},
		launchTimeout:             {"LaunchTimeout", "LAUNCH_TIMEOUT", "the launch timed out and was terminated"},
		assertFailed:              {"Assert", "ASSERT", "device-side assert triggered"},
		alreadyRegistered:         {"HostMemoryAlreadyRegistered", "HOST_MEMORY_ALREADY_REGISTERED", "part or all of the requested memory range is already mapped"},
		notRegistered:             {"HostMemoryNotRegistered", "HOST_MEMORY_NOT_REGISTERED", "pointer does not correspond to a registered memory region"},
		misalignedAddress:         {"MisalignedAddress", "MISALIGNED_ADDRESS", "misaligned address"},
		launchFailure:             {"LaunchFailure", "LAUNCH_FAILED", "unspecified launch failure"},
		cooperativeLaunchTooLarge: {"CooperativeLaunchTooLarge", "COOPERATIVE_LAUNCH_TOO_LARGE", "too many blocks in cooperative launch"},
		notPermitted:              {"NotPermitted", "NOT_PERMITTED", "operation not permitted"},
		notSupported:              {"NotSupported", "NOT_SUPPORTED", "operation not supported"},
		invalidClusterSize:        {"InvalidClusterSize", "INVALID_CLUSTER_SIZE", "a kernel launch error has occurred due to cluster misconfiguration"},
		999:                       {"Unknown", "UNKNOWN", "unknown error"},
	}[c]
}

func (c code) Error() string { return c.name(true) }

// name is empty for a number that hopsim does not know.
func (c code) name(runtime bool) string {
	t := c.text()
	switch {
	case c == success && runtime:
		return "cudaSuccess"
	case c == success:
		return "CUDA_SUCCESS"
	case runtime && t.runtime != "":
		return "cudaError" + t.runtime
	case !runtime && t.driver != "":
		return "CUDA_ERROR_" + t.driver
	}
	return ""
}

// rejection is an error that CUDA too would return, with a reason that it would not give.
type rejection struct {
	code   code
	reason string
}

func (r *rejection) Error() string { return r.reason }

func reject(c code, format string, args ...any) error {
	return &rejection{c, fmt.Sprintf(format, args...)}
}

// either gives the code that the library which was called has for an error.
func (p *Process) either(runtime, driver code) code {
	if p.call.Runtime != 0 {
		return runtime
	}
	return driver
}

// faultOf gives the error with which the chip would end a launch. A race, or an access a little past a buffer, gives none.
func faultOf(o *driver.Outcome) code {
	if o.Wild {
		return illegalAddress
	}
	fault := success
	for _, f := range o.Result.Findings {
		switch {
		case f.Severity != sim.Error:
		case f.Code == sim.Trap && strings.Contains(f.Message, "assertion `"):
			return assertFailed
		case f.Code == sim.Trap:
			return launchFailure
		case f.Code == sim.Misaligned:
			return misalignedAddress
		case f.Code == sim.Deadlock:
			return launchTimeout
		case f.Code == sim.OutOfBounds && !o.Result.Time.Finished:
			fault = illegalAddress
		}
	}
	if fault == success && !o.Result.Time.Finished {
		return launchFailure
	}
	return fault
}

func (p *Process) getLastError() {
	p.peekAtLastError()
	p.thread().lastError = success
}

func (p *Process) peekAtLastError() {
	p.reply.Value = uint64(p.thread().lastError)
	if p.gpu != nil && p.sticky {
		p.reply.Value = uint64(p.fault)
	}
}

const unknownError = "unrecognized error code"

func (p *Process) runtimeErrorName(c code) {
	p.reply.Value = p.lastingString(unknownError)
	if name := c.name(true); name != "" {
		p.reply.Value = p.lastingString(name)
	}
}

func (p *Process) runtimeErrorString(c code) {
	p.reply.Value = p.lastingString(unknownError)
	if text := c.text().description; text != "" {
		p.reply.Value = p.lastingString(text)
	}
}

func (p *Process) driverErrorName(c code, out uint64) error {
	return p.putErrorText(out, c, c.name(false))
}

func (p *Process) driverErrorString(c code, out uint64) error {
	return p.putErrorText(out, c, c.text().description)
}

func (p *Process) putErrorText(out uint64, c code, text string) error {
	if c.name(false) != "" {
		return p.put64(out, p.lastingString(text))
	}
	if err := p.put64(out, 0); err != nil {
		return err
	}
	return invalidValue
}
