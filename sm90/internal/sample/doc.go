// Package sample runs a part of a large launch, and extrapolates its time and counters to the whole. It is not for
// users, who set sm90.Options.Sample. docs/sampling.md says what they get, and gives the measured error.
//
// # Across the grid
//
// A launch is a row-major array of items: the grid's clusters or CTAs, or a built-in kind's tiles. A wave is the items
// that run at once. A unit is an item, a row or a plane, whichever is the largest that is at most 1.5 windows long. The
// sampler (sampler.go) runs four parts. Each is made of whole units, and the chip drains after it, so that its counters
// are its own.
//
//   - The head starts at the first item. It runs for at least two waves, and goes on until HBM has moved L2's size or
//     the budget is spent. It stands for itself.
//   - The window comes next. It has one wave to fill the chip and 4 to 8 more, as the budget allows, or about 1.5 heads
//     if that is longer. A window of tiles has at least about 256. It stands for itself and for all that is skipped.
//   - The probes are the first wave of the skipped items, a wave half-way through them, and a wave 31/32 of the way.
//     They stand for nothing, and only test that the CTAs are alike. A probe fails if its instructions, bytes, sectors,
//     wavefronts, copies or FLOPs are more than 3% off, or its time more than 25%. Built-in kinds need no probes.
//   - The tail is the last wave, and stands for itself.
//
// The budget is six times L2's size, in bytes to and from L2. Each warp instruction counts as 8 bytes and each item as
// 256, so on h100-sxm the budget is 300 MiB or 39 million instructions. A kernel that spends it before L2 has filled is
// not bound by HBM, but its HBM traffic may be too low, and the report says so.
//
// If a plane is too long to be a unit, the first plane, the middle one and the last are each sampled in this way, and
// likewise along any further axis. Every corner of the array is therefore run, and a stretch of every edge and face.
//
// Counters are scaled by the number of items that each part stands for. Those that do not depend on timing are exact if
// the skipped units are like the window's. The time is the sum of three terms. The head counts as it ran. Every later
// item counts at the pace that its part had in its second half, when the chip was full. The time that the chip takes to
// drain is added once.
//
// A persistent grid starts again for each part. Its set-up is scaled with the rest, which adds a few percent to a
// ring's instructions, and the stages of a ring may get unequal shares of the phases. A persistent Go kernel can be
// sampled if it sets Launch.Tiles and takes its tiles from Warp.Tile. One warm-up, itself sampled, stands for all.
//
// Every CTA runs if the sample would be more than half of the launch, if the launch ends within its head, or if it is
// one wave. The same holds if the head shows that CTAs may depend on each other: one uses the result of a global
// atomic, or makes a volatile, relaxed or acquiring global load at GPU scope. If that shows only later, the run is
// refused. A red, or an atom whose result nothing reads, does not prevent sampling, but every global atomic of a Go
// kernel does.
//
// # Along loops
//
// A PTX kernel is also sampled along its loops (loops.go), in whichever CTAs are simulated. The whole chip skips
// together, so it goes on from the state that it would have had that much later.
//
//  1. A warp that comes round a loop does a dry run of up to 1024 iterations, with only the arithmetic on which
//     branches, addresses and barriers depend. Iterations are steady while their instructions, lanes, shared addresses,
//     barrier parities and coalescing repeat with some period. Of nested loops, the innermost that is long counts.
//  2. A window opens when L2 has seen its size in traffic, and every warp is either in steady iterations or asleep.
//     Each steady warp times and counts a whole number of periods. A window lasts for at least 8,000 cycles, or 16,000
//     if the memory system sets the pace.
//  3. Each warp skips up to 15 such windows, and a dry run gives it the registers for what follows. The time and the
//     counters gain that many windows. If the loop only reads, L2 loses the lines that the skipped reads would have
//     pushed out.
//  4. A long loop has further windows, and one near its end.
//
// An iteration that differs from those around it is therefore always simulated. Counts of copies, FLOPs, sectors,
// wavefronts and the kernel's bytes are exact, unless the skipped boxes of a tensor copy differ in how far they
// overhang their tensor. Stalls, polls and the traffic of L2 and HBM are estimates.
//
// Nothing is skipped while any of these holds:
//
//   - A warp is awake outside steady iterations, as when the CTAs are at very different points of their work. The
//     window would not stand for what follows.
//   - The memory system sets the pace, and the last two windows differ by more than 3%.
//   - One SM or one loop is 15% slower than the mean, or 20% faster. All must skip equally far.
//
// No loop is sampled at all if one of these holds, and the report gives the reason:
//
//   - A branch or an address depends on shared or local memory, an atomic, or a buffer that the kernel writes.
//   - The paths from L2 are the bound, and reads merge on them.
//   - The windows before and after a skip differ by more than 10%.
//   - The kernel stores or prints a clock.
//
// If that shows only after a skip, or if the kernel then hangs or faults, the launch starts again and runs every
// iteration.
//
// # Later courses
//
// A course is one passage of a warp through a loop. The next wave of CTAs, or the next tile of persistent ones, often
// repeats the courses of the last. A window becomes their precedent (precedent.go) if it kept a resource of the SMs busy
// for 97% of its time, wrote nothing to global memory, and had no box that overhangs its tensor. A later course then
// skips as soon as every warp has begun it, with no window of its own, if all of these hold:
//
//   - Its SMs have the same work as in the precedent: the same loops, with the same iterations and as many of them. There
//     may be fewer SMs, as in a last wave, and the counters are scaled by their number.
//   - Its first iterations, the opening (opening.go), have asked L2 for as many bytes as the precedent's did, and no
//     box of theirs overhangs.
//   - With the misses and merges of that opening, no resource of the memory system would be more than 90% busy.
//
// The time and the counts of the SMs are then the precedent's, and the traffic of L2 and HBM follows from the opening.
//
// # Tensor cores
//
// A sampled launch leaves out the arithmetic of the tensor cores, even if every CTA runs. If hazards are not checked
// either, bulk copies and stores to shared memory take their time and move no bytes, unless a branch or an address
// depends on shared memory. Such a launch starts again with its bytes if it ends without having run any MMA.
//
// The arithmetic is done after all if a product can reach a branch or an address through registers. If a load that
// steers the kernel turns out to read a place to which a product was stored, or a global buffer that the kernel has
// written, the launch starts again with the arithmetic. A schedule table that only lies beside the products is no
// reason to do so.
package sample
