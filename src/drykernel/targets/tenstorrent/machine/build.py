"""Finds kernel sources, and compiles them with their compile-time arguments and their CBs' formats."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterable
from pathlib import Path

from drykernel import cxx
from drykernel.core.errors import InvalidInputError
from drykernel.core.session import current_session
from drykernel.core.spans import Span
from drykernel.targets.tenstorrent import arch as layout
from drykernel.targets.tenstorrent.arch import Arch
from drykernel.targets.tenstorrent.machine.program import DataMovementConfig, Kernel, PageFormat, Program

INCLUDE_DIR = Path(__file__).resolve().parent.parent / "include"
ENTRY = "drykernel_kernel"
_ROOT_VARIABLES = ("TT_METAL_KERNEL_PATH", "TT_METAL_RUNTIME_ROOT", "TT_METAL_HOME")
_VENDOR = cxx.Vendor(
    "Metalium",
    headers=r"api/|internal/|experimental/|hostdev|tt_metal/(fabric|hw|tools)/|tt-metalium/|debug/|noc/"
    r"|tools/|compute_kernel_api|ckernel|llk_|sfp[iu]|ethernet/|eth_|tensix|dataflow_|noc_|risc_|fabric/",
    # A misspelt variable such as `num_tiles` or `cb_in0` must stay a compile error.
    names=r"(noc_(async|semaphore|inline|fast|read|write|cmd)|cb_(reserve|push|wait|pop|pages)|ncrisc)_\w+"
    r"|(remote_cb|_?llk|socket|fabric|eth|mailbox|risc|tensix|NOC|MEM|TTI?|RISCV)_\w+|get_\w+_(addr|val|ptr)"
    r"|(?!(n|num|total|start|first|last|end|src|dst|in\d?|out|input|output|per|one|cur\w*|next)_)"
    r"\w+_(tiles?|init|uninit|init_short|block)|args|dfb|tensor|sem|get_arg",
    scopes=r"tt\b|ckernel|sfpi|experimental|tensor_accessor|Noc\b|CircularBuffer|DataflowBuffer|Semaphore"
    r"|TensorAccessor|CoreLocalMem|LocalCBInterface",
    misplaced=(
        (
            r"(api/compute/|compute_kernel_api).*|tile_regs_\w+|(acquire|release)_dst|(pack|copy)_tile"
            r"|(add|sub|mul|matmul)_tiles",
            "is for compute kernels, but the host gives this kernel a data-movement config",
        ),
    ),
)


def kernel_roots() -> list[Path]:
    """Where the runtime looks for a kernel whose path is relative."""
    return [Path.cwd(), *(Path(os.environ[name]) for name in _ROOT_VARIABLES if os.environ.get(name))]


def find_kernel(path: str | os.PathLike[str], span: Span | None, near: Iterable[Path] = ()) -> Path:
    """`near` are further directories to try, such as that of the host's source."""
    roots = list(dict.fromkeys([*kernel_roots(), *near]))
    for root in roots:
        if (root / path).is_file():
            return (root / path).absolute()
    searched = "" if os.path.isabs(path) else f"\nlooked in {', '.join(map(str, roots))}"
    raise current_session().refuse(InvalidInputError(f"there is no kernel file `{path}`{searched}", span))


@functools.cache
def recipe(arch: Arch) -> cxx.Recipe:
    constants = {
        arch.macro: 1,
        "KERNEL_BUILD": 1,
        "NUM_DRAM_BANKS": len(arch.dram_banks),
        "NUM_L1_BANKS": len(arch.cores),
        "DRAM_ALIGNMENT": arch.dram_alignment,
        "L1_ALIGNMENT": layout.L1_ALIGNMENT,
        "VIRTUAL_TENSIX_START_X": arch.columns[0],
        "VIRTUAL_TENSIX_START_Y": arch.rows[0],
        "MEM_L1_SIZE": arch.l1_bytes,
        "MEM_ZEROS_BASE": layout.ZEROS_BASE,
        "MEM_ZEROS_SIZE": layout.ZEROS_BYTES,
        "TENSIX_SEMAPHORE_BASE": layout.SEMAPHORE_BASE,
        "TENSIX_NUM_CBS": arch.num_cbs,
    }
    return cxx.Recipe(
        include_dirs=(INCLUDE_DIR,),
        prelude=INCLUDE_DIR / "drykernel" / "tensix" / "dataflow.h",
        defines=tuple((name, str(value)) for name, value in constants.items()),
        narrow_pointers=True,
        vendor=_VENDOR,
    )


def warm_up(arch: Arch) -> None:
    """Start precompiling the kernels' headers."""
    from drykernel.targets.tenstorrent.compute import unit as compute

    cxx.precompile([recipe(arch), *compute.recipes(recipe(arch))])


def compile_program(arch: Arch, program: Program) -> dict[Kernel, list[cxx.Binary]]:
    """One binary for each processor that a kernel runs on."""
    units = {kernel: kernel_units(arch, program, kernel) for kernel in program.kernels if kernel.cores}
    binaries = iter(cxx.compile_all([unit for each in units.values() for unit in each]))
    return {kernel: [next(binaries) for _ in each] for kernel, each in units.items()}


def kernel_units(arch: Arch, program: Program, kernel: Kernel) -> list[cxx.Unit]:
    config, defines = kernel.config, dict(kernel.defines)
    if isinstance(config, DataMovementConfig):
        defines["COMPILE_FOR_NCRISC" if config.processor else "COMPILE_FOR_BRISC"] = "1"
        defines |= {"NOC_INDEX": str(config.noc), "NOC_MODE": str(int(config.dynamic_noc))}
    roots = kernel_roots()
    nested = [root / part for root in roots for part in ("ttnn", "ttnn/cpp") if (root / part).is_dir()]
    unit = cxx.Unit(
        recipe(arch),
        (kernel.source,),
        tuple(defines.items()),
        (kernel.source.parent, *program.include_dirs, *roots, *nested),
        before=_constants(arch, program, kernel),
        after=f"DRYKERNEL_EXPORT void {ENTRY}() {{ tensix::start(); kernel_main(); }}\n",
    )
    if isinstance(config, DataMovementConfig):
        return [unit]
    from drykernel.targets.tenstorrent.compute import unit as compute

    return list(compute.units(unit, kernel))


def _constants(arch: Arch, program: Program, kernel: Kernel) -> str:
    formats: dict[int, PageFormat] = {}
    for spec in program.circular_buffers:
        if not set(kernel.cores).isdisjoint(spec.cores):
            formats |= spec.formats
    rows = [
        f"{{{page.data_format:d}, {page.data_format.tile_bytes(page.tile)}, {page.tile[0]}, {page.tile[1]}}}"
        if (page := formats.get(index))
        else "{}"
        for index in range(max(formats, default=0) + 1)
    ]
    words = "".join(f"{word & 0xFFFFFFFF}u, " for word in kernel.compile_args)
    named = "".join(
        f"{{{json.dumps(name)}, {word & 0xFFFFFFFF}u}}, " for name, word in kernel.named_compile_args.items()
    )
    return (
        f"constexpr tensix::Words<{len(kernel.compile_args)}> kernel_compile_time_args{{{{{words}}}}};\n"
        "namespace tensix {\n"
        f"constexpr NamedArgument named_arguments[] = {{{named}{{}}}};\n"
        f"constexpr PageFormat cb_formats[{arch.num_cbs}] = {{{', '.join(rows)}}};\n"
        f"constexpr bool accessor_page_sizes = {str(program.accessor_page_sizes).lower()};\n"
        "}\n"
        "#include <drykernel/tensix/bound.h>\n"
    )
