#include "oracle/normals.hpp"

namespace dk::oracle {
namespace {

DK_LOOP uint32_t twisted(uint32_t word, uint32_t next, uint32_t far) {
    const uint32_t joined = (word & 0x80000000u) | (next & 0x7fffffffu);
    return far ^ (joined >> 1) ^ (-(joined & 1) & 0x9908b0dfu);
}

DK_LOOP uint32_t tempered(uint32_t word) {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680u;
    word ^= (word << 15) & 0xefc60000u;
    return word ^ (word >> 18);
}

// 53 random bits, spread over [-1, 1).
DK_LOOP double coordinate(uint32_t high, uint32_t low) {
    return static_cast<int32_t>(high >> 5) * 0x1p-26 + static_cast<int32_t>(low >> 6) * 0x1p-52 - 1;
}

DK_LOOP size_t is_inside(double squared) { return (squared < 1) & (squared != 0); }

}  // namespace

NormalStream::NormalStream(uint32_t seed) {
    words_[0] = seed;
    for (uint32_t i = 1; i < kWords; ++i)
        words_[i] = 1812433253u * (words_[i - 1] ^ (words_[i - 1] >> 30)) + i;
}

DK_LOOP void NormalStream::draw_points() {
    constexpr size_t kFar = 397, kBack = kWords - kFar;
    for (size_t i = 0; i < kBack; ++i) words_[i] = twisted(words_[i], words_[i + 1], words_[i + kFar]);
    for (size_t i = kBack; i < kWords - 1; ++i)
        words_[i] = twisted(words_[i], words_[i + 1], words_[i - kBack]);
    words_[kWords - 1] = twisted(words_[kWords - 1], words_[0], words_[kFar - 1]);
    uint32_t bits[kWords];
    for (size_t i = 0; i < kWords; ++i) bits[i] = tempered(words_[i]);
    size_t inside = 0;
    for (size_t i = 0; i < kPoints; ++i) {
        x_[i] = coordinate(bits[4 * i], bits[4 * i + 1]);
        y_[i] = coordinate(bits[4 * i + 2], bits[4 * i + 3]);
        squared_[i] = x_[i] * x_[i] + y_[i] * y_[i];
    }
    for (size_t i = 0; i < kPoints; ++i) inside += is_inside(squared_[i]);
    num_values_ = 2 * inside;
    num_taken_ = 0;
    computed_ = false;
}

DK_LOOP void NormalStream::compute_values() {
    size_t kept = 0;
    for (size_t i = 0; i < kPoints; ++i) {
        const double squared = squared_[i];
        x_[kept] = x_[i];
        y_[kept] = y_[i];
        squared_[kept] = squared;
        kept += is_inside(squared);
    }
    double logarithms[kPoints];
    for (size_t i = 0; i < kept; ++i) logarithms[i] = std::log(squared_[i]);
    for (size_t i = 0; i < kept; ++i) {
        const double factor = __builtin_sqrt(-2 * logarithms[i] / squared_[i]);
        values_[2 * i] = factor * y_[i];
        values_[2 * i + 1] = factor * x_[i];
    }
    computed_ = true;
}

void NormalStream::take(size_t count, Element type, void* out) {
    vectorised([&]() DK_INLINED {
        for (size_t done = 0; done < count;) {
            if (num_taken_ == num_values_) draw_points();
            const size_t now = std::min(count - done, num_values_ - num_taken_);
            if (out) {
                if (!computed_) compute_values();
                double* values = values_ + num_taken_;
                if (type == Element::float16) {
                    for (size_t i = 0; i < now; ++i) values[i] = rounded(values[i], {11, -14});
                }
                narrow(values, now, type, out, done);
            }
            num_taken_ += now;
            done += now;
        }
    });
}

}  // namespace dk::oracle
