#!/bin/sh
# Recompiles these kernels, and counts their machine code again. The tests read what is committed, and need no tools.
# Takes nvcc 12.9, ptxas, nvdisasm and a python with Triton 3.6 from the PATH. No GPU is needed.
set -eu
cd "$(dirname "$0")"
for source in *.cu; do
  nvcc -std=c++17 -O3 -arch=sm_90a -ptx "$source"
done
TRITON_DISABLE_LINE_INFO=1 "${PYTHON:-python}" -B triton_kernels.py
go test ../.. -run MachineCode -update -v
