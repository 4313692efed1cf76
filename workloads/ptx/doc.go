// Package ptx runs the PTX that nvcc, clang, Triton and other compilers emit on the simulated chip.
//
// Parse reads a module, and Entry.Load turns one of its kernels into a launch. Loading decodes the kernel once:
// calls are inlined, blocks are ordered so that divergent lanes meet again as early as they can, and registers
// share slots. Whatever is not implemented is refused there, before anything runs.
//
// Users are meant to call this package.
package ptx
