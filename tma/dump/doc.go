// Package dump finds the arguments of cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col in a log, as CUTLASS,
// Triton, TileLang, FlashInfer, TensorRT-LLM, DeepGEMM and ThunderKittens print them. It only reads them. Most
// users want tma.JudgeLog, which calls it and then checks each map.
//
// # The libraries
//
//   - CUTLASS prints five entries, of which only dim count. Its first stride is the element size, which the driver
//     never sees.
//   - Triton raises a RuntimeError that says "Failed to create tensor map descriptor", for tiled and im2col maps. Its
//     arrays are already in the driver's order, and a stride past the rank is ignored. Older versions print no
//     arguments.
//   - TileLang prints tiled and im2col maps. Older versions print pointers in place of the arrays, and are refused.
//   - FlashInfer and TensorRT-LLM print entries past the rank, which are ignored.
//   - DeepGEMM prints a line for each 2-D or 3-D map. Its strides are in elements and its swizzle in bytes, and the
//     type is taken as unsigned.
//   - ThunderKittens calls the box smem_shape, and the element strides smem_stride.
//
// # Damaged logs
//
// Other output, line prefixes, colours, lost spacing and the \n of a Python exception do no harm.
//
// A pointer without 0x is hexadecimal if it has a letter, or 16 digits as on Windows. Commas, points, apostrophes and
// narrow spaces are read as thousands separators. Where commas also separate the entries, as in CUTLASS's
// (1,024,64,1,1,1), the number of entries decides. An array that can still be read in two ways is refused.
//
// A lone dump that starts late is read if its extents, strides, box and swizzle are there, and each thing assumed is
// listed. Beside whole dumps, one that the log's start or end cuts off is skipped and reported. Dumps of several
// processes that run into each other are refused.
package dump
