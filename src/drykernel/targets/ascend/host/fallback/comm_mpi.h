// Stands in for a project's own `comm_mpi.h` where it brings none.
#pragma once

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr MPI_Datatype COMM_MPI_CHAR = MPI_CHAR;

inline bool CommMpiInit(int* argc, char*** argv) { return MPI_Init(argc, argv) == MPI_SUCCESS; }
inline void CommMpiFinalize() { MPI_Finalize(); }
inline void CommMpiBarrier() { MPI_Barrier(MPI_COMM_WORLD); }

inline int CommMpiRank() {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

inline int CommMpiSize() {
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

inline void CommMpiBcast(void* buffer, int count, MPI_Datatype type, int root) {
    MPI_Bcast(buffer, count, type, root, MPI_COMM_WORLD);
}
