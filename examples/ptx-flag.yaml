# One CTA hands data to another through a flag, with four mistakes to switch on
# out = 2 * in + 1. --set args.4=1 sends the data by a TMA store. --set args.5=N picks a mistake: 1 does not release,
# 2 does not acquire, 3 drops the producer's barrier, 4 waits only until the TMA store has read its source.
# Its source: hopsim examples cuda/flag.cu
kind: ptx
ptx: example:cuda/flag.ptx
grid: [2]
block: [128]
buffers:
  in: {dtype: f32, shape: [128]}
  data: {dtype: f32, shape: [128], fill: zero}
  flag: {dtype: i32, shape: [1], fill: zero}
  out: {dtype: f32, shape: [128], fill: zero}
args: [in, data, flag, out, 0, 0]
