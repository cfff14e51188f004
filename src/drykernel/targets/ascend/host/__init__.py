"""The host side of an Ascend program: its ranks, and ACL, HCCL and MPI for each."""
