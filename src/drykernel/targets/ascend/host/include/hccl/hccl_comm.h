// Communicators. The three functions that give windows are exported but not declared: users declare them.
#pragma once

#include <acl/acl.h>
#include <hccl/hccl_types.h>

extern "C" {

HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo);
HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank, HcclComm* comm);
HcclResult HcclCommDestroy(HcclComm comm);
HcclResult HcclGetCommName(HcclComm comm, char* name);
HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t* size);
HcclResult HcclBarrier(HcclComm comm, aclrtStream stream);

}  // extern "C"
