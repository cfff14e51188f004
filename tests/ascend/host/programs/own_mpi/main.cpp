#include <stdio.h>

#include "comm_mpi.h"

typedef unsigned short half;

int main(int argc, char** argv) {
    int rank, secret;
    mpi("MPI_Init", &argc, &argv);
    mpi("MPI_Comm_rank", WORLD, &rank);
    secret = 40 + rank;
    mpi("MPI_Bcast", &secret, 1, INT, 2, WORLD);
    if (argc == 2) mpi(argv[1]);
    if (argc == 3 && rank == 0) mpi("MPI_Barrier", WORLD);
    printf("%d has %d\n", rank, secret);
    return mpi("MPI_Finalize");
}
