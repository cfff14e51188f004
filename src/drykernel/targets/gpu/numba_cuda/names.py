"""Where each public name of `numba.cuda` comes from.

A reference is "module", "module:attribute" or "module:attribute:key". A leading dot stands for this
package. Module paths are relative to `numba.cuda`, which itself is "".
"""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Facade:
    """A module that is put together from parts, tried in the order of these fields."""

    values: dict[str, object] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    refused: frozenset[str] = frozenset()
    """Names that can be imported, and refuse when they are used."""
    tables: tuple[str, ...] = ()
    """References to dictionaries of further names."""
    fallback: str = ""
    """A module of Numba's that supplies all other names."""


def _from(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names.split()}


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_DRIVER_ERRORS = _from("..driver_errors", "CudaAPIError CudaDriverError")
_HINTS = _from(".host.arguments", "In Out InOut")
_PROFILING = _from(".host.devices", "profiling profile_start profile_stop")
_TYPES = _from(".library.types", "bfloat16")
_COMPILING = _set("compile compile_all compile_for_current_device compile_ptx compile_ptx_for_current_device")
_LINKABLE = ".host.linkable:KINDS"
_MEMORY_MANAGERS = _set(
    "BaseCUDAMemoryManager HostOnlyCUDAMemoryManager GetIpcHandleMixin IpcHandle MappedMemory PinnedMemory "
    "set_memory_manager"
)

_API = {
    **_from(
        ".host.allocation",
        "to_device device_array device_array_like pinned_array pinned_array_like mapped_array "
        "mapped_array_like managed_array pinned mapped as_cuda_array is_cuda_array",
    ),
    **_from(".host.arrays", "from_cuda_array_interface"),
    **_from(
        ".host.streams",
        "stream default_stream legacy_default_stream per_thread_default_stream external_stream event "
        "event_elapsed_time synchronize",
    ),
    **_from(
        ".host.devices",
        "gpus require_context current_context select_device get_current_device list_devices close detect "
        "defer_cleanup is_available is_supported_version cuda_error is_float16_supported "
        "is_bfloat16_supported is_fp8_supported runtime",
    ),
    **_PROFILING,
    "_auto_device": ".host.arrays:auto_device",
}

FACADES = {
    "": Facade(
        values={"HAS_NUMBA": True, "implementation": "drykernel"},
        names={
            **_API,
            **_HINTS,
            **_TYPES,
            **_from(".dispatcher", "jit"),
            **_from(".host.errors", "CudaSupportError KernelRuntimeError"),
            **_from(".host.pointers", "MemoryInfo MemoryPointer"),
            **_from("numba.misc.special", "literal_unroll"),
            **_from(
                "numba.core.types",
                "int8 int16 int32 int64 uint8 uint16 uint32 uint64 intp uintp intc uintc ssize_t size_t "
                "boolean bool bool_ float32 float64 complex64 complex128 byte char uchar short ushort int_ "
                "uint long_ ulong longlong ulonglong double void none b1 i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 "
                "c8 c16 optional ffi ffi_forced_object deferred_type",
            ),
        },
        refused=_COMPILING | _MEMORY_MANAGERS | _set("declare_device open_ipc_array nvvm"),
        tables=(".intrinsics:NAMESPACE", ".library:NAMESPACE", ".ufuncs:NAMESPACE", _LINKABLE),
    ),
    "_internal": Facade(),
    "_internal.cuda_bf16": Facade(names={"nv_bfloat16": ".library.types:bfloat16"}, fallback=".library.bf16"),
    "api": Facade(names=_API, refused=_set("open_ipc_array")),
    "args": Facade(names=_HINTS | _from(".host.arguments", "ArgHint wrap_arg")),
    "compiler": Facade(refused=_COMPILING),
    "core": Facade(),
    "cudadecl": Facade(tables=(".extension.registries:TYPING",)),
    "cudadrv": Facade(),
    "cudadrv.devicearray": Facade(
        names={
            **_from(
                ".host.arrays",
                "DeviceNDArrayBase DeviceNDArray DeviceRecord MappedNDArray ManagedNDArray from_array_like "
                "from_record_like auto_device is_cuda_ndarray require_cuda_ndarray "
                "verify_cuda_ndarray_interface array_core",
            ),
            **_from(".host.layout", "errmsg_contiguous_buffer is_contiguous"),
        },
        refused=_set("IpcArrayHandle"),
    ),
    "cudadrv.devices": Facade(
        names=_from(".host.devices", "gpus require_context")
        | {"get_context": ".host.devices:current_context", "reset": ".host.devices:close"}
    ),
    "cudadrv.driver": Facade(
        names={
            **_DRIVER_ERRORS,
            **_PROFILING,
            **_from(".host.errors", "CudaSupportError LinkerError"),
            **_from(".host.devices", "Device Context driver get_version"),
            **_from(".host.streams", "Stream Event event_elapsed_time"),
            **_from(
                ".host.pointers",
                "MemoryInfo MemoryPointer is_device_memory require_device_memory device_pointer "
                "device_ctypes_pointer device_memory_size host_memory_size host_to_device device_to_host "
                "device_to_device device_memset",
            ),
        },
        refused=_MEMORY_MANAGERS | _set("binding Linker"),
    ),
    "cudadrv.error": Facade(
        names=_DRIVER_ERRORS | _from(".host.errors", "CudaSupportError CudaRuntimeError NvvmError NvrtcError")
    ),
    "cudadrv.linkable_code": Facade(tables=(_LINKABLE,)),
    "cudadrv.runtime": Facade(names=_from(".host.devices", "runtime get_version")),
    "cudaimpl": Facade(tables=(".extension.registries:LOWERING",)),
    "decorators": Facade(names=_from(".dispatcher", "jit"), refused=_set("declare_device")),
    "dispatcher": Facade(names=_from(".dispatcher", "CUDADispatcher ForAll")),
    "errors": Facade(names=_from(".host.errors", "KernelRuntimeError"), fallback="numba.core.errors"),
    "extending": Facade(
        names={
            **_from(
                ".extension.decorators",
                "overload overload_attribute overload_method overload_classmethod intrinsic is_jitted",
            ),
            **_from("numba.core.extending", "_Intrinsic"),
            "core_models": "numba.core.datamodel.models",
        },
        fallback="numba.extending",
    ),
    "kernels": Facade(),
    "kernels.transpose": Facade(names=_from(".host.arrays", "transpose")),
    "misc": Facade(),
    "models": Facade(
        names=_from("numba.extending", "register_model"), fallback="numba.core.datamodel.models"
    ),
    "np": Facade(),
    "np.numpy_support": Facade(
        names=_from(".library.types", "from_dtype as_dtype"), fallback="numba.np.numpy_support"
    ),
    "types": Facade(names=_TYPES, fallback="numba.core.types"),
    "typing": Facade(fallback="numba.core.typing"),
}

ALIASES = {
    "cg": ".intrinsics:NAMESPACE:cg",
    "cgutils": "numba.core.cgutils",
    "config": ".host.configuration:config",
    "core.config": ".host.configuration:config",
    "core.errors": "numba.core.errors",
    "core.imputils": "numba.core.imputils",
    "core.pythonapi": "numba.core.pythonapi",
    "datamodel": "numba.core.datamodel",
    "datamodel.models": "numba.core.datamodel.models",
    "misc.special": "numba.misc.special",
    "typing.templates": "numba.core.typing.templates",
    "typing.typeof": "numba.core.typing.typeof",
    "utils": "numba.core.utils",
}
"""Submodules that are another module as it is."""

SHORTCUTS = {name: f"cudadrv.{name}" for name in ("devicearray", "devices", "driver")}
"""Submodules that are also attributes of `numba.cuda` itself."""

MODULE_TABLES = (".library:MODULES", ".ufuncs:MODULES")
"""References to dictionaries of further aliases."""

INTERNAL_MODULES = _set(
    "_internal api_util cext codegen core cpython cuda_paths cudadrv cudamath datamodel debuginfo "
    "descriptor device_init deviceufunc flags fp8 initialize intrinsics itanium_mangler launchconfig "
    "libdevicedecl libdevicefuncs libdeviceimpl lowering mathimpl memory_management misc models np nvvmutils "
    "printimpl simulator simulator_init stubs target typeconv typing"
)
"""What lies in or under these and is not listed above belongs to the vendor's compiler or driver."""
