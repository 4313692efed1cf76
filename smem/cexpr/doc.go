// Package cexpr finds the shared-memory addresses that a piece of CUDA C touches: an index expression, a few statements
// with their declarations, or a whole kernel. Users call [Run] to make the trace that smem.NewSurvey takes.
//
// It runs the text a warp at a time with C's integer rules. Any other value, such as a float or a value read from
// memory, is unknown. That is an error only if the address or the lanes of a shared access depend on it. Whatever else it cannot
// follow, such as a shared pointer that is stored or passed on, gets an [Uncounted] warning.
//
// # The language
//
// Integers follow C on 64-bit Linux in their precedence, truncating division, promotions, suffixes, casts, ?: and
// short-circuit && and ||. Arithmetic on 32 bits wraps. Division by zero, or a shift past the width, is an error in an
// active lane.
//
// threadIdx, blockIdx, blockDim and gridDim are unsigned, as in CUDA. lane, warp, tid (the flat thread index) and
// warpSize are ints. min, max and abs are built in. There are variables, pointers, if, for, while, break, continue,
// return, typedef, using and #define. Structs, lambdas, references, pointers to rows or to pointers, inline PTX,
// switch, do, #if and a second function are refused.
//
// A macro from the command line is pasted in as text, as nvcc does. If that differs from the value in parentheses, as
// row=lane+1 does in 32*row, there is a warning.
//
// Every array starts at a multiple of 1024 bytes, and __shared__ scalars are not counted. Once the text declares any
// array, those that it does not declare are global. Given a block's shape, a whole kernel or a text with stores gets a
// note if a block reads bytes that it never writes.
//
// # What it cannot follow
//
// A shared address is followed through named variables only. These are errors:
//
//   - The text accesses a shared address that has been through an integer, or that may lie in either of two arrays.
//   - It takes a variable's address, or swaps the variable, and the variable later decides a shared address.
//
// These get a warning:
//
//   - The text stores a shared pointer in an array or a struct, or passes it to a function.
//   - It accesses a pointer that may be shared: a function's result, or a parameter of a __device__ function.
//   - It names a variable as an argument, which the function may take by reference, and the variable later decides a
//     shared address or a branch. The variable keeps its value. Declaring it const, or passing +i, avoids the warning.
//   - It calls a function only for its effect on a shared element, as in swap(s[i], s[j]). The element counts as one
//     load.
//   - It uses an undefined name in capitals, which is likely a macro, as a statement or on a shared element.
//   - It calls a function when a shared array is declared outside the kernel.
//
// CUDA's intrinsics, atomics and math functions, and printf, are known to take their arguments by value. In x =
// f(s[i]), any function is taken to do so.
//
// # Mojo
//
// thread_idx, block_idx, block_dim, grid_dim, global_idx, lane_id() and warp_id() are 64-bit Ints, and WARP_SIZE is 32.
// As in Mojo, warp_id() is thread_idx.x // 32. In a text with these names, // and % round down, comparisons bind less
// tightly than &, and there are var, alias, comptime and conversions such as Int(x). The rest is C. Cluster indices are
// refused.
package cexpr
