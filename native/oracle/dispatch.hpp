// Runs a loop with the widest vector instructions that this CPU has, and on several threads.
//
// A loop is written once, as plain C++ that compilers vectorise. It is inlined into one wrapper for each
// instruction set, so everything that it calls must be DK_LOOP. All sets give the same bits.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <system_error>
#include <thread>
#include <vector>

#define DK_INLINED __attribute__((always_inline))
#define DK_LOOP inline DK_INLINED

namespace dk::oracle {

enum class Instructions { portable, avx2, avx512 };

inline Instructions best_instructions() {
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Instructions::portable;
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return wide ? Instructions::avx512 : Instructions::avx2;
#else
    return Instructions::portable;
#endif
}

inline std::atomic<Instructions> chosen_instructions{best_instructions()};

#if defined(__x86_64__)
template <class Loop>
__attribute__((target("avx2,fma"))) void with_avx2(const Loop& loop) {
    loop();
}

template <class Loop>
__attribute__((target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl"))) void with_avx512(const Loop& loop) {
    loop();
}
#endif

template <class Loop>
void vectorised(const Loop& loop) {
#if defined(__x86_64__)
    const Instructions chosen = chosen_instructions.load(std::memory_order_relaxed);
    if (chosen == Instructions::avx512) return with_avx512(loop);
    if (chosen == Instructions::avx2) return with_avx2(loop);
#endif
    loop();
}

// Calls work(start, stop) on consecutive parts of [0, count), and returns the results in that order.
template <class Work>
auto in_parallel(size_t count, size_t threads, const Work& work) {
    constexpr size_t kWorthAThread = 1 << 17;
    const size_t parts = std::clamp<size_t>(count / kWorthAThread, 1, std::max<size_t>(threads, 1));
    std::vector<decltype(work(count, count))> results(parts);
    const auto run = [&](size_t part) {
        results[part] = work(count * part / parts, count * (part + 1) / parts);
    };
    std::vector<std::thread> others;
    others.reserve(parts);
    for (size_t part = 1; part < parts; ++part) {
        try {
            others.emplace_back(run, part);
        } catch (const std::system_error&) {
            run(part);
        }
    }
    run(0);
    for (std::thread& other : others) other.join();
    return results;
}

}  // namespace dk::oracle
