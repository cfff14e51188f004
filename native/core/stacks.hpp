// Stacks for cooperative threads of compiled code. Python never runs on one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/platform.hpp"

namespace dk {

// A stack is known by its top. Giving one back abandons whatever ran on it.
class StackPool {
  public:
    static constexpr size_t STACK_BYTES = 256 << 10;

    bool empty() const { return spare_.empty(); }

    char* take() {
        char* top = spare_.back();
        spare_.pop_back();
        num_trimmed_ = std::min(num_trimmed_, spare_.size());
        return top;
    }

    void give_back(char* top) { spare_.push_back(top); }

    void grow() {
        // With its guard a stack is an odd number of pages, so the tops spread over the TLB's sets.
        size_t guard_bytes = system_page_bytes(), stride = STACK_BYTES + guard_bytes;
        if (spare_.capacity() < num_made_ + PER_SLAB) spare_.reserve(2 * (num_made_ + PER_SLAB));
        char* slab = static_cast<char*>(map_zeroed(PER_SLAB * stride));
        for (char* stack = slab; stack < slab + PER_SLAB * stride; stack += stride, ++num_made_) {
            if (num_made_ < GUARDED) forbid(stack, guard_bytes);
            // Tops at one alignment would all compete for the same few cache sets.
            spare_.push_back(stack + stride - num_made_ * 5 % 59 * 64);
        }
    }

    // Returns to the system the memory of spare stacks beyond what an ordinary job needs.
    void trim() {
        for (; num_trimmed_ + KEPT < spare_.size(); ++num_trimmed_) {
            char* top = spare_[num_trimmed_];
            discard(top + (-reinterpret_cast<uintptr_t>(top) & (system_page_bytes() - 1)) - STACK_BYTES,
                    STACK_BYTES);
        }
    }

  private:
    // Each guard page costs two of the 65,530 mappings that Linux allows a process by default.
    static constexpr size_t PER_SLAB = 64, KEPT = 2048, GUARDED = 8192;

    std::vector<char*> spare_;
    size_t num_made_ = 0, num_trimmed_ = 0;
};

}  // namespace dk
