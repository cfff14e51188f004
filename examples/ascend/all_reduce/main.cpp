// Runs the all-reduce on a set from `drykernel golden`, and writes each stage for `drykernel verify`.
#include <cstring>

#include "../common.hpp"
#include "all_reduce.hpp"

constexpr size_t SIGNAL_BYTES = 512;

static const char* folder;

static FILE* openFile(const char* name, int rank, const char* mode) {
    char path[4096];
    int length = std::snprintf(path, sizeof path, "%s/", folder);
    std::snprintf(path + length, sizeof path - length, name, rank);
    FILE* file = std::fopen(path, mode);
    if (!file) {
        std::perror(path);
        std::exit(1);
    }
    return file;
}

static void save(const char* name, int rank, const void* data, size_t bytes) {
    FILE* file = openFile(name, rank, "wb");
    CHECK(std::fwrite(data, 1, bytes, file) != bytes);
    CHECK(std::fclose(file));
}

template <typename T>
void run(const Rank& rank, Problem problem) {
    size_t rowBytes = problem.columns * sizeof(T), bytes = problem.rows * rowBytes;
    int firstRow = FIRST_ROW(problem.rows, rank.count, rank.id);
    size_t ownBytes = (FIRST_ROW(problem.rows, rank.count, rank.id + 1) - firstRow) * rowBytes;
    auto* arrivals = reinterpret_cast<int32_t*>(rank.window);
    auto* sums = reinterpret_cast<T*>(rank.window + SIGNAL_BYTES);
    T *host, *input, *output;
    CHECK(aclrtMallocHost((void**)&host, bytes));
    CHECK(aclrtMalloc((void**)&input, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMalloc((void**)&output, bytes, ACL_MEM_MALLOC_HUGE_FIRST));

    FILE* file = openFile("rank%d_input.bin", rank.id, "rb");
    CHECK(std::fread(host, 1, bytes, file) != bytes);
    std::fclose(file);
    CHECK(aclrtMemcpy(input, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    CHECK(aclrtMemset(rank.window, rank.windowBytes, 0, SIGNAL_BYTES + ownBytes));
    CHECK(MPI_Barrier(MPI_COMM_WORLD));

    launchAllReduce(rank.context, input, sums, arrivals, output, problem, rank.stream);
    CHECK(aclrtSynchronizeStream(rank.stream));
    CHECK(MPI_Barrier(MPI_COMM_WORLD));

    if (ownBytes) CHECK(aclrtMemcpy(host, bytes, sums, ownBytes, ACL_MEMCPY_DEVICE_TO_HOST));
    save("rank%d_reduce_scatter_output.bin", rank.id, host, ownBytes);
    CHECK(aclrtMemcpy(host, bytes, output, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    save("rank%d_all_gather_output.bin", rank.id, host, bytes);
    save("rank%d_output.bin", rank.id, host, bytes);

    CHECK(aclrtFree(input));
    CHECK(aclrtFree(output));
    CHECK(aclrtFreeHost(host));
}

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return 2;
    }
    folder = argv[1];
    char config[4096] = {}, type[16] = {};
    FILE* file = openFile("config.json", 0, "r");
    std::fread(config, 1, sizeof config - 1, file);
    std::fclose(file);
    auto field = [&](const char* key) {
        const char* found = std::strstr(config, key);
        return found ? found + std::strlen(key) : "";
    };
    Problem problem;
    int ranks;
    CHECK(std::sscanf(field("\"ranks\":"), "%d", &ranks) != 1);
    CHECK(std::sscanf(field("\"shape\":"), " [%d ,%d", &problem.rows, &problem.columns) != 2);
    CHECK(std::sscanf(field("\"dtype\":"), " \"%15[^\"]", type) != 1);

    Rank rank = startRank(&argc, &argv);
    if (ranks != rank.count) {
        std::fprintf(stderr, "%s is for %d ranks, not %d\n", folder, ranks, rank.count);
        return 2;
    }
    if (!std::strcmp(type, "float16")) {
        run<half>(rank, problem);
    } else if (!std::strcmp(type, "float32")) {
        run<float>(rank, problem);
    } else if (!std::strcmp(type, "int32")) {
        run<int32_t>(rank, problem);
    } else {
        std::fprintf(stderr, "there is no kernel for %s\n", type);
        return 2;
    }
    endRank(rank);
}
