"""Broken: two blocks of two threads cannot cover five shelves."""

import drykernel

stock = [4, 8, 15, 16, 23]
delivery = [1, 2, 3, 4, 5]
total = [0, 0, 0, 0, 0]

THREADS = 2
BLOCKS = 2


def add_delivery(block, thread):
    i = block * THREADS + thread
    if i < len(total):
        total[i] = stock[i] + delivery[i]


drykernel.launch(add_delivery, BLOCKS, THREADS)
print(total)
