// The parts of the access fast paths that loads, stores and atomics share. Each gives up, to the general
// check of core/shadow.hpp, on anything unusual.
#pragma once

#include "gpu/grid.hpp"

namespace dk::gpu {

// Records a read or an update in a cell of its own size, by the rule of `Region::Piece::record`.
// False if that needs more than the epochs can tell.
[[gnu::always_inline]] inline bool try_record(const Page& page, Stamp& first, uint32_t offset, int shift,
                                              Stamp stamp, Stamp second_mark) {
    bool replaces_first = running.knows_evenly(first);
    if (page.shift[SECOND] != shift) {
        if (replaces_first) first = stamp;
        return replaces_first;
    }
    Stamp& second = page.cells[SECOND][offset >> shift];
    bool first_outside = first < running.run_start, second_inside = second >= running.run_start;
    bool second_is_spare = running.knows_evenly(second) | ((second & UPDATE) != second_mark);
    if (!running.exact_outside && !replaces_first &&
        (!running.exact_inside || first_outside || !(second_inside || second_is_spare)))
        return false;
    bool further_apart =
        first_outside | (second_inside & (neighbours(first, second) | !neighbours(first, stamp)));
    // Masks rather than branches, which would be mispredicted half of the time.
    Stamp to_first = -Stamp(replaces_first), to_second = -Stamp(second_is_spare | further_apart) & ~to_first;
    first ^= (first ^ stamp) & to_first;
    second ^= (second ^ (stamp | second_mark)) & to_second;
    return true;
}

// Logs the load of an undefined value, unless that has been done where it was first loaded.
Taint taint_of(Region& region, Site* site, Action action, uint64_t offset, uint64_t size, Stamp last_write);
// Whether the cells are to hold an undefined value, now that `site` stores one with this taint.
bool keeps_taint(const Region& region, Site* site, Taint taint, Use use);

// Runs the slow path of a hook.
template <typename Work>
auto guarded(Work work) {
    try {
        return work();
    } catch (const std::bad_alloc&) {
    }
    running.grid->run_out_of_memory();
}

}  // namespace dk::gpu
