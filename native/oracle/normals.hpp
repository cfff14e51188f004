// The values of `np.random.seed(seed)` and `np.random.randn`: Marsaglia's polar method on MT19937.
//
// Skipping values costs a fraction of drawing them, so copies of one stream can fill its parts in parallel.
#pragma once

#include "oracle/elements.hpp"

namespace dk::oracle {

class NormalStream {
  public:
    explicit NormalStream(uint32_t seed);

    // Stores the next values as float64 or float16, or with null skips them.
    void take(size_t count, Element type, void* out);

  private:
    static constexpr size_t kWords = 624;
    static constexpr size_t kPoints = kWords / 4;

    DK_LOOP void draw_points();
    DK_LOOP void compute_values();

    uint32_t words_[kWords];
    // Points of the square. Each one inside the unit circle gives two values.
    double x_[kPoints] = {}, y_[kPoints] = {}, squared_[kPoints] = {};
    double values_[2 * kPoints] = {};
    size_t num_values_ = 0, num_taken_ = 0;
    bool computed_ = false;
};

}  // namespace dk::oracle
