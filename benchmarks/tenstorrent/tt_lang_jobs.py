"""`tt_lang_jobs.py add|matmul SIDE GRID BLOCK`: the jobs of metalium_jobs.py in TT-Lang, for `tt-lang-sim`.

Each step moves BLOCK x BLOCK tiles. It prints the same two figures.
"""

import resource
import sys
import time

import torch
import ttl
import ttnn

job = sys.argv[1]
side, width, block = map(int, sys.argv[2:5])
across = side // 32 // block


def my_blocks():
    x, y = ttl.node(dims=2)
    return [divmod(number, across) for number in range(x * width + y, across * across, width * width)]


def part(tensor, row, column):
    return tensor[row * block : (row + 1) * block, column * block : (column + 1) * block]


def double_buffer(tensor):
    return ttl.make_dataflow_buffer_like(tensor, shape=(block, block), block_count=2)


@ttl.operation(grid=(width, width))
def add(a, b, out):
    a_pages, b_pages, out_pages = double_buffer(a), double_buffer(b), double_buffer(out)

    @ttl.datamovement()
    def reader():
        for row, column in my_blocks():
            with a_pages.reserve() as a_block, b_pages.reserve() as b_block:
                first = ttl.copy(part(a, row, column), a_block)
                second = ttl.copy(part(b, row, column), b_block)
                first.wait()
                second.wait()

    @ttl.compute()
    def compute():
        for _ in my_blocks():
            with a_pages.wait() as a_block, b_pages.wait() as b_block, out_pages.reserve() as total:
                total.store(a_block + b_block)

    @ttl.datamovement()
    def writer():
        for row, column in my_blocks():
            with out_pages.wait() as total:
                transfer = ttl.copy(total, part(out, row, column))
                transfer.wait()


@ttl.operation(grid=(width, width))
def matmul(a, b, out):
    a_pages, b_pages, out_pages = double_buffer(a), double_buffer(b), double_buffer(out)

    @ttl.datamovement()
    def reader():
        for row, column in my_blocks():
            for k in range(across):
                with a_pages.reserve() as a_block, b_pages.reserve() as b_block:
                    first = ttl.copy(part(a, row, k), a_block)
                    second = ttl.copy(part(b, k, column), b_block)
                    first.wait()
                    second.wait()

    @ttl.compute()
    def compute():
        for _ in my_blocks():
            with out_pages.reserve() as product:
                total = ttl.block.fill(0, shape=product.shape)
                for _ in range(across):
                    with a_pages.wait() as a_block, b_pages.wait() as b_block:
                        total = total + a_block @ b_block
                product.store(total)

    @ttl.datamovement()
    def writer():
        for row, column in my_blocks():
            with out_pages.wait() as product:
                transfer = ttl.copy(product, part(out, row, column))
                transfer.wait()


torch.manual_seed(0)
inputs = torch.randint(-1, 2, (2, side, side)).float()
device = ttnn.open_device(device_id=0)
tensors = [
    ttnn.from_torch(values.bfloat16(), dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device)
    for values in (*inputs, torch.zeros(side, side))
]
start = time.process_time()
{"add": add, "matmul": matmul}[job](*tensors)
result = ttnn.to_torch(tensors[2])
seconds = time.process_time() - start
assert torch.equal(result.float(), inputs[0] + inputs[1] if job == "add" else inputs[0] @ inputs[1])
ttnn.close_device(device)
print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
