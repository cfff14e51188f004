// Stacks for cooperative threads of compiled code. Python never runs on one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <vector>

#include "core/platform.hpp"

namespace dk {

struct Fiber {
    void* resume = nullptr;  // Null until first used, and once abandoned: it then starts afresh.
    char* bottom;
    char* top;
};

class FiberPool {
  public:
    explicit FiberPool(void (*entry)()) : entry_(entry) {}

    Fiber* take() {
        if (spare_.empty()) grow();
        Fiber* fiber = spare_.back();
        spare_.pop_back();
 num_trimmed_ = std::min(num_trimmed_, spare_.size());
        if (!fiber->resume) fiber->resume = prepare_stack(fiber->top, entry_);
        return fiber;
    }

    void give_back(Fiber* fiber) { spare_.push_back(fiber); }

    // Returns to the system the memory of spare stacks beyond what an ordinary job needs.
    void trim() {
        for (; num_trimmed_ + KEPT < spare_.size(); ++num_trimmed_) {
 Fiber* fiber = spare_[num_trimmed_];
            if (fiber->resume) discard(fiber->bottom, STACK_BYTES);
            fiber->resume = nullptr;
        }
    }

  private:
    // Each guard page costs two of the 65,530 mappings that Linux allows a process by default.
    static constexpr size_t PER_SLAB = 64, KEPT = 2048, GUARDED = 8192;
    static constexpr size_t STACK_BYTES = 256 << 10;

    void grow() {
        // With its guard a stack is an odd number of pages, so the tops spread over the TLB's sets.
        size_t guard_bytes = system_page_bytes(), stride = STACK_BYTES + guard_bytes;
        char* slab = static_cast<char*>(map_zeroed(PER_SLAB * stride));
        for (size_t at = 0; at < PER_SLAB; ++at) {
            char* stack = slab + at * stride;
            if (all_.size() < GUARDED) forbid(stack, guard_bytes);
            // Tops at one alignment would all compete for the same few cache sets.
            size_t stagger = all_.size() * 5 % 59 * 64;
            all_.push_back({nullptr, stack + guard_bytes, stack + stride - stagger});
            spare_.push_back(&all_.back());
        }
    }

    void (*entry_)();
    std::deque<Fiber> all_;
    std::vector<Fiber*> spare_;
 size_t num_trimmed_ = 0;
};

}  // namespace dk
