// The four benchmark kernels of kernels.py, statement for statement, for Oclgrind.
#define BLOCK 256
#define TILE 16
#define BINS 256

kernel void vector_add(global const float* a, global const float* b, global float* c, int size) {
    int i = get_global_id(0);
    if (i < size) c[i] = a[i] + b[i];
}

kernel void tiled_matmul(global const float* a, global const float* b, global float* c, int size) {
    local float tile_a[TILE][TILE], tile_b[TILE][TILE];
    int column = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);
    float total = 0;
    for (int start = 0; start < size; start += TILE) {
        tile_a[y][x] = a[row * size + start + x];
        tile_b[y][x] = b[(start + y) * size + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; ++k) total += tile_a[y][k] * tile_b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * size + column] = total;
}

kernel void tree_reduction(global const float* values, global float* sums, int size) {
    local float partial[BLOCK];
    int t = get_local_id(0);
    partial[t] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = BLOCK / 2; step > 0; step /= 2) {
        if (t < step) partial[t] += partial[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) sums[get_group_id(0)] = partial[0];
}

kernel void histogram(global const int* values, global int* bins, int size) {
    local int counts[BINS];
    int t = get_local_id(0);
    counts[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[values[get_global_id(0)]], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[t], counts[t]);
}
