"""The types that a device has and CPU Numba lacks, and how their values are held."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import manager, models
from numba.core.typeconv import Conversion
from numba.np import numpy_support

from drykernel.targets.gpu.numba_cuda.library import stubs

Type = Any


class Bfloat16(types.Number):
    bitwidth = 16

    def __init__(self) -> None:
        super().__init__("__nv_bfloat16")

    def cast_python_value(self, value: Any) -> Any:
        return as_dtype(self).type(value)

    def can_convert_from(self, typing: object, other: Type) -> Conversion | None:
        if isinstance(other, types.Integer) and other.bitwidth == 8:
            return Conversion.safe
        return Conversion.unsafe if isinstance(other, types.Integer | types.Float) else None

    def can_convert_to(self, typing: object, other: Type) -> Conversion | None:
        if other in types.real_domain:
            return Conversion.safe
        return Conversion.unsafe if isinstance(other, types.Integer | types.Float) else None


bfloat16 = Bfloat16()


class VectorType(types.Type):
    """Such as `float32x4`: a value with the read-only fields x, y, z and w."""

    def __init__(self, base_type: Type, num_elements: int) -> None:
        self.base_type = base_type
        self.num_elements = num_elements
        self.attr_names = tuple("xyzw"[:num_elements])
        super().__init__(f"{base_type}x{num_elements}")

    @property
    def user_facing_object(self) -> stubs.LibraryFunction:
        return stubs.function(self.name)


def from_dtype(dtype: Any) -> Type:
    """As Numba's, and for ml_dtypes' bfloat16."""
    name = getattr(dtype, "__name__" if isinstance(dtype, type) else "name", None)
    return bfloat16 if name == "bfloat16" else numpy_support.from_dtype(dtype)


def as_dtype(numba_type: Type) -> np.dtype[Any]:
    if numba_type == bfloat16:
        import ml_dtypes

        dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    else:
        dtype = numpy_support.as_dtype(numba_type)
    return dtype


def _float_model(data_models: object, float_type: Type) -> Any:
    if float_type.bitwidth == 16:
        return models.PrimitiveModel(data_models, float_type, ir.IntType(16))
    return models.FloatModel(data_models, float_type)


def _vector_model(data_models: object, vector: VectorType) -> Any:
    return models.StructModel(data_models, vector, [(name, vector.base_type) for name in vector.attr_names])


def with_device_models(data_models: Any) -> Any:
    """A manager that knows our types and all that `data_models` knows, which stays as it is."""
    ours = {types.Float: _float_model, Bfloat16: _float_model, VectorType: _vector_model}
    return manager.DataModelManager(ours).chain(data_models)
