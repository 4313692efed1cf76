package tma

import "fmt"

// invalidValue is CUDA_ERROR_INVALID_VALUE, the only result that blames the descriptor.
const invalidValue = 1

// explainResult says what a CUresult from the encoder means. The names are those of cuda.h.
func explainResult(code int, valid bool) string {
	const earlier = "An earlier kernel failed, and every later call repeats its error; find it with CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer"
	const noContext = "This thread has no usable CUDA context; call cudaSetDevice or cudaFree(0) on it first"
	var name, cause string
	switch code {
	case 0:
		return ""
	case invalidValue:
		if valid {
			return "1 is CUDA_ERROR_INVALID_VALUE, yet the values shown break no documented rule. Check that the pointer is device memory, " +
				"that the box fits in shared memory, and that the dump prints what the driver was given"
		}
		return "1 is CUDA_ERROR_INVALID_VALUE: the driver's one answer to any broken rule"
	case 3:
		name, cause = "NOT_INITIALIZED", "cuInit has not run in this process, or ran before a fork"
	case 4:
		name, cause = "DEINITIALIZED", "The driver is shutting down"
	case 201:
		name, cause = "INVALID_CONTEXT", noContext
	case 709:
		name, cause = "CONTEXT_IS_DESTROYED", noContext
	case 700:
		name, cause = "ILLEGAL_ADDRESS", earlier
	case 710:
		name, cause = "ASSERT", earlier
	case 715:
		name, cause = "ILLEGAL_INSTRUCTION", earlier
	case 716:
		name, cause = "MISALIGNED_ADDRESS", earlier
	case 719:
		name, cause = "LAUNCH_FAILED", earlier
	case 801:
		name, cause = "NOT_SUPPORTED", "Tensor maps need compute capability 9.0 or above, and a driver for CUDA 12"
	case 999:
		name, cause = "UNKNOWN", "CUTLASS also gives it when it cannot find the encoder in the driver; check that the driver is as new as the toolkit"
	default:
		return fmt.Sprintf("%d is not the code for a bad descriptor, which is 1; cuGetErrorName names it", code)
	}
	return fmt.Sprintf("%d is CUDA_ERROR_%s, which is not the descriptor's fault. %s", code, name, cause)
}
