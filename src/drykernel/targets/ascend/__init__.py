"""Huawei Ascend: PTO kernels with their ACL, HCCL and MPI host."""
