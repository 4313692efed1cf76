// Package ptx runs the PTX that nvcc, clang, Triton and other compilers emit on the simulated chip.
//
// Parse reads a module, and Entry.Load turns one of its kernels into a launch. Loading decodes the kernel once:
// calls are inlined, blocks are ordered so that divergent lanes meet again as early as they can, and registers
// share slots. Whatever is not implemented is refused there, before anything runs.
//
// Users are meant to call this package.
//
// # How a kernel runs
//
// Calls may be direct, indirect or recursive. A function has the same address in every kernel of its module, so an
// indirect call can reach any function of its type whose address the module takes.
//
// Lanes that have diverged meet again at the first instruction that all of their paths lead to, and after each round of
// a loop. Lanes that sleep or spin let the others of their warp run.
//
// A loop that fails the same try_wait twice sleeps until the barrier moves. A loop that polls memory and changes
// nothing sleeps until something is written, and if it also watches the clock, its warp skips ahead towards the
// deadline. Either is a deadlock if nothing can end it. When nothing else can move, a waiting loop with a way out gets
// to take it, unless it needs more than 200 million cycles to give up.
//
// Results have latency, but a load may pass earlier instructions that it does not depend on or alias, as ptxas
// arranges. Barriers, fences and a loop's end wait for everything before them. Each lane makes its own bulk copy, but
// lanes of a warp that make the same plain store share one, again as ptxas arranges. Constant memory takes L1's
// latency, and is in no counter.
//
// # Source lines
//
// Each counter and finding is charged to one line, of all the inlined calls that lead to it. It is the innermost line
// in the first of these that applies:
//
//  1. The files that the user names with --source, or with a spec's source key.
//  2. The user's .cu file, if the entry lies in a library's header and calls the user's code, as in ThunderKittens.
//  3. The main loop, the epilogue or the body of a library's kernel, if the entry only wraps it, as in CUTLASS and
//     FlashAttention-3.
//  4. The entry's own file, so that an inlined library call is charged to the line that makes it.
//
// # What ptxas would reject
//
// A module is refused if ld, st, atom or red has a type or a qualifier that it does not take, or qualifiers that do not
// go together. So is an instruction that the module's .target lacks, such as a wgmma under sm_90. Targets before sm_70
// count as lacking only what came with it or later. A kernel that has .explicitcluster needs a launch with a cluster
// shape.
package ptx
