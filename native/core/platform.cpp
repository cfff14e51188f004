#include "core/platform.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <new>
#include <vector>

#ifdef __APPLE__
#define DK_SWITCH_LABEL \
    ".text\n.p2align 4\n.globl _dk_switch_stack\n.private_extern _dk_switch_stack\n_dk_switch_stack:\n"
#else
#define DK_SWITCH_LABEL \
    ".text\n.p2align 4\n.globl dk_switch_stack\n.hidden dk_switch_stack\ndk_switch_stack:\n"
#endif

// Only the registers that a callee must preserve are saved: to its caller a switch is a call.
#if defined(__x86_64__)
asm(DK_SWITCH_LABEL
    "push %rbp\n push %rbx\n push %r12\n push %r13\n push %r14\n push %r15\n"
    "mov %rsp, (%rdi)\n mov %rsi, %rsp\n"
    "pop %r15\n pop %r14\n pop %r13\n pop %r12\n pop %rbx\n pop %rbp\n ret\n");
constexpr size_t FRAME_WORDS = 8, RETURN_WORD = 6;
#elif defined(__aarch64__)
asm(DK_SWITCH_LABEL
    "sub sp, sp, #160\n"
    "stp x19, x20, [sp]\n stp x21, x22, [sp, #16]\n stp x23, x24, [sp, #32]\n stp x25, x26, [sp, #48]\n"
    "stp x27, x28, [sp, #64]\n stp x29, x30, [sp, #80]\n"
    "stp d8, d9, [sp, #96]\n stp d10, d11, [sp, #112]\n stp d12, d13, [sp, #128]\n stp d14, d15, [sp, #144]\n"
    "mov x2, sp\n str x2, [x0]\n mov sp, x1\n"
    "ldp x19, x20, [sp]\n ldp x21, x22, [sp, #16]\n ldp x23, x24, [sp, #32]\n ldp x25, x26, [sp, #48]\n"
    "ldp x27, x28, [sp, #64]\n ldp x29, x30, [sp, #80]\n"
    "ldp d8, d9, [sp, #96]\n ldp d10, d11, [sp, #112]\n ldp d12, d13, [sp, #128]\n ldp d14, d15, [sp, #144]\n"
    "add sp, sp, #160\n ret\n");
constexpr size_t FRAME_WORDS = 20, RETURN_WORD = 11;
#else
#error "drykernel has fibers for x86-64 and arm64 only"
#endif

namespace dk {
namespace {

constexpr size_t LAZY_POISON_FROM_BYTES = size_t{1} << 30, POISON_FILE_BYTES = size_t{1} << 24;

// An unnamed file full of poison, or -1 where none can be written.
int poison_file() {
    static const int descriptor = [] {
        std::vector<char> bytes(POISON_FILE_BYTES);
        poison(bytes.data(), bytes.size());
        FILE* file = std::tmpfile();
        bool written = file && std::fwrite(bytes.data(), bytes.size(), 1, file) == 1 && !std::fflush(file);
        return written ? fileno(file) : -1;
    }();
    return descriptor;
}

}  // namespace

void* map_zeroed(size_t size) {
    void* address =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (address == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_NOHUGEPAGE
    // Stacks are touched sparsely, and in virtual machines fresh huge pages were slower than small ones.
    madvise(address, size, MADV_NOHUGEPAGE);
#endif
    return address;
}

void* map_poisoned(size_t size) {
    char* address = static_cast<char*>(map_zeroed(size));
    if (size < LAZY_POISON_FROM_BYTES || poison_file() < 0) {
#ifdef MADV_POPULATE_WRITE
        madvise(address, size, MADV_POPULATE_WRITE);
#endif
        poison(address, size);
        return address;
    }
    // Copy-on-write views of one file: a huge allocation costs only the pages that get written.
    for (size_t at = 0; at < size; at += POISON_FILE_BYTES) {
        if (mmap(address + at, std::min(POISON_FILE_BYTES, size - at), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, poison_file(), 0) == MAP_FAILED) {
            unmap(address, size);
            throw std::bad_alloc();
        }
    }
    return address;
}

void unmap(void* address, size_t size) { munmap(address, size); }
void discard(void* address, size_t size) { madvise(address, size, MADV_DONTNEED); }
void forbid(void* address, size_t size) { mprotect(address, size, PROT_NONE); }
size_t system_page_bytes() { return sysconf(_SC_PAGESIZE); }

void poison(void* address, size_t size) {
    std::fill_n(static_cast<uint16_t*>(address), size / 2, POISON);
    if (size % 2) static_cast<uint8_t*>(address)[size - 1] = POISON & 0xFF;
}

void* prepare_stack(void* top, void (*entry)()) {
    void** frame = static_cast<void**>(top) - FRAME_WORDS;
    std::fill_n(frame, FRAME_WORDS, nullptr);
    frame[RETURN_WORD] = reinterpret_cast<void*>(entry);
    return frame;
}

}  // namespace dk
