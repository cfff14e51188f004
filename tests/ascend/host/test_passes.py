"""Which pass runs a kernel, and what does not compile."""

import pytest

from drykernel.core.errors import InvalidInputError, UnsupportedError

KINDS = """
#include <pto/pto-inst.hpp>
using namespace pto;
__global__ AICORE void vector() {
    Tile<TileType::Vec, float, 8, 8> tile;
    TASSIGN(tile, 0);
    TEXPANDS(tile, 0.f);
}
__global__ AICORE void both() {
#ifdef __DAV_C220_CUBE__
    TileAcc<float, 16, 16> tile;
    ffts_cross_core_sync(PIPE_FIX, 1 + (2 << 4));
#elif defined(__DAV_VEC__)
    Tile<TileType::Vec, float, 8, 8> tile;
    wait_flag_dev(0);
#endif
}
__global__ AICORE void cube() {
#ifdef __DAV_CUBE__
    pipe_barrier(PIPE_ALL);
#endif
}
void launchAll(void* stream) {
    vector<<<2, nullptr, stream>>>();
    both<<<2, nullptr, stream>>>();
    cube<<<2, nullptr, stream>>>();
}
"""
MAIN = """
#include "acl/acl.h"
#include "comm_mpi.h"
#include "hccl_context.h"
void launchAll(void* stream);
int main(int argc, char** argv) {
#ifdef __CCE_AICORE__
    return 1;
#endif
    CommMpiInit(&argc, &argv);
    std::vector<half> numbers(sizeof(HcclDeviceContext));
    aclrtSetDevice(CommMpiRank());
    launchAll(nullptr);
    aclrtSynchronizeStream(nullptr);
    CommMpiFinalize();
    return abs(int(numbers.size()) - 1056);
}
"""


def written(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.cpp").write_text(text)
    return [folder / f"{name}.cpp" for name in texts]


def test_each_kernel_runs_on_the_cores_that_it_is_for(run_ranks, tmp_path):
    run = run_ranks(written(tmp_path, main=MAIN, kernels=KINDS))
    run.assert_clean()
    shapes = {summary.kernel: summary.shape.split()[1] for summary in run.session.summaries}
    assert shapes == {"vector": "vector", "both": "mixed", "cube": "cube"}


def test_kernels_alone_are_no_program(run_ranks, tmp_path):
    error = run_ranks(written(tmp_path, kernel="__global__ AICORE void k() {}\n")).error
    assert isinstance(error, InvalidInputError)
    assert error.message.startswith("there is no `main` in kernel.cpp\n")


@pytest.mark.parametrize(
    ("line", "sort", "words"),
    [
        ("k<<<1, nullptr, nullptr>>>(1, 2);", InvalidInputError, "does not compile"),
        ("TPUSH(argc);", UnsupportedError, "`TPUSH` of Ascend is not modelled"),
        ("HcclAllReduce(argc);", UnsupportedError, "`HcclAllReduce` of Ascend is not modelled"),
    ],
)
def test_what_does_not_compile_is_named_at_its_line(run_ranks, tmp_path, line, sort, words):
    text = f"__global__ AICORE void k(int) {{}}\nint main(int argc, char**) {{\n    {line}\n}}\n"
    (source,) = written(tmp_path, main=text)
    error = run_ranks([source]).error
    assert (type(error), error.span.file, error.span.line) == (sort, str(source), 3)
    assert words in error.message
