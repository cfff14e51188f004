// The functions of ACL, HCCL and MPI, linked into the user's program. Each hands its call to Python.
//
// Results are stored here, so that a bad pointer crashes at the user's line.
#include <acl/acl.h>
#include <dlfcn.h>
#include <drykernel/pto/numbers.h>
#include <drykernel/request.h>
#include <hccl/hccl.h>
#include <mpi.h>
#include <pthread.h>
#include <runtime/rt_ffts.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Python sets the first, and refuses the run once it sees the second set.
extern "C" {
pthread_t drykernel_main_thread;
bool drykernel_called_from_thread;
}

namespace {

// A call on a second thread has no fiber to stop, so that thread ends instead.
template <class Result = void, class... Arguments>
DRYKERNEL_INLINE Result call(const char* name, Arguments... arguments) {
    if (drykernel_main_thread && !pthread_equal(pthread_self(), drykernel_main_thread)) {
        drykernel_called_from_thread = true;
        pthread_exit(nullptr);
    }
    return drykernel::call<Result>(name, arguments...);
}

// Python answers a value, or an error code negated.
template <class T>
int stored(T* result, long long answer) {
    if (answer < 0) return int(-answer);
    *result = (T)answer;
    return 0;
}

#define ANSWER(...) call<long long>(__VA_ARGS__)
#define STATUS(...) int(-call<long long>(__VA_ARGS__))

}  // namespace

extern "C" {

aclError aclInit(const char*) { return STATUS("aclInit"); }
aclError aclFinalize() { return STATUS("aclFinalize"); }
const char* aclGetRecentErrMsg() { return call<const char*>("aclGetRecentErrMsg"); }
float aclFloat16ToFloat(aclFloat16 value) { return float(__builtin_bit_cast(half, value)); }
aclFloat16 aclFloatToFloat16(float value) { return __builtin_bit_cast(aclFloat16, half(value)); }

aclError aclrtSetDevice(int32_t device) { return STATUS("aclrtSetDevice", device); }
aclError aclrtGetDevice(int32_t* device) { return stored(device, ANSWER("aclrtGetDevice")); }
aclError aclrtResetDevice(int32_t device) { return STATUS("aclrtResetDevice", device); }
aclError aclrtGetDeviceCount(uint32_t* count) { return stored(count, ANSWER("aclrtGetDeviceCount")); }
aclError aclrtSynchronizeDevice() { return STATUS("aclrtSynchronizeDevice"); }
aclError aclrtCreateContext(aclrtContext* context, int32_t device) {
    return stored(context, ANSWER("aclrtCreateContext", device));
}
aclError aclrtSetCurrentContext(aclrtContext context) { return STATUS("aclrtSetCurrentContext", context); }
aclError aclrtDestroyContext(aclrtContext context) { return STATUS("aclrtDestroyContext", context); }

aclError aclrtCreateStream(aclrtStream* stream) { return stored(stream, ANSWER("aclrtCreateStream")); }
aclError aclrtDestroyStream(aclrtStream stream) { return STATUS("aclrtDestroyStream", stream); }
aclError aclrtSynchronizeStream(aclrtStream stream) { return STATUS("aclrtSynchronizeStream", stream); }

aclError aclrtCreateEvent(aclrtEvent* event) { return stored(event, ANSWER("aclrtCreateEvent")); }
aclError aclrtDestroyEvent(aclrtEvent event) { return STATUS("aclrtDestroyEvent", event); }
aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
    return STATUS("aclrtRecordEvent", event, stream);
}
aclError aclrtSynchronizeEvent(aclrtEvent event) { return STATUS("aclrtSynchronizeEvent", event); }
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
    return STATUS("aclrtStreamWaitEvent", stream, event);
}
aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
    return stored(milliseconds, ANSWER("aclrtEventElapsedTime", start, end));
}

aclError aclrtMalloc(void** pointer, size_t size, aclrtMemMallocPolicy) {
    return stored(pointer, ANSWER("aclrtMalloc", size));
}
aclError aclrtFree(void* pointer) { return STATUS("aclrtFree", pointer); }
aclError aclrtMallocHost(void** pointer, size_t size) {
    return stored(pointer, ANSWER("aclrtMallocHost", size));
}
aclError aclrtFreeHost(void* pointer) { return STATUS("aclrtFreeHost", pointer); }
aclError aclrtMemcpy(void* dst, size_t dstMax, const void* src, size_t count, aclrtMemcpyKind) {
    return STATUS("aclrtMemcpy", dst, dstMax, src, count);
}
aclError aclrtMemcpyAsync(void* dst, size_t dstMax, const void* src, size_t count, aclrtMemcpyKind,
                          aclrtStream stream) {
    return STATUS("aclrtMemcpyAsync", dst, dstMax, src, count, stream);
}
aclError aclrtMemset(void* pointer, size_t max, int32_t value, size_t count) {
    return STATUS("aclrtMemset", pointer, max, value, count);
}
aclError aclrtMemsetAsync(void* pointer, size_t max, int32_t value, size_t count, aclrtStream stream) {
    return STATUS("aclrtMemsetAsync", pointer, max, value, count, stream);
}

rtError_t rtGetC2cCtrlAddr(uint64_t* address, uint32_t* length) {
    *length = 32;
    return stored(address, ANSWER("rtGetC2cCtrlAddr", *length));
}

// A root info holds a mark and a number, so that one which was never broadcast shows.
static const char ROOT_MARK[16] = "drykernel-hccl";

HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo) {
    long long number = 0;
    int status = stored(&number, ANSWER("HcclGetRootInfo"));
    *rootInfo = {};
    memcpy(rootInfo->internal, &number, sizeof number);
    memcpy(rootInfo->internal + sizeof rootInfo->internal - sizeof ROOT_MARK, ROOT_MARK, sizeof ROOT_MARK);
    return HcclResult(status);
}
HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                HcclComm* comm) {
    long long number = 0;
    if (!memcmp(rootInfo->internal + sizeof rootInfo->internal - sizeof ROOT_MARK, ROOT_MARK,
                sizeof ROOT_MARK))
        memcpy(&number, rootInfo->internal, sizeof number);
    return HcclResult(stored(comm, ANSWER("HcclCommInitRootInfo", nRanks, number, rank)));
}
HcclResult HcclCommDestroy(HcclComm comm) { return HcclResult(STATUS("HcclCommDestroy", comm)); }
HcclResult HcclGetCommName(HcclComm comm, char* name) {
    const char* known = "";
    int status = stored(&known, ANSWER("HcclGetCommName", comm));
    strcpy(name, known);
    return HcclResult(status);
}
HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank) {
    return HcclResult(stored(rank, ANSWER("HcclGetRankId", comm)));
}
HcclResult HcclGetRankSize(HcclComm comm, uint32_t* size) {
    return HcclResult(stored(size, ANSWER("HcclGetRankSize", comm)));
}
HcclResult HcclBarrier(HcclComm comm, aclrtStream stream) {
    return HcclResult(STATUS("HcclBarrier", comm, stream));
}
HcclResult HcomGetL0TopoTypeEx(const char* group, uint32_t* topology, uint32_t) {
    return HcclResult(stored(topology, ANSWER("HcomGetL0TopoTypeEx", group)));
}
HcclResult HcomGetCommHandleByGroup(const char* group, HcclComm* comm) {
    return HcclResult(stored(comm, ANSWER("HcomGetCommHandleByGroup", group)));
}
HcclResult HcclAllocComResourceByTiling(HcclComm comm, void* stream, void*, void** context) {
    return HcclResult(stored(context, ANSWER("HcclAllocComResourceByTiling", comm, stream)));
}

int MPI_Init(int*, char***) { return STATUS("MPI_Init"); }
int MPI_Initialized(int* flag) { return stored(flag, ANSWER("MPI_Initialized")); }
int MPI_Finalize() { return STATUS("MPI_Finalize"); }
int MPI_Finalized(int* flag) { return stored(flag, ANSWER("MPI_Finalized")); }
int MPI_Abort(MPI_Comm, int status) { return STATUS("MPI_Abort", status); }
int MPI_Comm_rank(MPI_Comm comm, int* rank) { return stored(rank, ANSWER("MPI_Comm_rank", comm)); }
int MPI_Comm_size(MPI_Comm comm, int* size) { return stored(size, ANSWER("MPI_Comm_size", comm)); }
int MPI_Barrier(MPI_Comm comm) { return STATUS("MPI_Barrier", comm); }
int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    return STATUS("MPI_Bcast", buffer, count, type, root, comm);
}
int MPI_Reduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm) {
    return STATUS("MPI_Reduce", send, receive, count, type, op, root, comm);
}
int MPI_Allreduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    return STATUS("MPI_Allreduce", send, receive, count, type, op, comm);
}
int MPI_Gather(const void* send, int sendCount, MPI_Datatype sendType, void* receive, int receiveCount,
               MPI_Datatype receiveType, int root, MPI_Comm comm) {
    return STATUS("MPI_Gather", send, sendCount, sendType, receive, receiveCount, receiveType, root, comm);
}
int MPI_Allgather(const void* send, int sendCount, MPI_Datatype sendType, void* receive, int receiveCount,
                  MPI_Datatype receiveType, MPI_Comm comm) {
    return STATUS("MPI_Allgather", send, sendCount, sendType, receive, receiveCount, receiveType, comm);
}
double MPI_Wtime() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return double(now.tv_sec) + double(now.tv_nsec) * 1e-9;
}

// A program that opens `libmpi.so` gets the functions above, whether an MPI is installed or not.
void* __real_dlopen(const char* path, int flags);
void* __real_dlsym(void* library, const char* name);
int __real_dlclose(void* library);

static char mpi_library;

void* __wrap_dlopen(const char* path, int flags) {
    const char* chosen = getenv("MPI_LIB_PATH");
    bool is_mpi =
        path && (strstr(path, "libmpi.") || strstr(path, "libmpich.") || (chosen && !strcmp(path, chosen)));
    return is_mpi ? &mpi_library : __real_dlopen(path, flags);
}

int __wrap_dlclose(void* library) { return library == &mpi_library ? 0 : __real_dlclose(library); }

// Looking a function up is harmless. Only calling one that we lack is refused.
static const char* lacking[8];
static int num_lacking;

}  // extern "C"

template <int index>
static int refuse_lacking() {
    return call<int>("unmodelled", lacking[index]);
}

extern "C" void* __wrap_dlsym(void* library, const char* name) {
    if (library != &mpi_library) return __real_dlsym(library, name);
#define OFFER(function) \
    if (!strcmp(name, #function)) return reinterpret_cast<void*>(&function);
    OFFER(MPI_Init)
    OFFER(MPI_Initialized)
    OFFER(MPI_Finalize)
    OFFER(MPI_Finalized) OFFER(MPI_Abort) OFFER(MPI_Comm_rank) OFFER(MPI_Comm_size) OFFER(MPI_Barrier)
        OFFER(MPI_Bcast) OFFER(MPI_Reduce) OFFER(MPI_Allreduce) OFFER(MPI_Gather) OFFER(MPI_Allgather)
            OFFER(MPI_Wtime) if (strncmp(name, "MPI_", 4)) return nullptr;
    static int (*const refusals[])() = {refuse_lacking<0>, refuse_lacking<1>, refuse_lacking<2>,
                                        refuse_lacking<3>, refuse_lacking<4>, refuse_lacking<5>,
                                        refuse_lacking<6>, refuse_lacking<7>};
    if (num_lacking == sizeof lacking / sizeof *lacking) call("unmodelled", name);
    lacking[num_lacking] = strdup(name);
    return reinterpret_cast<void*>(refusals[num_lacking++]);
}

#ifndef __CCE_AICORE__
// A rank that sleeps may be waiting for another, which must get its turn.
static int slept(double seconds) {
    if (pthread_equal(pthread_self(), drykernel_main_thread)) return call<int>("sleep", seconds);
    timespec duration{time_t(seconds), long((seconds - time_t(seconds)) * 1e9)};
    return clock_nanosleep(CLOCK_MONOTONIC, 0, &duration, nullptr);
}

extern "C" unsigned __wrap_sleep(unsigned seconds) { return slept(seconds); }
extern "C" int __wrap_usleep(unsigned microseconds) { return slept(microseconds * 1e-6); }
extern "C" int __wrap_nanosleep(const timespec* time, timespec*) {
    return slept(time->tv_sec + time->tv_nsec * 1e-9);
}
#endif

extern "C" int __wrap_fork() { return call<int>("fork"); }
