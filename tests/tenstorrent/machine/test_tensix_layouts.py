"""Kernels find pages where the host put them: in every bank, in shared CB memory, and within a tile."""

import numpy as np
import pytest

from drykernel.core.spans import Span
from drykernel.targets.tenstorrent.data_formats import DataFormat
from drykernel.targets.tenstorrent.machine.program import (
    READER,
    CircularBufferSpec,
    Kernel,
    PageFormat,
    Program,
)

LINE = Span("host.py", 1)
CORE = ((0, 0),)
SOURCE = """
template <bool DRAM>
void gather(uint32_t pages) {
    InterleavedAddrGen<DRAM> rows{get_arg_val<uint32_t>(0), 20};
    TensorAccessor out(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(1));
    for (uint32_t page = 0; page < pages; ++page) {
        noc_async_read_page(pages - 1 - page, rows, get_write_ptr(0));
        noc_async_read_barrier();
        noc_async_write(get_read_ptr(1), out.get_noc_addr(page), 20);
        noc_async_writes_flushed();
    }
    noc_async_write_barrier();
}

void kernel_main() {
    static_assert(TensorAccessorArgs<0>().next_compile_time_args_offset() == 2);
    uint32_t pages = get_arg_val<uint32_t>(2);
    get_arg_val<uint32_t>(3) ? gather<true>(pages) : gather<false>(pages);
    for (uint32_t i = 0; i < 1024; ++i) CoreLocalMem<float>(get_write_ptr(0))[i] = i;
    DPRINT << TSLICE(0, 0, SliceRange::hw0_32_16());
    TileSlice corner(0, 0, SliceRange{0, 1, 1, 1, 3, 1}, false), other(0, 0, SliceRange{1, 2, 1, 0, 1, 1});
    DPRINT("{} {}and {}", bf16_t(0x3FC0), corner, other);
    DPRINT_MATH("only on the math thread\\n");
}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / "gather.cpp"
    path.write_text(SOURCE)
    return path


def gather(rig, source, rows, in_dram):
    table, out = rig.device.allocate(rows.size, 20, in_dram), rig.device.allocate(rows.size, 20)
    rig.queue.write(table, rows.reshape(-1), LINE)
    arguments = {CORE[0]: [table.address, out.address, len(rows), in_dram]}
    kernel = Kernel(
        source, CORE, READER, tuple(out.accessor_args(with_page_size=True)), runtime_args=arguments
    )
    shared = CircularBufferSpec(CORE, 4096, dict.fromkeys((0, 1), PageFormat(DataFormat.Float32, 4096)))
    rig.queue.launch(Program([kernel], [shared], accessor_page_sizes=True), LINE)
    return rig.queue.read(out, LINE).data.reshape(rows.shape)


@pytest.mark.parametrize("in_dram", [True, False])
def test_padded_rows_are_gathered_from_all_banks(rig, source, in_dram):
    rows = np.random.default_rng(0).integers(0, 256, (150, 20), np.uint8)
    np.testing.assert_array_equal(gather(rig, source, rows, in_dram), rows[::-1])
    assert rig.findings == []


def test_tile_slice_undoes_the_faces(rig, source, monkeypatch, capfd):
    monkeypatch.setenv("TT_METAL_DPRINT_CORES", "all")
    monkeypatch.setenv("TT_METAL_DPRINT_PREPEND_DEVICE_CORE_RISC", "0")
    gather(rig, source, np.zeros((1, 20), np.uint8), True)
    assert capfd.readouterr().out == "0 256\n512 768\n1.5 1 2 and 16\n"
