"""Run unmodified accelerator kernels on a CPU and check their math, layout and protocol."""
