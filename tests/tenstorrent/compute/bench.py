"""Runs snippets of a compute kernel on one core, with circular buffers that the host fills and reads.

All snippets of a `Bench` are one kernel, in which a run-time argument chooses, so that they compile once.
"""

import contextlib
import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from drykernel import cxx
from drykernel.core.errors import RunAborted
from drykernel.core.session import Session, activated
from drykernel.targets.tenstorrent.data_formats import DataFormat
from drykernel.targets.tenstorrent.machine.buffers import Sharding
from drykernel.targets.tenstorrent.machine.device import Device
from drykernel.targets.tenstorrent.machine.program import (
    CircularBufferSpec,
    ComputeConfig,
    Kernel,
    PageFormat,
    Program,
)

PAGES = 4
BFLOAT16 = ml_dtypes.bfloat16
CBS = {
    "A": ("Float16_b", BFLOAT16),
    "B": ("Float16_b", BFLOAT16),
    "MID": ("Float16_b", BFLOAT16),
    "OUT": ("Float16_b", BFLOAT16),
    "WIDE": ("Float32", np.float32),
    "WIDE_OUT": ("Float32", np.float32),
    "INTS": ("Int32", np.int32),
    "INTS_OUT": ("Int32", np.int32),
    "BYTES": ("Int8", np.uint8),
    "BLOCKS": ("Bfp8_b", np.uint8),
    "HALVES": ("Float16", np.float16),
    "FLAT": ("Float16_b", BFLOAT16),
    "FRESH": ("Float16_b", BFLOAT16),
}
"""FLAT has tiles of 8 rows. The host never writes FRESH."""
WIDE_DST = ComputeConfig(fp32_dest_acc_en=True)

_PREAMBLE = f"""
#include "api/compute/compute_kernel_api.h"
#include "api/compute/reduce.h"
#include "compute_kernel_api/eltwise_binary.h"
enum : uint32_t {{ {", ".join(CBS)} }};
constexpr uint32_t bits(float value) {{ return __builtin_bit_cast(uint32_t, value); }}
void finish(uint32_t out = OUT, uint32_t count = 1) {{
    tile_regs_commit();
    tile_regs_wait();
    for (uint32_t n = 0; n < count; ++n) pack_tile(n, out);
    tile_regs_release();
}}
"""


def to_faces(tiles):
    return np.asarray(tiles).reshape(-1, 2, 16, 2, 16).swapaxes(2, 3).ravel()


def from_faces(stored):
    return stored.reshape(-1, 2, 2, 16, 16).swapaxes(2, 3).reshape(-1, 32, 32)


def small_integers(seed, low=-4, high=5):
    """Tiles on which the arithmetic of most tests is exact."""
    return np.random.default_rng(seed).integers(low, high, (PAGES, 32, 32)).astype(np.float32)


def rounded(values):
    return np.asarray(values, np.float32).astype(BFLOAT16).astype(np.float32)


@dataclass
class Result:
    stored: dict
    findings: list
    lines: list

    def tiles(self, name="OUT"):
        values = from_faces(self.stored[name])
        return values if values.dtype.kind in "iu" else values.astype(np.float32)

    @property
    def verdicts(self):
        return sorted((str(finding.kind), str(finding.severity)) for finding in self.findings)

    def marked_lines(self):
        """The source lines that the findings point at."""
        places = [at for finding in self.findings for at in finding.locations]
        return {self.lines[at.line - 1].strip() for at in places}


class Bench:
    def __init__(self, snippets, helpers="", config=None):
        self.snippets, self.config = list(snippets), config or ComputeConfig()
        functions = "".join(
            f"void snippet_{number}() {{\n{re.sub(r';[ ]+(?![^(]*[)])', ';' + chr(10), body)}\n}}\n"
            for number, body in enumerate(self.snippets)
        )
        table = ", ".join(f"snippet_{number}" for number in range(len(self.snippets)))
        self.source = (
            f"{_PREAMBLE}{helpers}\n{functions}void (*const snippets[])() = {{{table}}};\n"
            "namespace NAMESPACE {\nvoid MAIN { snippets[get_arg_val<uint32_t>(0)](); }\n}\n"
        )

    def run(self, snippet, config=None, **contents):
        """Contents of three dimensions are tiles. Others are stored as they are."""
        with activated(Session()) as session:
            device, program, buffers = Device(), Program(), {}
            for index, (name, (data_format, dtype)) in enumerate(CBS.items()):
                tile = (8, 32) if name == "FLAT" else (32, 32)
                page = PageFormat(DataFormat[data_format], DataFormat[data_format].tile_bytes(tile), tile)
                size_bytes, sharding = PAGES * page.page_bytes, Sharding(((0, 0),), (PAGES, 1), (PAGES, 1))
                buffer = buffers[name] = device.allocate(size_bytes, page.page_bytes, False, sharding)
                program.circular_buffers.append(
                    CircularBufferSpec(((0, 0),), size_bytes, {index: page}, buffer)
                )
                given = np.asarray(contents.get(name, []))
                data = np.zeros(size_bytes, np.uint8).view(dtype)
                data[: given.size] = to_faces(given) if given.ndim == 3 else given.ravel()
                if name != "FRESH":
                    device.queue.write(buffer, data.view(np.uint8), None)
            kernel = Kernel(
                cxx.source_from_text(self.source, "compute.cpp"), ((0, 0),), config or self.config
            )
            kernel.runtime_args[0, 0] = [self.snippets.index(snippet)]
            program.kernels.append(kernel)
            with contextlib.suppress(RunAborted):
                device.queue.launch(program, None)
            l1 = device.core((0, 0)).storage
            stored = {
                name: l1[buffer.address : buffer.address + buffer.size_bytes].view(CBS[name][1]).copy()
                for name, buffer in buffers.items()
            }
            return Result(stored, list(session.findings.values()), self.source.splitlines())

    def run_clean(self, snippet, config=None, **contents):
        result = self.run(snippet, config, **contents)
        assert [finding.message for finding in result.findings] == []
        return result
