// Package timing turns records into cycles. It moves no bytes and knows no barrier's state. It is not for users.
//
// Time comes from contention. A Warp is a clock, and each operation takes it through the resources of its SM, of the
// network between SMs, and of the memory hierarchy in package gmem. Timing is the only consumer of records that
// answers: it says when a result is ready, and moves the clock on while a queue is full.
//
// # Time
//
// Time is an integer count of SM cycles. A sim.Resource is a server with a backlog, so a request learns at once when it
// will be served. A global access joins every resource on its path, waits for the longest backlog, and then takes the
// path's latency. The slowest resource therefore sets the rate. A sender stalls when a backlog exceeds the preset's
// queue depth.
//
// Each warp runs ahead of the chip, which saves events: by up to 32 cycles when it synchronises, 400 for a global
// access, and 2,040 for work inside its SM. The schedulers and the data pipe of an SM are therefore of the type
// sim.Calendar, which takes requests out of order. Plain loads, stores and atomics move their bytes at issue, and only
// their timing is deferred. Issue slots are too many for records, so sm90.Warp.Compute adds them to the clock and the
// counters directly.
//
// # Tensor cores
//
// The preset's tensor_flop_per_cycle is the rate for f16 and bf16. It is halved for tf32, doubled for the 8-bit types,
// and divided by 16 for f64. An mma.sync runs at mma_sync_flop_per_cycle, which is how ptxas spaces them, and starts
// only when its operands are there. The clock that a card holds under this load, tensor_clock_mhz, paces the tensor
// cores and what wgmma and TMA take of shared memory. The other units keep the SM's clock.
//
// A wgmma reads 128 bytes of shared memory in a cycle, on the pipe that TMA and threads use, and ends when both that
// pipe and the tensor cores have served it. To issue one, a warp waits for the other three, and then for as long as the
// backlog exceeds tensor_queue_cycles. The latency, tensor_cycles, is added to each group and to each mma.sync.
//
// # Adding a timed resource
//
// L1's tag stage is a small one to follow.
//
//  1. Add its number to sm90.Preset, with the unit in its name, and to the files in sm90/presets, under its origin.
//     List the key in hasDefault, so that users' preset files stay valid, and let 0 leave the effect out. If it is
//     fitted, name its rows in cmd/hopsim/internal/fit/fits.go.
//  2. Convert the number to cycles or to sim.Work in sm90/presetunits.go, as a field of Config. A resource between L1
//     and HBM goes in gmem.Config and gmem.Hierarchy instead.
//  3. Give SM the resource and a method that uses it, as l1Tags and lookUpTags do. Use a sim.Calendar if warps reach it
//     while they run ahead, and otherwise a sim.Resource. Call the method where the record is timed, here in enterL1.
//  4. To let it show as a bound, add a Resource, count it in SM.addBusy, and give it an sm90.Resource in setResources.
//     Then add its label in reports/summary.go and its advice in workloads/advice.go. Sampling needs no change.
//  5. Write a test of exact cycles, and see it fail without the rule. Then refresh the stored results and the accuracy
//     table, as docs/testing.md describes.
package timing
