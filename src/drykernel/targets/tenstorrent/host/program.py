"""`drykernel run host.cpp`: compiles a Metalium host program and serves its requests."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from drykernel import cxx
from drykernel.core.session import current_session
from drykernel.targets.tenstorrent.arch import arch_named
from drykernel.targets.tenstorrent.host.metalium.devices import Devices
from drykernel.targets.tenstorrent.host.metalium.handles import requests_of
from drykernel.targets.tenstorrent.host.metalium.pending_reads import PendingReads
from drykernel.targets.tenstorrent.host.metalium.programs import Programs
from drykernel.targets.tenstorrent.host.metalium.transfers import Transfers
from drykernel.targets.tenstorrent.machine import build

_INCLUDE = Path(__file__).parent / "include"
_UNMODELLED_NAMES = (
    "Ethernet\\w*|Eth|Global(?:Semaphore|CircularBuffer)|CreateGlobal\\w+|SubDevice\\w*|SystemMesh|Shape2?D?"
    "|\\w*Trace(?:Capture|Id)?|\\w*Profiler\\w*|\\w*Descriptor|BufferDistributionSpec|\\w*HostBuffer|Event"
    "|(?:Enqueue|Assign|Update)[A-Z]\\w+|(?:WriteTo|ReadFrom)DeviceDRAM\\w+|Get(?:CircularBuffer|Current|PCIe)\\w+"
    "|CreateDevices|CreateDeviceMinimal|SetRootDir|Hal[A-Z]\\w+|Zone[A-Z]\\w+|ttnn"
    "|select_\\w+_corerangeset|split_work_to_cores_\\w+|find_max_divisor|get_max_cores_\\w+"
    "|grid_to_cores_with_noop|merge_num_sticks_to_read|equal_within_n_sig_figs"
    "|P(?:ush|op)CurrentCommandQueue\\w+|UsingDistributedEnvironment|create_\\w+_vector_of_bf\\w+"
    "|print_vec_of_\\w+|packed_uint32_t_vector_comparison"
)
# No precompiled header: making one takes more than twice as long as compiling a host does.
_RECIPE = cxx.Recipe(
    include_dirs=(_INCLUDE,),
    flags=("-O1", "-Wno-narrowing"),
    checked=False,
    vendor=cxx.Vendor(
        "Metalium",
        headers=r"tt-metalium/|tt_metal/|tt_stl/|tt-logger/|umd/|ttnn/|hostdevcommon/|fmt/|tracy/",
        names=_UNMODELLED_NAMES,
        scopes=r"(?:tt|ttsl|ttnn|fmt|tt_metal|distributed)\b",
    ),
)
_READS_THAT_NEED_NOT_BLOCK = re.compile(r"\b(?:ReadShard|EnqueueRead(?:Sub)?Buffer|enqueue_read_shards)\b")
_INCLUDED = re.compile(r'#\s*include\s*["<]([^">]+)')


def _may_read_without_blocking(program: cxx.Program) -> bool:
    """Only such a host needs access hooks, which would slow the reference computations of all others."""
    waiting, seen = list(program.sources), set()
    while waiting:
        file = waiting.pop().resolve()
        if file in seen or not file.is_file():
            continue
        seen.add(file)
        try:
            text = file.read_text(errors="replace")
        except OSError:
            continue  # The compiler will say so.
        if _READS_THAT_NEED_NOT_BLOCK.search(text):
            return True
        folders = (file.parent, *program.include_dirs)
        waiting += [folder / name for name in _INCLUDED.findall(text) for folder in folders]
    return False


def run(program: cxx.Program) -> int:
    """Returns the program's exit status."""
    arch = arch_named(current_session().options.arch)
    build.warm_up(arch)
    recipe = replace(_RECIPE, checked=_may_read_without_blocking(program))
    (binary,) = cxx.compile_all([program.unit(recipe)])
    pending = PendingReads(watched=recipe.checked)
    devices = Devices(arch, pending)
    handlers = requests_of(devices, Transfers(devices, pending), Programs(devices, program))
    try:
        return cxx.run_main(binary, program, handlers, actor=pending.host if recipe.checked else None)
    finally:
        pending.report()
