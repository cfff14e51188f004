"""The ttnn stand-in: tensors, their pages on the device, and `generic_op`."""

import importlib

import numpy as np
import pytest

from drykernel.core.errors import RunAborted, UnsupportedError
from drykernel.oracle import layouts
from drykernel.targets.tenstorrent.host.ttnn.tensors import buffer_of


@pytest.fixture
def ttnn(session):
    return importlib.import_module("ttnn")


@pytest.fixture
def device(ttnn):
    with ttnn.manage_device(device_id=0) as device:
        yield device


def grid(ttnn, x, y):
    return ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(x - 1, y - 1))])


def counting(*shape):
    return (np.arange(np.prod(shape, dtype=int)) % 101).astype(np.float32).reshape(shape)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "uint32", "int32", "uint16", "uint8"])
@pytest.mark.parametrize("layout", ["TILE_LAYOUT", "ROW_MAJOR_LAYOUT"])
@pytest.mark.parametrize("shape", [(), (6,), (4, 4), (2, 3, 33, 40)])
def test_a_tensor_comes_back_as_it_went(ttnn, device, session, dtype, layout, shape):
    values = counting(*shape)
    for config in (ttnn.DRAM_MEMORY_CONFIG, ttnn.L1_MEMORY_CONFIG):
        tensor = ttnn.Tensor(values, getattr(ttnn, dtype), device, getattr(ttnn, layout), config)
        np.testing.assert_array_equal(ttnn.from_device(tensor).to_numpy(), values, strict=False)
        assert tensor.shape == list(shape)
    assert not session.findings


@pytest.mark.parametrize("tile", [(32, 32), (16, 32), (32, 16), (2, 32)])
def test_pages_are_tiles_of_faces(ttnn, device, tile):
    values = counting(2, 40, 50)
    tensor = ttnn.from_torch(values, layout=ttnn.TILE_LAYOUT, tile=ttnn.Tile(tile), device=device)
    stored = device.machine.queue.read(buffer_of(tensor), None).data.view(np.float32)
    np.testing.assert_array_equal(
        stored, layouts.tiled(values.shape, tile, (min(tile[0], 16), 16)).pack(values)
    )
    assert tensor.buffer_page_size() == 4 * tile[0] * tile[1]


def test_values_are_rounded_to_the_type(ttnn, device):
    assert ttnn.Tensor(np.float32([257, 259]), ttnn.bfloat16).to_list() == [256, 260]
    blocks = ttnn.from_torch(np.float32([[64, 0.25, 3]]), ttnn.bfloat8_b, device=device)
    assert (blocks.to_list(), blocks.buffer_page_size()) == ([[64, 0, 3]], 1088)


def test_work_goes_down_the_columns_and_the_first_cores_get_more(ttnn):
    count, cores, first, second, more, fewer = ttnn.split_work_to_cores(ttnn.CoreCoord(2, 3), 10)
    assert (count, more, fewer, cores) == (6, 2, 1, grid(ttnn, 2, 3))
    assert [tuple(core) for core in ttnn.corerange_to_cores(first)] == [(0, 0), (0, 1), (0, 2), (1, 0)]
    assert cores.subtract(first) == second


@pytest.mark.parametrize("strategy", ["HEIGHT", "WIDTH", "BLOCK"])
def test_a_kernel_finds_its_own_shard_in_a_circular_buffer(ttnn, device, session, strategy):
    config = ttnn.create_sharded_memory_config((4, 16), ttnn.CoreGrid(x=2, y=2), ttnn.ShardStrategy[strategy])
    tensor = ttnn.from_torch(np.zeros((4, 16), np.uint32), device=device, memory_config=config)
    arguments = ttnn.RuntimeArgs()
    for number in range(4):
        arguments[number % 2][number // 2] = [number]
    kernel = ttnn.KernelDescriptor(
        kernel_source="""
            void kernel_main() {
                auto* shard = reinterpret_cast<uint32_t*>(get_write_ptr(3));
                for (int i = 0; i < 16; ++i) shard[i] = get_arg_val<uint32_t>(0) + BASE;
            }""",
        source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
        core_ranges=grid(ttnn, 2, 2),
        defines=[("BASE", "10")],
        runtime_args=arguments,
        config=ttnn.WriterConfigDescriptor(),
    )
    program = ttnn.ProgramDescriptor([kernel], [], [ttnn.cb_descriptor_from_sharded_tensor(3, tensor)])
    rows, columns = config.shard_spec.shape
    expected = np.arange(10, 14).reshape(4 // rows, 16 // columns).repeat(rows, 0).repeat(columns, 1)
    np.testing.assert_array_equal(ttnn.generic_op([tensor, tensor], program).to_numpy(), expected)
    assert not session.findings


def test_a_dropped_tensor_gives_its_memory_back(ttnn, device):
    address = ttnn.zeros([8, 8], device=device).buffer_address()
    assert ttnn.ones([8, 8], device=device).buffer_address() == address


def test_a_tensor_is_read_after_its_device_is_closed(ttnn, device, session):
    kept = ttnn.ones([8, 8], device=device)
    ttnn.close_device(device)
    with pytest.raises(RunAborted):
        kept.to_numpy()
    (finding,) = session.findings.values()
    assert finding.message == "DRAM buffer `kept` is read after its device was closed"


def test_wrong_arguments_are_named(ttnn, device):
    with pytest.raises(TypeError, match="-1 is none"):
        ttnn.RuntimeArgs()[0][0] = [-1]
    with pytest.raises(RuntimeError, match="on the host"):
        ttnn.ones([8, 8]).buffer_address()
    with pytest.raises(RuntimeError, match="needs TILE_LAYOUT"):
        ttnn.empty([32, 32], ttnn.bfloat8_b, ttnn.ROW_MAJOR_LAYOUT, device)
    with pytest.raises(RuntimeError, match="must not overlap"):
        ttnn.CoreRangeSet(grid(ttnn, 2, 2).ranges() * 2)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("ttnn.matmul", "ttnn.matmul"),
        ("ttnn.ones([2]) + 1", "__add__"),
        ("ttnn.ones([2]).reshape", "ttnn.Tensor.reshape"),
        ("import ttnn.operations", "ttnn.operations"),
        ("ttnn.open_mesh_device(ttnn.MeshShape(2, 4))", "several devices"),
    ],
)
def test_the_rest_of_ttnn_is_refused_by_name(ttnn, code, name):
    with pytest.raises(UnsupportedError, match=name):
        exec(code, {"ttnn": ttnn})


def test_pytorch_tensors_come_back_with_their_type(ttnn, device):
    torch = pytest.importorskip("torch")
    values = torch.randn(3, 40, dtype=torch.bfloat16)
    result = ttnn.to_torch(ttnn.from_torch(values, layout=ttnn.TILE_LAYOUT, device=device))
    assert result.dtype == torch.bfloat16
    assert torch.equal(result, values)


def test_a_buffer_is_named_after_the_variable_that_receives_it(ttnn, device):
    def returned():
        return ttnn.zeros([32, 32], device=device)

    def kept_and_returned():
        local = ttnn.zeros([32, 32], device=device)
        assert local.shape == [32, 32]
        return local

    direct = ttnn.from_torch(counting(4, 4), dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device)
    first = returned()
    second = kept_and_returned()
    labels = [buffer_of(each).label for each in (direct, first, second, returned())]
    assert labels == ["direct", "first", "second", "#4"]
