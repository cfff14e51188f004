#include "core/page.hpp"

#include <algorithm>
#include <utility>

#include "core/platform.hpp"

namespace dk {
namespace {

// Page faults are most of the cost of a streaming kernel, so planes are reused.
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
            unused_ = static_cast<Stamp*>(map_zeroed(CHUNK_BYTES));
            left_ = CHUNK_BYTES / sizeof(Stamp);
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
    static constexpr size_t CHUNK_BYTES = 16 << 20;
    static int class_of(uint32_t num_cells) { return num_cells < 2 ? 0 : 32 - __builtin_clz(num_cells - 1); }

    Stamp* spare_[PAGE_SHIFT + 1] = {};
    Stamp* unused_ = nullptr;
    size_t left_ = 0;
};

PlanePool pool;
uint64_t page_bytes = 0, peak_bytes = 0;

void note_peak() { peak_bytes = std::max(peak_bytes, page_bytes + pool.bytes_in_use); }

}  // namespace

uint64_t plane_bytes() { return pool.bytes_in_use; }
uint64_t peak_shadow_bytes() { return peak_bytes; }

void Page::open(Stamp initial, uint32_t used_bytes) {
    if (!packed) {
        std::fill_n(shift, NUM_PLANES, PAGE_SHIFT);
        whole[WRITE] = initial;
        page_bytes += sizeof(Page);
    }
    const Progression* next = packed;
    for (Plane plane : {SECOND, ATOMIC, READ, WRITE}) {
        cells[plane] = shift[plane] == PAGE_SHIFT ? &whole[plane] : pool.take(num_cells(plane, used_bytes));
        if (shift[plane] == PAGE_SHIFT) continue;
        for (Stamp *cell = cells[plane], *end = cell + num_cells(plane, used_bytes); cell < end; ++next) {
            Progression run = *next;
            for (; run.length--; run.first += run.step) *cell++ = run.first;
        }
    }
    drop_packed();
    note_peak();
    refit();
}

void Page::pack(uint32_t used_bytes) {
    constexpr size_t MOST = 128;  // Beyond this the saving is not worth the time.
    Progression found[MOST];
    size_t num_found = 0;
    if (!is_open()) return;
    for (Plane plane : {SECOND, ATOMIC, READ, WRITE}) {
        if (shift[plane] == PAGE_SHIFT) continue;
        for (const Stamp *cell = cells[plane], *end = cell + num_cells(plane, used_bytes); cell < end;) {
            if (num_found == MOST) return;
            const Stamp* start = cell++;
            Stamp step = cell < end ? *cell - *start : 0;
            while (cell < end && *cell - cell[-1] == step) ++cell;
            found[num_found++] = {*start, step, uint64_t(cell - start)};
        }
    }
    if (!num_found) return;
    packed = new Progression[num_packed = num_found];
    page_bytes += num_packed * sizeof(Progression);
    std::copy_n(found, num_found, packed);
    for (Plane plane : {SECOND, ATOMIC, READ, WRITE})
        if (shift[plane] != PAGE_SHIFT) pool.give_back(cells[plane], num_cells(plane, used_bytes));
    cells[WRITE] = nullptr;
    read_fit = write_fit = atomic_fit = 0;
}

void Page::drop_packed() {
    delete[] std::exchange(packed, nullptr);
    page_bytes -= std::exchange(num_packed, 0) * sizeof(Progression);
}

void Page::close(uint32_t used_bytes) {
    if (packed || is_open()) page_bytes -= sizeof(Page);
    drop_packed();
    if (!is_open()) return;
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
    note_peak();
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
    read_fit = fit(READ);
    write_fit = keeps_first ? 0 : fit(WRITE);
    atomic_fit = fit(ATOMIC);
}

}  // namespace dk
