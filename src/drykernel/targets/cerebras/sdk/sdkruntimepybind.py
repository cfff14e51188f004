"""`cerebras.sdk.runtime.sdkruntimepybind`."""

from __future__ import annotations

from drykernel.targets.cerebras.sdk.enums import MemcpyDataType, MemcpyOrder
from drykernel.targets.cerebras.sdk.layout.api import FP16TYPE, SdkLayout
from drykernel.targets.cerebras.sdk.layout.platforms import (
    SdkExecutionPlatform,
    SdkTarget,
    SimfabConfig,
    get_platform,
    get_simulator,
    get_system,
)
from drykernel.targets.cerebras.sdk.layout.regions import CodeRegion, PortHandle
from drykernel.targets.cerebras.sdk.layout.routes import (
    Color,
    Edge,
    EdgeRouteInfo,
    Route,
    RoutingPosition,
    get_edge_routing,
)
from drykernel.targets.cerebras.sdk.layout.streams import SdkCompileArtifacts
from drykernel.targets.cerebras.sdk.runtime import SdkRuntime, Task

__all__ = [
    "COL_MAJOR",
    "FP16TYPE",
    "MEMCPY_16BIT",
    "MEMCPY_32BIT",
    "ROW_MAJOR",
    "CodeRegion",
    "Color",
    "Edge",
    "EdgeRouteInfo",
    "MemcpyDataType",
    "MemcpyOrder",
    "PortHandle",
    "Route",
    "RoutingPosition",
    "SdkCompileArtifacts",
    "SdkExecutionPlatform",
    "SdkLayout",
    "SdkRuntime",
    "SdkTarget",
    "SimfabConfig",
    "Task",
    "get_edge_routing",
    "get_platform",
    "get_simulator",
    "get_system",
]

MEMCPY_32BIT, MEMCPY_16BIT = MemcpyDataType
ROW_MAJOR, COL_MAJOR = MemcpyOrder
