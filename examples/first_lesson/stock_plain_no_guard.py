"""Broken: nothing stops the sixth thread, which has no shelf."""

import drykernel

stock = [4, 8, 15, 16, 23]
delivery = [1, 2, 3, 4, 5]
total = [0, 0, 0, 0, 0]

THREADS = 2
BLOCKS = 3


def add_delivery(block, thread):
    i = block * THREADS + thread
    total[i] = stock[i] + delivery[i]


drykernel.launch(add_delivery, BLOCKS, THREADS)
print(total)
