// Package analytic predicts a built-in workload's counters and bounds its time from the spec and the preset alone,
// following the description of the kernels in package builtin's comment. It shares no traversal, swizzle or counting
// code with the kernels or the machine, not even their integer helpers, so that agreement between the two means
// something. It is not for users.
//
// # Exact figures
//
//   - The bytes read and written are what each lane or copy moves inside the tensor. A halo counts each time it is
//     read, and a multicast once.
//   - The bytes filled are the boxes' bytes less those inside the tensor, under tma and cp.async.
//   - The bytes that multicast saves are those read, times one less than the receivers.
//   - Copies, and the barriers' bytes and phases, are the tiles times the figures for one tile of the ring or the
//     staged kernel.
//   - There is one request for each access of each warp in which a lane takes part. Its sectors are the distinct
//     32-byte sectors that it touches, and its wavefronts follow from the bank rule on its padded or swizzled
//     addresses.
//
// The package does not visit every tile. Along each axis, a tile that touches an edge is a class of its own, and the
// others differ only in where they start within an aligned box. One tile of each combination is counted, once for each
// address modulo 64 at which its class occurs, and multiplied. A 2-D stencil usually has nine classes, however large it
// is.
//
// # Traffic
//
// What passes the caches depends on timing, so it has bounds. Distinct bytes are those of the sectors, or for DRAM of
// the 64-byte fetches, that must be read at least once.
//
//   - Reads from L2 are at least the distinct bytes, for each CTA that loads them, and all sectors of TMA and 16-byte
//     cp.async, which bypass L1. They are at most every sector of every request and row.
//   - Writes to L2 are every sector of every store. Under bulk they may be as little as the payload.
//   - Reads from DRAM are at least the distinct bytes, less the size of L2 after a warm-up. They are at most 64 bytes
//     for each block that each request or row touches, and for each partly written sector.
//   - Writes to DRAM are at least the bytes written less the size of L2. They are at most 64 bytes for each block that
//     each store touches, plus what a warm-up left dirty.
//
// Buffers that together span at most an eighth of L2 lose no line. Nothing is written back, and the input is read at
// most once, or after a warm-up not at all.
//
// # Bounds on time
//
// The floor is the largest of these limits, each with the least traffic:
//
//   - The bytes of HBM, the L2 slices, the GPC ports, the SM ports and the TMA units, over the rate of all the units
//     that can have work, with as many reads merged as can be.
//   - The wavefronts of shared memory for each SM.
//   - The accesses and their address arithmetic, over four schedulers for each SM.
//   - The TMA loads of each resident CTA, which one thread starts.
//   - The CTAs over the dispatch rate.
//   - Little's law: the tiles that must wait for L2 or HBM, over those in flight at once (resident CTAs × stages),
//     times the nearest hit or miss.
//
// The ceiling lets nothing overlap. It adds up the time of every resource, with the most traffic and on the SM and GPC
// that get most tiles. To that it adds the time that the waves of CTAs would take on an idle chip, with every load and
// store going to the far partition.
//
// # The estimate
//
// The bounds decide whether a run passes. The estimate is the time that the same closed forms make likely:
//
//	estimate = fill + longer + shorter / (rounds + 1) + drain
//
// Longer and shorter are the roofline and the latency, and a round gives one tile to each CTA that fits on the chip.
// That form was chosen among a few by comparing with simulations. The rates and latencies in the terms are the
// preset's.
//
//   - The fill is one load, from HBM or, after a warm-up, from L2.
//   - The roofline is the work of the busiest resource: its likely bytes, wavefronts or instructions over its rate, on
//     the SM or GPC that gets most tiles.
//   - The latency is the waves of CTAs, times the life of one that meets no queue, less the fill. In a persistent grid,
//     that is the CTA whose tiles take longest.
//   - The drain is one store's way to L2.
//
// A CTA's life is built up for one tile of each class. A load takes an L2 hit, plus HBM and the far partition, each
// times its chance. Loads that are issued together wait for the slowest, so many lines are likelier to meet a far home
// or a refresh. A phase (a fetch, a repair or a use) takes the slowest warp's instructions and its batches of loads,
// one after the other, and no less than its wavefronts or bytes take. A batch costs an L1 hit if earlier ones brought
// all its sectors. A tile takes its phases and barriers. With several stages, it takes the longer of the threads' own
// time and the whole over the stages.
//
// A load comes from HBM unless an earlier round has read its bytes, or a warm-up has left them in L2. A line takes a
// whole place in L2 however little of it is used, and one in each partition if a far SM uses it. Lines fall into the
// sets at random, so some are lost before L2 is full.
package analytic
