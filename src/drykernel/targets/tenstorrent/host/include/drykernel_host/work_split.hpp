// Dealing units of work out to cores, and the rounding helpers that go with it.
#pragma once

#include "cores.hpp"

namespace tt {

template <class A, class B>
constexpr std::common_type_t<A, B> div_up(A value, B divisor) {
    return (std::common_type_t<A, B>(value) + divisor - 1) / divisor;
}

template <class A, class B>
constexpr std::common_type_t<A, B> round_up(A value, B multiple) {
    return div_up(value, multiple) * multiple;
}

template <class A, class B>
constexpr std::common_type_t<A, B> round_down(A value, B multiple) {
    return value / multiple * multiple;
}

template <std::integral A, std::integral B>
constexpr std::common_type_t<A, B> align(A address, B alignment) {
    return round_up(address, alignment);
}

}  // namespace tt

namespace drykernel::host {

// `count` cores of the grid from its `first`, as whole lines joined into rectangles and the ends of lines.
inline CoreRangeSet run_of_cores(const CoreRangeSet& grid, size_t first, size_t count, bool row_wise) {
    require(first + count <= grid.num_cores(),
            "{} cores are asked for, but the grid has only {} from there on", count,
            grid.num_cores() - first);
    std::vector<CoreRange> ranges;
    for (const CoreRange& part : grid.ranges()) {
        auto cores = grid_to_cores(part.start_coord, part.end_coord, row_wise);
        size_t line = row_wise ? part.grid_size().x : part.grid_size().y;
        while (count && first < cores.size()) {
            size_t taken = std::min(count, cores.size() - first);
            taken = first % line || taken < line ? std::min(taken, line - first % line) : taken / line * line;
            ranges.emplace_back(cores[first], cores[first + taken - 1]);
            first += taken;
            count -= taken;
        }
        first -= std::min(first, cores.size());
    }
    return ranges;
}

inline CoreRangeSet whole_grid(CoreCoord size) { return CoreRange({0, 0}, {size.x - 1, size.y - 1}); }

// The number of cores used, those cores, two groups of them, and the units for each core of each group.
using WorkSplit = std::tuple<uint32_t, CoreRangeSet, CoreRangeSet, CoreRangeSet, uint32_t, uint32_t>;

}  // namespace drykernel::host

namespace tt::tt_metal {

inline CoreRangeSet num_cores_to_corerangeset_in_subcoregrids(CoreCoord start_core, uint32_t num_cores,
                                                              const CoreRangeSet& grid,
                                                              bool row_wise = false) {
    auto cores = corerange_to_cores(grid, std::nullopt, row_wise);
    size_t first = std::find(cores.begin(), cores.end(), start_core) - cores.begin();
    return drykernel::host::run_of_cores(grid, first, num_cores, row_wise);
}

inline CoreRangeSet num_cores_to_corerangeset(CoreCoord start_core, uint32_t num_cores, CoreCoord grid_size,
                                              bool row_wise = false) {
    return num_cores_to_corerangeset_in_subcoregrids(start_core, num_cores,
                                                     drykernel::host::whole_grid(grid_size), row_wise);
}

inline CoreRangeSet num_cores_to_corerangeset(uint32_t num_cores, CoreCoord grid_size,
                                              bool row_wise = false) {
    return drykernel::host::run_of_cores(drykernel::host::whole_grid(grid_size), 0, num_cores, row_wise);
}

inline drykernel::host::WorkSplit split_work_to_cores(const CoreRangeSet& grid, uint32_t units,
                                                      bool row_wise = false) {
    using drykernel::host::run_of_cores;
    if (units == 0) return {};
    drykernel::host::require(!grid.empty(), "work cannot be split over no cores");
    uint32_t used = std::min(units, grid.num_cores()), each = units / used, busier = units % used;
    CoreRangeSet all = run_of_cores(grid, 0, used, row_wise);
    if (busier == 0) return {used, all, all, CoreRangeSet(), each, 0};
    return {used,
            all,
            run_of_cores(grid, 0, busier, row_wise),
            run_of_cores(grid, busier, used - busier, row_wise),
            each + 1,
            each};
}

inline drykernel::host::WorkSplit split_work_to_cores(CoreCoord grid_size, uint32_t units,
                                                      bool row_wise = false) {
    return split_work_to_cores(drykernel::host::whole_grid(grid_size), units, row_wise);
}

inline int find_max_block_size(uint32_t value, uint32_t max_block_size = 8) {
    uint32_t size = std::max(max_block_size, 1u);
    while (value % size) --size;
    return size;
}

}  // namespace tt::tt_metal
