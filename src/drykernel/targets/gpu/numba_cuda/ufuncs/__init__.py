"""Kernels that numba-cuda writes for its users: `reduce`, `vectorize` and `guvectorize`.

They run as checked launches, so a fault in the user's function is reported at its line.
"""

from drykernel.targets.gpu.numba_cuda.ufuncs.decorators import guvectorize, vectorize
from drykernel.targets.gpu.numba_cuda.ufuncs.reduction import Reduce

NAMESPACE: dict[str, object] = {
    "Reduce": Reduce,
    "reduce": Reduce,
    "vectorize": vectorize,
    "guvectorize": guvectorize,
}
"""Public names in `numba.cuda`."""

MODULES: dict[str, str] = {
    "deviceufunc": f"{__name__}.shapes",
    "kernels.reduction": f"{__name__}.reduction",
    "np.ufunc": f"{__name__}.decorators",
    "vectorizers": f"{__name__}.vectorizers",
}
"""Submodules of `numba.cuda`, and the modules that stand in for them."""
