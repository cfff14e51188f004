// A 4x4 add on one core, through a reader, a compute and a writer kernel. Run it from this folder:
//
//   drykernel run add_4x4.cpp --once sum
//   drykernel run add_4x4.cpp -- closed      the twin that reads after closing the mesh
#include <tt-metalium/bfloat16.hpp>
#include <tt-metalium/distributed.hpp>
#include <tt-metalium/host_api.hpp>
#include <tt-metalium/tensor_accessor_args.hpp>
#include <tt-metalium/tilize_utils.hpp>

using namespace tt::tt_metal;

constexpr uint32_t side = 4, tile_side = 32, tile_bytes = tile_side * tile_side * sizeof(bfloat16);

int main(int argc, char** argv) {
    const bool close_early = argc > 1 && std::string_view(argv[1]) == "closed";

    auto mesh = distributed::MeshDevice::create_unit_mesh(0);
    distributed::MeshCommandQueue& queue = mesh->mesh_command_queue();
    const distributed::ReplicatedBufferConfig one_tile{.size = tile_bytes};
    const distributed::DeviceLocalBufferConfig in_dram{.page_size = tile_bytes,
                                                       .buffer_type = BufferType::DRAM};
    auto a = distributed::MeshBuffer::create(one_tile, in_dram, mesh.get());
    auto b = distributed::MeshBuffer::create(one_tile, in_dram, mesh.get());
    auto sum = distributed::MeshBuffer::create(one_tile, in_dram, mesh.get());

    // The matrix is the top left corner of a tile. The rest is padding.
    std::vector<bfloat16> a_values(tile_side * tile_side), b_values(tile_side * tile_side);
    for (uint32_t i = 0; i < side * side; ++i) {
        a_values[i / side * tile_side + i % side] = i;
        b_values[i / side * tile_side + i % side] = 10;
    }
    distributed::EnqueueWriteMeshBuffer(queue, a, tilize_nfaces(a_values, tile_side, tile_side));
    distributed::EnqueueWriteMeshBuffer(queue, b, tilize_nfaces(b_values, tile_side, tile_side));

    Program program = CreateProgram();
    const CoreCoord core{0, 0};
    for (uint8_t index : {tt::CBIndex::c_0, tt::CBIndex::c_1, tt::CBIndex::c_16}) {
        CircularBufferConfig two_tiles(2 * tile_bytes, {{index, tt::DataFormat::Float16_b}});
        CreateCircularBuffer(program, core, two_tiles.set_page_size(index, tile_bytes));
    }
    std::vector<uint32_t> inputs, output;
    TensorAccessorArgs(*a).append_to(inputs);
    TensorAccessorArgs(*b).append_to(inputs);
    TensorAccessorArgs(*sum).append_to(output);
    KernelHandle reader = CreateKernel(program, "kernels/reader.cpp", core, ReaderDataMovementConfig(inputs));
    KernelHandle compute = CreateKernel(program, "kernels/add.cpp", core, ComputeConfig{});
    KernelHandle writer = CreateKernel(program, "kernels/writer.cpp", core, WriterDataMovementConfig(output));
    SetRuntimeArgs(program, reader, core, {uint32_t(a->address()), uint32_t(b->address()), 0, 1});
    SetRuntimeArgs(program, compute, core, {1});
    SetRuntimeArgs(program, writer, core, {uint32_t(sum->address()), 0, 1});

    distributed::MeshWorkload workload;
    workload.add_program(distributed::MeshCoordinateRange(mesh->shape()), std::move(program));
    distributed::EnqueueMeshWorkload(queue, workload, false);
    if (close_early) mesh->close();

    std::vector<bfloat16> result;
    distributed::EnqueueReadMeshBuffer(queue, result, sum, true);
    result = untilize_nfaces(result, tile_side, tile_side);
    for (uint32_t i = 0; i < side * side; ++i) {
        const float value = result[i / side * tile_side + i % side];
        fmt::print("{}{}", value, i % side == side - 1 ? '\n' : ' ');
        TT_FATAL(value == 10 + i, "element {} is {}", i, value);
    }
    mesh->close();
}
