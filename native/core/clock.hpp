// A sparse, immutable vector clock: for each key, the tick below which all is known.
//
// It is a big-endian Patricia tree (Okasaki and Gill, "Fast Mergeable Integer Maps"). Clocks that descend
// from one another share nodes, so a copy is free and a join costs only what differs. That keeps a lock
// that a million threads pass through linear.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/stamp.hpp"

namespace dk {

class Clock {
  public:
    // `doubt` names the unconfirmed edge that the knowledge came through, or is 0.
    struct Entry {
        Tick tick = 0;
        uint32_t doubt = 0;
    };

    Clock() = default;
    Clock(uint64_t key, Tick tick, uint32_t doubt = 0);
    Clock(const Clock& other);
    Clock(Clock&& other) noexcept : root_(std::exchange(other.root_, nullptr)) {}
    Clock& operator=(Clock other) noexcept {
        std::swap(root_, other.root_);
        return *this;
    }
    ~Clock() {
        if (root_) drop();
    }

    explicit operator bool() const { return root_ != nullptr; }
    Entry at(uint64_t key) const;
    void join(const Clock& other) {
        if (other.root_) *this = joined(*this, other);
    }
    void raise(uint64_t key, Tick tick) { join(Clock(key, tick)); }
    Clock doubted(uint32_t doubt) const;
    // The entries that say more than `known` does. Like a join, it costs only what differs.
    Clock beyond(const Clock& known) const;
    // With at most `tick` for `key`.
    Clock capped(uint64_t key, Tick tick) const;
    void list_keys(std::vector<uint64_t>& keys) const;

  private:
    struct Node;
    static Clock joined(const Clock& a, const Clock& b);
    static Clock branch(uint64_t prefix, uint64_t bit, Clock left, Clock right);
    void drop();

    Node* root_ = nullptr;
};

// What an actor knows to have happened before: for sure, and only if unconfirmed edges hold.
struct Knowledge {
    Clock sure, doubtful;
    Tick floor = 1;  // Every tick below it is known for sure: a shortcut past the clocks.
};

}  // namespace dk
