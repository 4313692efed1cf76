kind: ptx
ptx: later.ptx
entry: colours
grid: [2]
block: [256]
buffers:
  out: {dtype: f32, shape: [65536], fill: zero}
  in: {dtype: f32, shape: [65536]}
args: [out, in, 4096]
