kind: ptx
ptx: example:cuda/gemm.ptx
grid: [32, 16]
block: [384]
shared: 196608
buffers:
  a: {dtype: f16, shape: [4096, 4096]}
  b: {dtype: f16, shape: [4096, 4096]}
  out: {dtype: f16, shape: [4096, 4096], fill: zero}
tensormaps:
  a_map: {buffer: a, box: [128, 64], swizzle: 128B}
  b_map: {buffer: b, box: [128, 64], swizzle: 128B}
  out_map: {buffer: out, box: [64, 64], swizzle: 128B}
args: [a_map, b_map, out_map, 4096, 0]
