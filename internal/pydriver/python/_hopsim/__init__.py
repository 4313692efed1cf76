"""Runs Triton and PyTorch programs on the GPU that `hopsim exec` simulates."""
