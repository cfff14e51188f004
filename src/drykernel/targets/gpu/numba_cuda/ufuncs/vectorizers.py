"""The classes that Numba's `vectorize` and `guvectorize` import for `target="cuda"`."""

from drykernel.targets.gpu.numba_cuda.ufuncs.elementwise import ElementwiseUFunc
from drykernel.targets.gpu.numba_cuda.ufuncs.generalized import GeneralizedUFunc

CUDAVectorize = CUDAUFuncDispatcher = ElementwiseUFunc
CUDAGUFuncVectorize = CUDAGeneralizedUFunc = GeneralizedUFunc
