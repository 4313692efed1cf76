// Package builtin holds the kernels of copy, broadcast, transpose and stencil, and works out from a spec how they run.
// Users call workloads.Run, and not this package. docs/workloads.md introduces the kinds.
//
// This comment specifies the kernels exactly enough to work out their counters by hand, and package analytic does that
// from it alone. Below, e is the element size in bytes, a row runs along the innermost axis, and everything is numbered
// row-major. Each kind and method runs as one of three kernels:
//
//	kind                 tma      bulk      cp.async   ldst     direct
//	copy, broadcast      ring     ring      staged     staged   direct
//	transpose, stencil   staged   refused   staged     staged   direct
//
// # Buffers
//
// The input, in, has the spec's strides, which are dense by default. Both buffers start on a 256-byte boundary or
// better, and the output, out, is zeroed before each launch.
//
//	kind        shape of out                  strides of out
//	copy        that of in                    those of in; pitched if they overlap
//	broadcast   [receivers, shape of in...]   pitched
//	transpose   [columns, rows]               pitched
//	stencil     see below                     pitched
//
// Pitched means dense, with each row rounded up to the unit that stores it: 16 bytes for a TMA or bulk store, and
// otherwise the width of a thread's store. Strides overlap unless, taking the axes longer than 1 by rising stride, each
// stride exceeds the largest offset that the axes before it reach. A TMA store writes a ragged row up to the next 16
// bytes, into the padding, and the run warns of it.
//
// A tensor map of type tf32 rounds what it loads, so under tma a tf32 input loses its low 13 bits. The fill "index"
// gives each element its row-major index, converted to the dtype. The fill "random" depends only on the dtype and the
// position in memory.
//
// # Grid
//
// The tile cuts in into N tiles, or for a stencil it cuts out. Edge tiles may be ragged. If ctas_per_sm is 0, there is
// one CTA for each tile. If it is k > 0, there are G = min(N, k × SMs) CTAs, and CTA b takes tiles b, b + G, and so on.
// A broadcast has a cluster in place of each CTA, and G = min(N, the clusters that the chip holds at k CTAs per SM).
// Blocks are 1-D, and clusters lie side by side along x.
//
// # Sweeps
//
// Threads cover a box by sweeping it in vectors of v elements along its rows. The box is R rows (its outer axes,
// flattened) of C vectors, and vector i is in row i / C and column i % C. In pass p, thread t takes vector p × threads
// + t, if there is one. Each access that a pass makes is one request per warp, and a warp with no lane taking part
// makes none.
//
// A copy or broadcast may give a thread_layout of two modes, of sizes TR and TC, that maps (r, c) onto each thread
// once. In pass (i, j) that thread takes row i × TR + r and column j × TC + c, if the box has it.
//
// A vector is inside if its first element is in the tensor. Shared accesses always move whole vectors. A global load or
// store moves the vectors that are wholly in the tensor in one request. Those that the end of a row cuts follow element
// by element: for k = 0 to v − 2, there is one request of width e by the lanes whose cut vector has an element k. Loads
// are issued four passes ahead of their stores.
//
// # Shared memory
//
// A stage holds one box. Its row pitch is (row + pad) × e bytes, rounded up to a multiple of the span if it is
// swizzled, and element (r, c) lies at swizzle(stage + r × pitch + c × e). Stage 0 is at address 1024. Each stage is
// rounded up to 1024 bytes if it is swizzled, and otherwise to 128. After the stages come a TMA transpose's tile, named
// transposed, and then the barriers full and empty.
//
// # Ring
//
// Each stage has a full and an empty barrier. Thread 0 produces: it waits until the stage is empty, arrives on full
// with expect_tx, and starts the load. Thread 32 consumes: it waits on full, stores the stage to out, commits, waits
// with wait_group.read, and arrives on empty. With one warp, thread 0 does both. Threads never touch the data.
//
// Under tma a tile is one copy each way, and the barrier expects the whole box. Under bulk it is one copy for each row
// inside the tensor, clipped to it, and the barrier expects those bytes. The key expect_tx replaces the bytes expected.
//
// Bulk rows that differ only on the second innermost axis travel as one copy if the tile's row is the tensor's whole
// row, pad is 0, and that axis's stride is the row's length in both in and out. A bulk copy needs the rows of the
// tensor and the tile, the outer strides and pad to be multiples of 16 bytes.
//
// A broadcast's M receivers are the ranks in mask, and the i-th lowest writes out[i]. Other CTAs move nothing.
//
//	                   loads     stores    phases of full (count 1)   phases of empty
//	copy               N tiles   N tiles   N                          N, count 1
//	multicast: false   M × N     M × N     M × N                      M × N, count 1
//	multicast: true    N         M × N     M × N                      N, count M
//
// Under multicast the lowest receiver loads for all, and owns the only empty barriers in use. The others announce the
// bytes on their own full, and arrive remotely. The cluster synchronises at the start and before it exits. A mask that
// is empty or names a rank outside the cluster is passed to the machine, which reports it, and such a run has no
// checks. The thread methods cannot multicast, so each receiver runs the copy kernel for itself.
//
// # Staged
//
// For each tile a CTA fetches a box into a stage, synchronises, uses it, and synchronises again if another tile
// follows. The methods cp.async and tma fetch stages − 1 tiles ahead. The box is the tile, except in a stencil. The
// fetch depends on the method:
//
//   - Under ldst it is a sweep. Vectors that are inside are loaded from in and stored to the stage, and the others do
//     nothing.
//   - Under cp.async it is a sweep in which every vector of the box is one cp.async, which reads the bytes in the
//     tensor and fills the rest with zeros. Vectors of 16 bytes bypass L1.
//   - Under tma, thread 0 arrives on the stage's full (count 1), expecting the whole box, and loads it. All threads
//     wait. There is one phase for each tile.
//
// In a copy or broadcast, the fetch's vector has the bytes that the key vector gives. In a transpose or stencil it is
// one element for ldst. For cp.async it is the widest of 16, 8 and 4 bytes that divides, in bytes, every outer stride
// of in, pad, and a transpose's tile row. If the innermost stride is not 1, it is one element.
//
// The use depends on the kind:
//
//   - A copy or broadcast makes the same sweep as the fetch. Vectors that are inside are loaded from the stage and
//     stored to out.
//   - A transpose by threads sweeps the transposed tile, [columns, rows], by single elements. For (c, r) inside out, a
//     thread loads (r, c) of the stage and stores it to out.
//   - A transpose by tma makes the same sweep over every element, inside or not, and stores to transposed, which is
//     dense and never swizzled. A proxy fence, a barrier and one TMA store follow.
//
// # Direct
//
// A copy or broadcast sweeps the tile in vectors, loading from in and storing to out. A transpose sweeps the tile of in
// by single elements, so its loads run along rows and its stores down columns. Only vectors that are inside take part.
//
// # Stencil
//
// An axis that is not in axes has a window, stride and dilation of 1, and no padding. On each axis of n elements,
//
//	reach = dilation × (window − 1) + 1
//	out   = (n + before + after − reach) / stride + 1
//
// and tap k of output o reads input o × stride − before + k × dilation. The padding "same" makes out = ceil(n /
// stride). It pads max(0, (out − 1) × stride + reach − n) in all, and half of that, rounded down, comes before. Outside
// the input, the boundary "zero" reads 0, "skip" leaves the tap out, "clamp" reads the nearest element, and "wrap"
// takes each coordinate modulo n.
//
// # A stencil's arithmetic
//
// Taps are taken row-major by the tensor's axes, whatever the order of axes. Taps of weight 0 are never loaded or
// added.
//
// Floats accumulate in f64 if the dtype is f64, and otherwise in f32. A sum starts from 0 and adds weight × x, and the
// weight, the product and the sum each round to the accumulator. A max starts from −infinity, and takes x if x > acc.
// An avg is the sum divided by the taps that count. The result is rounded to the nearest value of the dtype, with ties
// to even.
//
// Integers accumulate in 64 bits, which are signed if the dtype is, and wrap. Weights must be whole. A max starts from
// the dtype's least value, an avg is truncated toward zero, and the result is the accumulator's low bits.
//
// Under "skip" only taps inside the input count, and a window with none gives the starting value, which is 0 for avg.
// Otherwise all taps count.
//
// # A stencil's box
//
// On each axis, the tile whose first output is o starts at input s = o × stride − before, and spans X = (tile − 1) ×
// stride + reach. The box is that, except on the innermost axis, where it is aligned to A elements: 16 / e for tma, the
// fetch's vector for cp.async, and 1 for ldst. There it starts at s rounded down to a multiple of A. Its extent is X
// plus the largest s mod A of any tile, rounded up to a multiple of A.
//
// The needed part of a box runs, on each axis, from s to the last tap of the tile's last output that is inside out.
//
//   - Under ldst the threads sweep the box, and only needed elements take part. Each is stored to the stage. It is
//     loaded from in first if it is in the input, or if the boundary is "clamp" or "wrap". Otherwise it is 0.
//   - Under cp.async and tma the whole box is fetched, with zeros outside the input. Under "clamp" and "wrap", a tile
//     that needs such elements repairs them. It sweeps the box by single elements, and each needed one outside the
//     input is loaded from in and stored to the stage. A barrier follows.
//
// # A stencil's taps
//
// Every method then sweeps the output tile in vectors of v elements, where v is the key vector. Vectors inside out take
// part. They load their taps from the stage, or under direct from in, and their threads store them to out.
//
// Taps are wide if the innermost axis is not in axes and has stride 1 in in, and v divides its extent, every outer
// stride of in, and pad. Each tap is then one load of v elements. Otherwise loads are single elements. There is one for
// each distinct input offset that any of the v outputs reads, so neighbours share them as they would share registers. A
// lane takes part if one of its outputs that uses the load is inside out.
//
// A thread issues its loads in the order of their offsets, eight before it waits for the first. A lane whose tap is
// outside the input sits the load out under "skip", and under "zero" too if the method is direct.
//
// # Address arithmetic
//
//	issue slots                                           i32   i64
//	finding a tile, per axis                              2     4
//	a global access, with its bounds test                 3     6
//	a shared access; one more if swizzled                 1     1
//	clamping or wrapping a load, per axis of the window   2     2
//	the start of a warp                                   6     6
//
// The key index_type defaults to i32 if every element offset in both buffers is below 2^31. Each replica of a broadcast
// has its own pointer. If i32 is given and an offset is larger, the launch stops at once with an out-of-bounds finding
// and no checks. A tensor copy needs no element offsets, so under tma only a stencil can overflow.
//
// # Defaults
//
//   - The method is tma if a tensor map can describe in and no other key rules it out. Otherwise it is cp.async if
//     stages or thread_layout asks for it, ldst for a transpose or if swizzle or pad does, and else direct. A stencil
//     with no tile whose window fits no box is direct too.
//   - A copy's tile has 8 KiB, in rows of 128 bytes. Under bulk, and for rank 1, the rows are as long as possible, and
//     under direct the tile has one vector for each thread. A transpose's tile has 32 rows, of 32 elements or 128
//     bytes. A stencil's has about 2048 outputs. A small tensor gets a smaller tile.
//   - The swizzle is 128B for a copy, broadcast or transpose by tma or cp.async whose default tile has rows of 128
//     bytes and no pad. Otherwise there is none.
//   - The threads are the size of thread_layout, or 64 for a ring, 128 for a copy by cp.async, and otherwise 256.
//   - A copy's vector is the widest, up to 16 bytes, that divides the outer strides, the tile's row and pad. A
//     stencil's is 1.
//   - A ring has one CTA per SM. Other kernels have one CTA for each tile, or as many as fit if stages is above 1.
//   - There is one stage under ldst or direct, or if ctas_per_sm is 0. A ring takes enough for 32 KiB, from 4 to 16,
//     and other kernels take 2. Fewer are taken if those do not fit.
//   - A broadcast has a cluster of 2 and every rank in its mask, and multicasts under tma and bulk.
package builtin
