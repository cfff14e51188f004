#pragma once

#include "hccl_context.h"

constexpr int ROWS = 4, COLUMNS = 64, COUNT = ROWS * COLUMNS;

void launchRing(HcclDeviceContext* context, float* send, float* inbox, int32_t* arrived, float* result,
                void* stream);
