// The shadow state of 4 KiB of data: four planes of stamps, each as coarse as its accesses allow.
//
// A plane starts as one stamp for the whole page, and is refined to the largest power of two that divides
// the bounds of the accesses that it records. A bulk transfer so costs one stamp a page, an array of floats
// 8 bytes an element and plane in use, and neighbouring bytes can still have different owners.
#pragma once

#include <cstdint>

#include "core/stamp.hpp"

namespace dk {

constexpr int PAGE_SHIFT = 12;
constexpr uint32_t PAGE_BYTES = 1 << PAGE_SHIFT;

// WRITE holds the last plain write, READ a read and ATOMIC an atomic update. SECOND holds one more read or
// update that is unordered with the first: with one reader, a thread that reads and then writes would hide
// every other reader. Atomic updates do not replace the plain write, which later ones may still race with.
enum Plane { WRITE, READ, ATOMIC, SECOND, NUM_PLANES };

// All zeros is a page that nothing has touched; `open` makes it usable.
struct Page {
    Stamp* cells[NUM_PLANES];
    uint8_t shift[NUM_PLANES];
    // Nonzero if an access of 1 << (fit - 1) bytes has a cell of its own in the plane that records it, and
    // lies within one cell of each plane that it is checked against: the test of the machines' fast paths.
    uint8_t read_fit, write_fit, atomic_fit;
    bool has_updates : 1;  // ATOMIC and SECOND may hold atomic updates.
    bool narrow : 1;       // Some stamp is an atomic of team scope.
    bool keeps_first : 1;  // Every write takes the slow path, where the region sees what it replaces.
    Stamp whole[NUM_PLANES];
    // Threads mostly touch elements in index order, so a plane is a few arithmetic progressions. A page that
    // is not in use can be packed into them, and is then not open.
    struct Progression {
        Stamp first, step;
        uint64_t length;
    };
    Progression* packed;
    uint16_t num_packed;
    uint16_t visitor;  // For a machine to mark the pages that it has met.

    bool is_open() const { return cells[WRITE] != nullptr; }
    void open(Stamp initial, uint32_t used_bytes);
    void pack(uint32_t used_bytes);
    void close(uint32_t used_bytes);

    Stamp& at(Plane plane, uint32_t offset) const { return cells[plane][offset >> shift[plane]]; }
    uint32_t num_cells(Plane plane, uint32_t used_bytes) const {
        return ((used_bytes - 1) >> shift[plane]) + 1;
    }

    void refine(Plane plane, int wanted_shift, uint32_t used_bytes) {
        if (wanted_shift < shift[plane]) split(plane, wanted_shift, used_bytes);
    }
    void collapse(Plane plane, Stamp stamp, uint32_t used_bytes);
    void refit();

  private:
    void drop_packed();
    void split(Plane plane, int wanted_shift, uint32_t used_bytes);
};

// The bytes that all refined planes of this process hold now.
uint64_t plane_bytes();
// The most that its pages have held at once, with their planes, packed or not.
uint64_t peak_shadow_bytes();

}  // namespace dk
