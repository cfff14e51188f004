#pragma once

#include <stdint.h>

typedef enum { HCCL_SUCCESS = 0, HCCL_E_PARA = 1 } HcclResult;
typedef void* HcclComm;

const uint32_t HCCL_ROOT_INFO_BYTES = 4108;

typedef struct HcclRootInfoDef {
    char internal[HCCL_ROOT_INFO_BYTES];
} HcclRootInfo;
