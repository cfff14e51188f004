"""The headers, flags and macros of each pass."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from drykernel import cxx
from drykernel.targets.ascend.toolchain.kernels import KernelKind

_ROOT = Path(__file__).resolve().parents[1]
_HOST = _ROOT / "host"
RUNTIME = _HOST / "runtime.cpp"

_VENDOR = cxx.Vendor(
    "Ascend",
    headers=r"pto/|acl/|aclnn|hccl/|runtime/|tiling/|kernel_\w+\.h|lib/matmul|adv_api/|securec\.h|shmem",
    names=(
        r"acl[a-z]*[A-Z]\w*|ACL_\w+|Hc(?:cl|om)\w+|HCCL_\w+|P?MPI_\w+|rt[A-Z]\w+|RT_\w+|AscendC|Sdma\w+"
        r"|T[A-Z]{2}[A-Z0-9_]*|M(?:GATHER|SCATTER)|SYNCALL\w*|(?:Acc|ST)Phase|AccToVecMode|TPipe|PIPE_\w+|PTO_\w+"
        r"|v(?:add|sub|mul|div|max|min|exp|ln|abs|sqrt|rsqrt|rec|relu|and|or|not|sel|cmp|conv|brcb|gather"
        r"|cadd|cmax|cmin|cgadd|cgmax|copy|ector_dup|transpose|reduce|axpy|lds|sts|shl|shr)\w*"
        r"|(?:copy|load)_(?:gm|ubuf|cbuf|matrix)\w+|mad|set_(?:atomic|mask|vector|mov|nd|ctrl|deq)\w*"
        r"|get_(?:sys|core|ctrl|imm)\w*|(?:hi)?float[48]\w*_t"
        r"|set_padding|vector_(?:[fsu]|bf)\d+|MaskReg|RegTensor"
    ),
    scopes=r"(?:pto|comm|sdma|AscendC)\b",
)
_INCLUDE_DIRS = (_ROOT / "include", _HOST / "include")
# The user's own `comm_mpi.h` and `hccl_context.h` come first.
_FLAGS = ("-idirafter", str(_HOST / "fallback"), "-Wno-narrowing")
_LINK_FLAGS = ("-Wl,--wrap=dlopen,--wrap=dlsym,--wrap=dlclose,--wrap=fork",)

DEVICE = cxx.Recipe(_INCLUDE_DIRS, flags=_FLAGS, vendor=_VENDOR, launches=True, link_flags=_LINK_FLAGS)
HOST = DEVICE
"""The host's accesses are hooked too, to see it touch device memory or a copy that is under way."""


def opening(*, has_kernels: bool, has_half: bool) -> str:
    """What the vendor's compiler knows without an `#include`."""
    if has_kernels:
        return "\n".join(f"#include <drykernel/{name}.h>" for name in ("builtins", "pto/numbers", "launch"))
    return "" if has_half else "#include <drykernel/pto/numbers.h>"


@dataclass(frozen=True)
class Flavour:
    """What `--arch` means to the compiler."""

    name: str
    is_a5: bool
    forced: KernelKind | None

    @classmethod
    def of(cls, arch: str | None) -> Flavour:
        name = arch or "dav-c220"
        forced = {"vec": KernelKind.VECTOR, "cube": KernelKind.CUBE}.get(name.rpartition("-")[2])
        return cls(name, name.startswith("dav-c310"), forced)

    @property
    def defines(self) -> cxx.Defines:
        return (("DRYKERNEL_A5", "1"),) if self.is_a5 else ()

    def device_defines(self, kind: KernelKind | None) -> cxx.Defines:
        """With no `kind`, for a program that cannot tell the two passes apart."""
        number = "310" if self.is_a5 else "220"
        names = ["__DAV_C310__"] if self.is_a5 else []
        if kind is not None:
            core = "CUBE" if kind is KernelKind.CUBE else "VEC"
            names += [f"__DAV_{core}__", f"__DAV_C{number}_{core}__"]
        return (*self.defines, ("__CCE_AICORE__", number), *((name, "1") for name in names))
