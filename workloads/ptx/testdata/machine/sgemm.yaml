kind: ptx
ptx: sgemm.ptx
entry: sgemm_2d
grid: [1]
block: [256]
buffers:
  c: {dtype: f32, shape: [128, 128], fill: zero}
  a: {dtype: f32, shape: [128, 128]}
  b: {dtype: f32, shape: [128, 128]}
args: [c, a, b, 128, 128]
