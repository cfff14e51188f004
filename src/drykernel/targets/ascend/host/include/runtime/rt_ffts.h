#pragma once

#include <stdint.h>

typedef int32_t rtError_t;
static const int32_t RT_ERROR_NONE = 0;

extern "C" rtError_t rtGetC2cCtrlAddr(uint64_t* address, uint32_t* length);
