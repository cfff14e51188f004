// Stacks for cooperative threads of compiled code. Python never runs on one.
#pragma once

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
    static constexpr size_t STACK_BYTES = 256 << 10;

    explicit FiberPool(void (*entry)()) : entry_(entry) {}

    Fiber* take() {
        if (spare_.empty()) grow();
        Fiber* fiber = spare_.back();
        spare_.pop_back();
        if (!fiber->resume) fiber->resume = prepare_stack(fiber->top, entry_);
        return fiber;
    }

    void give_back(Fiber* fiber) { spare_.push_back(fiber); }

    // Returns to the system the memory of spare stacks beyond what an ordinary job needs.
    void trim() {
        for (size_t at = 0; at + KEPT < spare_.size(); ++at) {
            Fiber* fiber = spare_[at];
            if (fiber->resume) discard(fiber->bottom, STACK_BYTES - system_page_bytes());
            fiber->resume = nullptr;
        }
    }

  private:
    // Each guard page costs two of the 65,530 mappings that Linux allows a process by default.
    static constexpr size_t PER_SLAB = 64, KEPT = 2048, GUARDED = 8192;

    void grow() {
        char* slab = static_cast<char*>(map_zeroed(PER_SLAB * STACK_BYTES));
        for (size_t at = 0; at < PER_SLAB; ++at) {
            char* stack = slab + at * STACK_BYTES;
            if (all_.size() < GUARDED) forbid(stack, system_page_bytes());
            // Tops at one alignment would all compete for the same few cache sets.
            size_t stagger = all_.size() * 5 % 48 * 64;
            all_.push_back({nullptr, stack + system_page_bytes(), stack + STACK_BYTES - stagger});
            spare_.push_back(&all_.back());
        }
    }

    void (*entry_)();
    std::deque<Fiber> all_;
    std::vector<Fiber*> spare_;
};

}  // namespace dk
