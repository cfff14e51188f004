#pragma once

#include "hccl_context.h"

struct Problem {
    int rows, columns;
};

// Rows are dealt out by quotient and remainder, and the first ranks get the extra ones.
#define FIRST_ROW(rows, ranks, rank) \
    ((rank) * ((rows) / (ranks)) + ((rank) < (rows) % (ranks) ? (rank) : (rows) % (ranks)))

template <typename T>
void launchAllReduce(HcclDeviceContext* context, T* input, T* sums, int32_t* arrivals, T* output,
                     Problem problem, void* stream);
