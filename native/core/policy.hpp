// Every scheduling choice, in Python and in the native loops, comes from here.
#pragma once

#include <cstdint>
#include <utility>

namespace dk {

class Policy {
  public:
    explicit Policy(uint64_t seed) : seed_(seed), state_(seed) {}

    uint64_t seed() const { return seed_; }

    // One of `count` candidates. Seed 0 keeps the natural order, which is the easiest to follow.
    uint32_t choose(uint32_t count) { return seed_ && count > 1 ? (next() >> 32) * count >> 32 : 0; }

    template <typename T>
    void shuffle(T* items, uint32_t count) {
        if (!seed_) return;
        for (uint32_t at = 0; at + 1 < count; ++at) std::swap(items[at], items[at + choose(count - at)]);
    }

  private:
    // SplitMix64 (Steele, Lea and Flood): unlike <random>'s distributions, the same everywhere.
    uint64_t next() {
        uint64_t z = state_ += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        return z ^ z >> 31;
    }

    uint64_t seed_, state_;
};

}  // namespace dk
