"""What a kernel can call besides threads and memory, with a device's typing and arithmetic.

`contexts` plugs it into the compiler. Nothing is registered with Numba, so CPU code is unaffected.
"""

from drykernel.targets.gpu.numba_cuda.library import stubs

NAMESPACE: dict[str, object] = {
    **{name: stubs.function(name) for name in stubs.INTRINSICS + stubs.HINTED_LOADS + stubs.HINTED_STORES},
    **stubs.vector_constructors(),
}
"""Public names in `numba.cuda`."""

MODULES: dict[str, str] = {
    name: f"{__name__}.{name}" for name in ("bf16", "fp16", "libdevice", "random", "vector_types")
}
"""Submodules of `numba.cuda`, and the modules that stand in for them."""
