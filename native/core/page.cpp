#include "core/page.hpp"

#include <algorithm>

#include "core/platform.hpp"

namespace dk {
namespace {

// Page faults are most of the cost of a streaming kernel, so planes are reused and come from huge pages.
class PlanePool {
  public:
    Stamp* take(uint32_t num_cells) {
        int size_class = class_of(num_cells);
        size_t length = size_t{1} << size_class;
        if (Stamp* cells = spare_[size_class]) {
            spare_[size_class] = reinterpret_cast<Stamp*>(cells[0]);
            bytes_in_use += length * sizeof(Stamp);
            return cells;
        }
        if (left_ < length) {
            size_t size = unused_ ? CHUNK_BYTES : FIRST_CHUNK_BYTES;
            unused_ = static_cast<Stamp*>(map_zeroed(size, size == CHUNK_BYTES));
            left_ = size / sizeof(Stamp);
        }
        bytes_in_use += length * sizeof(Stamp);
        left_ -= length;
        unused_ += length;
        return unused_ - length;
    }

    void give_back(Stamp* cells, uint32_t num_cells) {
        int size_class = class_of(num_cells);
        cells[0] = reinterpret_cast<Stamp>(spare_[size_class]);
        spare_[size_class] = cells;
        bytes_in_use -= sizeof(Stamp) << size_class;
    }

    uint64_t bytes_in_use = 0;

  private:
    static constexpr size_t FIRST_CHUNK_BYTES = 1 << 20, CHUNK_BYTES = 32 << 20;
    static int class_of(uint32_t num_cells) { return num_cells < 2 ? 0 : 32 - __builtin_clz(num_cells - 1); }

    Stamp* spare_[PAGE_SHIFT + 1] = {};
    Stamp* unused_ = nullptr;
    size_t left_ = 0;
};

PlanePool pool;

}  // namespace

uint64_t plane_bytes() { return pool.bytes_in_use; }

void Page::open(Stamp initial) {
    for (int plane = 0; plane < NUM_PLANES; ++plane) {
        cells[plane] = &whole[plane];
        shift[plane] = PAGE_SHIFT;
    }
    whole[WRITE] = initial;
}

void Page::close(uint32_t used_bytes) {
    for (int plane = 0; plane < NUM_PLANES; ++plane) collapse(Plane(plane), 0, used_bytes);
}

void Page::split(Plane plane, int wanted_shift, uint32_t used_bytes) {
    uint32_t count = ((used_bytes - 1) >> wanted_shift) + 1;
    Stamp* finer = pool.take(count);
    if (shift[plane] == PAGE_SHIFT) {
        std::fill_n(finer, count, whole[plane]);
    } else {
        for (uint32_t cell = 0; cell < count; ++cell) finer[cell] = at(plane, cell << wanted_shift);
        pool.give_back(cells[plane], num_cells(plane, used_bytes));
    }
    cells[plane] = finer;
    shift[plane] = wanted_shift;
    refit();
}

void Page::collapse(Plane plane, Stamp stamp, uint32_t used_bytes) {
    whole[plane] = stamp;
    if (shift[plane] == PAGE_SHIFT) return;
    pool.give_back(cells[plane], num_cells(plane, used_bytes));
    cells[plane] = &whole[plane];
    shift[plane] = PAGE_SHIFT;
    refit();
}

void Page::refit() {
    int finest = *std::min_element(shift, shift + NUM_PLANES);
    auto fit = [&](Plane plane) { return shift[plane] == finest && !narrow ? finest + 1 : 0; };
    bool has_updates = shift[ATOMIC] != PAGE_SHIFT || whole[ATOMIC] || second_updates;
    read_fit = has_updates ? 0 : fit(READ);
    write_fit = fit(WRITE);
    atomic_fit = fit(ATOMIC);
}

}  // namespace dk
