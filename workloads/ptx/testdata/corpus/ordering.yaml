kind: ptx
ptx: ordering.ptx
entry: look_back
grid: [8]
block: [64]
buffers:
  out: {dtype: i32, shape: [8, 64], fill: zero}
  work: {dtype: i32, shape: [16, 64], fill: zero}
  flags: {dtype: i32, shape: [8], fill: zero}
args: [out, work, flags, 0]
