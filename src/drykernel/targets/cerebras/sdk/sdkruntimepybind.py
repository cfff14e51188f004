"""`cerebras.sdk.runtime.sdkruntimepybind`."""

from __future__ import annotations

from drykernel.targets.cerebras.sdk.enums import MemcpyDataType, MemcpyOrder
from drykernel.targets.cerebras.sdk.faults import refuse
from drykernel.targets.cerebras.sdk.runtime import SdkRuntime, Task

__all__ = [
    "COL_MAJOR",
    "MEMCPY_16BIT",
    "MEMCPY_32BIT",
    "ROW_MAJOR",
    "MemcpyDataType",
    "MemcpyOrder",
    "SdkRuntime",
    "Task",
]

MEMCPY_32BIT, MEMCPY_16BIT = MemcpyDataType
ROW_MAJOR, COL_MAJOR = MemcpyOrder

_UNMODELLED = (
    *("CodeRegion", "Color", "Edge", "EdgeRouteInfo", "FP16TYPE", "PortHandle", "Route", "RoutingPosition"),
    *("SdkCompileArtifacts", "SdkExecutionPlatform", "SdkLayout", "SdkTarget", "SimfabConfig"),
    *("get_edge_routing", "get_platform", "get_simulator", "get_system"),
)


def __getattr__(name: str) -> object:
    if name in _UNMODELLED:
        # `from module import name` would swallow an AttributeError, and with it the reason.
        raise refuse(f"`{name}`, a part of the `SdkLayout` API,")
    raise AttributeError(f"module 'cerebras.sdk.runtime.sdkruntimepybind' has no attribute {name!r}")
