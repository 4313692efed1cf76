// Package calibration holds published measurements of Hopper GPUs, and predicts each by running its workload on the
// simulated chip. Users may call it to do what `hopsim accuracy` does. docs/accuracy.md gives the results, and
// table.txt in this folder has every row.
//
// # The workloads
//
// Each workload was written from its source's description. In the group Pipelines, the loops, bounds tests, barriers,
// order of tiles and epilogues follow their authors' code. So do the counts of registers and the cycles of FMAs, which
// are what ptxas 12.9 makes of that code. Nearly all are CUDA, compiled by nvcc -O3 with kernels/build.sh and timed as
// any other PTX is. Most barrier probes are Go kernels.
//
// A row runs on its card's preset, at its own clock if one was recorded. The H200 NVL rows, which time only SM-to-SM
// traffic, use h200. Instruction counts are those of the rebuilt kernels, and say little.
//
// # Scaling down
//
//   - A pointer chase makes about 2,000 hops of a random cycle over the whole footprint. Two laps that do not wait for
//     their loads warm L2 first. Up to 1 MiB the chase makes its own laps, and past four times L2 it starts cold.
//   - Near and far latencies come from a lap from the other partition, and then single loads that are timed and split
//     into two classes. The same test finds each page's home for the GPC and link rows.
//   - Loops and TMA streams run at two lengths, after a launch that fills L2 if the loop writes or rereads. The
//     difference gives the steady rate.
//   - A large grid runs from its start, for four waves of CTAs or, if the kernel writes, for 1.25 times L2 in traffic.
//     The rate at which CTAs start over the next 16 waves or more stands for the whole grid.
//   - Counters come from a smaller launch, scaled by the number of requests.
//   - A large GEMM by wgmma runs the first waves of the real grid, with all of K, in launches of two lengths that end
//     as the whole does. The products are not computed.
//   - An f32 GEMM runs one or two waves on a chip of 8 SMs, with two short values of K.
//
// # The cost of a launch
//
// Simulated times hold no launch cost, so it is added where the published figure includes it. A figure that was timed
// by two events or by the host's clock gains 4.208 us, which is an empty kernel between two events (launch_nvl_event).
// One of many queued launches gains 1.680 us, which is the same less the 2.528 us of the events alone. Nothing is added
// to a slope, to a reading of clock64, or to a time from which the source took the overhead. The rows tmalat_nvl_batch*
// include 103 cycles of their author's address setup, which are added too.
//
// # Where a description is open
//
//   - In bwfoot_* and bw_nvl_l2_store, the grid strides over the buffer, so a CTA meets the same lines in each lap. Of
//     two readings this is the closer: if every CTA sweeps the whole buffer, the 48 MiB row is 42% low.
//   - In bw_nvl_l2_*sm, every CTA sweeps the whole buffer, from evenly spaced starting points.
//   - A range of footprints is run at one point in it: 8, 45, 384 or 512 MiB.
//   - In chase_gh200_* past 1 MiB, every lap uses the first word of each line.
//   - In tmabw_nvl_1sm_*, no round waits for the one before.
//   - In tmalat_nvl_tensor2d_*, the tensor's rows are 128 bytes.
//   - The rows occ_* and the 1-D stencils take the least shared memory that gives the stated number of CTAs.
//   - The rows dsm_h800_* and dsm_nvl_pairs take the median over the peers of rank 0, wherever the cluster lands.
//
// # Effects that whole kernels set
//
// No microbenchmark isolates these effects, so their size was fitted to the rows or families on the right.
//
//	reads wait behind bursts of writes        hbm_write_burst_bytes            occ_gh200_scale_512x2
//	turning the bus round                     hbm_turnaround_ns                copy_sxm_vec4, occ_pcie_scale_1024x2
//	a wide request meets more refreshes       hbm_refresh_ns                   tmabw_h800_bulk4k_114
//	opening a DRAM row, on h100-pcie          hbm_activate_ns                  tmabw_h800_3d16x16x16_114
//	an L2 request takes 64 bytes at least                                      copy_sxm_colwise
//	a slice writes more slowly than it reads  l2_slice_write_gbps              copy_sxm_colwise, _4mb and _16mb
//	refreshes last longer on H200             hbm_refresh_ns, hbm_efficiency   tma_ring
//	reads are merged on the way to L2         l2_merge_*                       ncu_gate_*_l2
//	L2's read rate on the SXM parts           l2_slice_gbps                    wgmma_multicast_16k, wgmma_ladder_6144
//	the clock under tensor load               tensor_clock_mhz                 the same
//	a part-filled last wave is spread out                                      gate16k_128_s[23]_uni
//	the cost of a multicast                   multicast_*                      multicast_ring
//	atomics on one address take turns         l2_atomic_ns                     sum_sxm_atomic_every
//
// The cost of opening a row is assumed on the HBM3 parts, and so is the longer refresh on H100 SXM. The cost of a
// branch, the rate of mma.sync and the conflicts of FMAs are not fitted, but read off ptxas's machine code.
//
// # What has been ruled out
//
// These notes go with the known gaps in docs/accuracy.md.
//
//   - A deeper queue of wgmmas does not make tiles of 256 rows need a fourth stage (gate16k_256_s3_*).
//   - Simulating every wave does not make long GEMMs read more from HBM (ncu_hg_*_dram_read).
//   - No row could size a TLB. The runs tmabw_h800_3d4x4x256_456 and _114 touch the same pages, and only the first is
//     far off. A chase over 384 MiB is predicted within 1% without one.
package calibration
