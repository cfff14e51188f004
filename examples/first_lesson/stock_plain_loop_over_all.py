"""Broken: the loop stayed inside the kernel, so every thread serves every shelf."""

import drykernel

stock = [4, 8, 15, 16, 23]
delivery = [1, 2, 3, 4, 5]
total = [0, 0, 0, 0, 0]

THREADS = 2
BLOCKS = 3


def add_delivery(block, thread):
    for i in range(len(total)):
        total[i] = stock[i] + delivery[i]


drykernel.launch(add_delivery, BLOCKS, THREADS)
print(total)
