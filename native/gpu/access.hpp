// The parts of the access fast paths that loads, stores and atomics share. Each gives up, to the general
// check of core/shadow.hpp, on anything unusual.
#pragma once

#include "gpu/grid.hpp"

namespace dk::gpu {

// Records a read or an update in a cell of its own size, by the rule of `Region::Piece::record`.
// False if that needs more than the epochs can tell.
inline bool try_record(const Page& page, Stamp& first, uint32_t offset, int shift, Stamp stamp,
                       Stamp second_mark) {
    if (running.knows(first)) {
        first = stamp;
        return true;
    }
    bool first_outside = first < running.run_start;
    if (page.shift[SECOND] != shift || !(first_outside ? running.exact_outside : running.exact_inside))
        return false;
    Stamp& second = page.cells[SECOND][offset >> shift];
    if (first_outside || running.knows(second) || (second & UPDATE) != second_mark) {
        second = stamp | second_mark;
    } else if (second >= running.run_start) {
        if (neighbours(first, second) || !neighbours(first, stamp)) second = stamp | second_mark;
    } else {
        return running.exact_outside;
    }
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
