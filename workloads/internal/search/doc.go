// Package search looks for the fastest tiling of a built-in workload. It decides what is worth simulating, and leaves
// the simulating to its caller. Users call workloads.Tune, and not this package.
//
// # The space
//
// Beside the spec's own values, the space has these:
//
//   - Tiles are powers of two, from 128 elements to 64 KiB, with rows of 16 bytes or more and at most 256 on each outer
//     axis.
//   - A layout is one of the swizzles, or 1, 2, 4, 8 or 16 elements of padding.
//   - Stages go from 1 to 4. A ring has 6, 8, 12 and 16 too.
//   - Threads are the powers of two from 32 to 1024.
//   - All five methods are tried, but only if the spec leaves the method out.
//
// # The search
//
//  1. For each tile, the counts of package analytic pick the three best layouts, or the plain one if it has no
//     conflicts. They also put the tiles in order.
//  2. The most promising tiles run first, and then the neighbours of the fastest, which differ by one step in threads,
//     stages, tile, layout or method. A point whose floor is too high for a place in the final is not run. The walk
//     ends after about 48 to 200 runs, by the work simulated and never by the clock.
//  3. Above 1.5 million elements, the walk runs on a scale model with about a million. The chip's SMs, L2 and
//     bandwidths shrink by the same factor, up to 16, so that each SM has as many tiles and L2 holds the same share.
//     The best eight run again on a model of up to four times the size.
//  4. In the final, the best three and the start run at full size, with their output and counters checked. Hazards are
//     checked on the scale model, if there is one. Every time in the report is from this step.
package search
