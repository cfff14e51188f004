// What every kernel has, on any processor, whatever it includes.
#pragma once

#include <drykernel/request.h>
#include <stdint.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constants.h"

#define FORCE_INLINE inline
#define tt_l1_ptr
#define tt_reg_ptr

namespace tensix {

template <std::size_t N>
using Words = std::array<uint32_t, N>;

struct NamedArgument {
    const char* name = nullptr;
    uint32_t value = 0;
};

struct PageFormat {
    uint8_t data_format = uint8_t(DataFormat::Invalid);
    uint16_t tile_bytes = 0;
    uint8_t rows = 32, columns = 32;
};

inline uint8_t own_noc, logical_x, logical_y;

template <class T>
T argument(int index, bool common) {
    static_assert(sizeof(T) == 4, "a run-time argument has 4 bytes");
    return __builtin_bit_cast(T, drykernel::call<uint32_t>("argument", index, common));
}

}  // namespace tensix

inline uint8_t my_x[2], my_y[2];

namespace tensix {
inline void start() {
    uint64_t position = drykernel::call<uint64_t>("position");
    my_x[0] = my_x[1] = position;
    my_y[0] = my_y[1] = position >> 8;
    logical_x = position >> 16;
    logical_y = position >> 24;
    own_noc = position >> 32;
}
}  // namespace tensix

inline uint8_t get_absolute_logical_x() { return tensix::logical_x; }
inline uint8_t get_absolute_logical_y() { return tensix::logical_y; }
// Relative to the sub-device, which is always the whole grid.
inline uint8_t get_relative_logical_x() { return tensix::logical_x; }
inline uint8_t get_relative_logical_y() { return tensix::logical_y; }

inline uint32_t get_arg_addr(int index) {
    return drykernel::call<uint32_t>("argument_address", index, false);
}
inline uint32_t get_common_arg_addr(int index) {
    return drykernel::call<uint32_t>("argument_address", index, true);
}

// A pointer has 4 bytes on the device, so it may be an argument too.
template <class T>
T get_arg_val(int index) {
    if constexpr (std::is_pointer_v<T> || std::is_same_v<T, std::size_t> || std::is_same_v<T, long>) {
        return (T)(uintptr_t)tensix::argument<uint32_t>(index, false);
    } else {
        return tensix::argument<std::remove_cv_t<T>>(index, false);
    }
}

template <class T>
T get_common_arg_val(int index) {
    if constexpr (std::is_pointer_v<T> || std::is_same_v<T, std::size_t> || std::is_same_v<T, long>) {
        return (T)(uintptr_t)tensix::argument<uint32_t>(index, true);
    } else {
        return tensix::argument<std::remove_cv_t<T>>(index, true);
    }
}

// Caches and time are not modelled, so these have nothing to do.
inline void invalidate_l1_cache() {}
inline void clobber_all_memory() {}
inline void riscv_wait(uint32_t) {}
#define WAYPOINT(...)
#define WATCHER_RING_BUFFER_PUSH(...)
#define DeviceZoneScopedN(...)
#define DeviceZoneScopedMainN(...)
#define DeviceZoneScopedSumN1(...)
#define DeviceZoneScopedSumN2(...)
#define DeviceTimestampedData(...)
#define DeviceRecordEvent(...)

// Always checked, as under the watcher.
#define ASSERT(condition, ...)                                             \
    do {                                                                   \
        if (!(condition)) drykernel::call("failed_assertion", #condition); \
    } while (0)
#define ASSERT_ENABLED 1

constexpr uint32_t align(uint32_t address, uint32_t alignment) {
    return (address + alignment - 1) / alignment * alignment;
}
constexpr uint32_t align_power_of_2(uint32_t address, uint32_t alignment) {
    return (address + alignment - 1) & ~(alignment - 1);
}
constexpr bool is_power_of_2(uint32_t number) { return __builtin_popcount(number) == 1; }

template <ProgrammableCoreType = ProgrammableCoreType::TENSIX>
uint32_t get_semaphore(uint32_t id) {
    return TENSIX_SEMAPHORE_BASE + id * L1_ALIGNMENT;
}

#include "cb_interface.h"
#include "print.h"
