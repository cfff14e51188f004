// Coordinates, rectangles and sets of cores.
#pragma once

#include "logging.hpp"

struct tt_xy_pair {
    size_t x = 0, y = 0;

    constexpr tt_xy_pair() = default;
    constexpr tt_xy_pair(size_t x, size_t y) : x(x), y(y) {}
    constexpr auto operator<=>(const tt_xy_pair&) const = default;
    std::string str() const { return fmt::format("(x={},y={})", x, y); }
};

namespace tt {
using xy_pair = tt_xy_pair;
}

namespace tt::tt_metal {

using CoreCoord = tt_xy_pair;
class CoreRangeSet;

// Both corners belong to it.
class CoreRange {
  public:
    CoreCoord start_coord, end_coord;

    CoreRange(const CoreCoord& core) : start_coord(core), end_coord(core) {}
    CoreRange(const CoreCoord& start, const CoreCoord& end) : start_coord(start), end_coord(end) {
        drykernel::host::require(start.x <= end.x && start.y <= end.y,
                                 "a CoreRange cannot start at {} and end at {}", start, end);
    }

    auto operator<=>(const CoreRange&) const = default;
    CoreCoord grid_size() const { return {end_coord.x - start_coord.x + 1, end_coord.y - start_coord.y + 1}; }
    size_t size() const { return grid_size().x * grid_size().y; }
    std::string str() const { return fmt::format("[{} - {}]", start_coord, end_coord); }

    bool contains(const CoreCoord& core) const {
        return start_coord.x <= core.x && core.x <= end_coord.x && start_coord.y <= core.y &&
               core.y <= end_coord.y;
    }
    bool contains(const CoreRange& other) const {
        return contains(other.start_coord) && contains(other.end_coord);
    }
    bool contains(const CoreRangeSet& other) const;
    bool intersects(const CoreRange& other) const { return intersection(other).has_value(); }

    std::optional<CoreRange> intersection(const CoreRange& other) const {
        CoreCoord low{std::max(start_coord.x, other.start_coord.x),
                      std::max(start_coord.y, other.start_coord.y)};
        CoreCoord high{std::min(end_coord.x, other.end_coord.x), std::min(end_coord.y, other.end_coord.y)};
        if (low.x > high.x || low.y > high.y) return std::nullopt;
        return CoreRange(low, high);
    }

    // The smallest rectangle round both.
    CoreRange hull(const CoreRange& other) const {
        return {{std::min(start_coord.x, other.start_coord.x), std::min(start_coord.y, other.start_coord.y)},
                {std::max(end_coord.x, other.end_coord.x), std::max(end_coord.y, other.end_coord.y)}};
    }

    // Their union, if that is a rectangle.
    std::optional<CoreRange> merge(const CoreRange& other) const {
        auto shared = intersection(other);
        if (hull(other).size() != size() + other.size() - (shared ? shared->size() : 0)) return std::nullopt;
        return hull(other);
    }

    // Walks row by row.
    struct CoreIterator {
        CoreCoord core;
        size_t first_x, last_x;
        CoreCoord& operator*() { return core; }
        CoreIterator& operator++() {
            core = core.x < last_x ? CoreCoord{core.x + 1, core.y} : CoreCoord{first_x, core.y + 1};
            return *this;
        }
        bool operator==(const CoreIterator& other) const { return core == other.core; }
    };
    CoreIterator begin() const { return {start_coord, start_coord.x, end_coord.x}; }
    CoreIterator end() const { return {{start_coord.x, end_coord.y + 1}, start_coord.x, end_coord.x}; }
};

class CoreRangeSet {
  public:
    CoreRangeSet() = default;
    CoreRangeSet(const CoreRange& range) : ranges_(1, range) {}
    CoreRangeSet(std::vector<CoreRange>&& ranges) : ranges_(std::move(ranges)) { require_disjoint(); }
    CoreRangeSet(ttsl::Span<const CoreRange> ranges)
        : CoreRangeSet(std::vector(ranges.begin(), ranges.end())) {}
    CoreRangeSet(const std::set<CoreRange>& ranges)
        : CoreRangeSet(std::vector(ranges.begin(), ranges.end())) {}
    CoreRangeSet(ttsl::Span<const CoreCoord> cores) : CoreRangeSet(covering({cores.begin(), cores.end()})) {}

    const std::vector<CoreRange>& ranges() const { return ranges_; }
    bool empty() const { return ranges_.empty(); }
    size_t size() const { return ranges_.size(); }
    std::string str() const { return fmt::format("{{{}}}", fmt::join(ranges_, ", ")); }
    bool operator==(const CoreRangeSet&) const = default;

    uint32_t num_cores() const {
        uint32_t count = 0;
        for (const CoreRange& range : ranges_) count += range.size();
        return count;
    }

    CoreRange bounding_box() const {
        drykernel::host::require(!empty(), "an empty CoreRangeSet has no bounding box");
        CoreRange box = ranges_[0];
        for (const CoreRange& range : ranges_) box = box.hull(range);
        return box;
    }

    bool contains(const CoreCoord& core) const {
        for (const CoreRange& range : ranges_)
            if (range.contains(core)) return true;
        return false;
    }
    bool contains(const CoreRange& other) const { return contains(CoreRangeSet(other)); }
    bool contains(const CoreRangeSet& other) const { return other.subtract(*this).empty(); }
    bool intersects(const CoreCoord& core) const { return contains(core); }
    bool intersects(const CoreRange& other) const { return intersects(CoreRangeSet(other)); }
    bool intersects(const CoreRangeSet& other) const { return !intersection(other).empty(); }
    CoreRangeSet intersection(const CoreRangeSet& other) const { return covering(cores_where(other, true)); }
    CoreRangeSet subtract(const CoreRangeSet& other) const { return covering(cores_where(other, false)); }
    CoreRangeSet merge_ranges() const { return subtract({}); }

    template <class Ranges>
    CoreRangeSet merge(const Ranges& other) const {
        std::vector<CoreCoord> cores = cores_where({}, false);
        auto add = [&](const auto& ranges) {
            for (const CoreRange& range : ranges)
                for (CoreCoord core : range) cores.push_back(core);
        };
        if constexpr (std::is_same_v<Ranges, CoreRangeSet>)
            add(other.ranges_);
        else
            add(other);
        return covering(cores);
    }

  private:
    std::vector<CoreCoord> cores_where(const CoreRangeSet& other, bool inside) const {
        std::vector<CoreCoord> cores;
        for (const CoreRange& range : ranges_)
            for (CoreCoord core : range)
                if (other.contains(core) == inside) cores.push_back(core);
        return cores;
    }

    // Runs along each row, joined with an equal run in the row above.
    static CoreRangeSet covering(const std::vector<CoreCoord>& cores) {
        std::set<CoreCoord> by_row;
        for (CoreCoord core : cores) by_row.insert({core.y, core.x});
        CoreRangeSet result;
        for (auto at = by_row.begin(); at != by_row.end();) {
            size_t y = at->x, first = at->y, last = first;
            while (++at != by_row.end() && *at == CoreCoord(y, last + 1)) ++last;
            auto above =
                std::find_if(result.ranges_.begin(), result.ranges_.end(), [&](const CoreRange& range) {
                    return range.start_coord.x == first && range.end_coord == CoreCoord(last, y - 1);
                });
            if (above != result.ranges_.end())
                above->end_coord.y = y;
            else
                result.ranges_.push_back({{first, y}, {last, y}});
        }
        return result;
    }

    void require_disjoint() const {
        for (size_t i = 0; i < ranges_.size(); ++i)
            for (size_t j = 0; j < i; ++j)
                drykernel::host::require(!ranges_[i].intersects(ranges_[j]),
                                         "the ranges of a CoreRangeSet must not overlap, but {} and {} do",
                                         ranges_[j], ranges_[i]);
    }

    std::vector<CoreRange> ranges_;
};

inline bool CoreRange::contains(const CoreRangeSet& other) const {
    return other.empty() || contains(other.bounding_box());
}

inline std::vector<CoreCoord> grid_to_cores(CoreCoord start, CoreCoord end, bool row_wise = false) {
    CoreCoord size = CoreRange(start, end).grid_size();
    std::vector<CoreCoord> cores(size.x * size.y);
    for (size_t i = 0; i < cores.size(); ++i)
        cores[i] = row_wise ? CoreCoord(start.x + i % size.x, start.y + i / size.x)
                            : CoreCoord(start.x + i / size.y, start.y + i % size.y);
    return cores;
}

inline std::vector<CoreCoord> grid_to_cores(uint32_t num_cores, uint32_t grid_size_x, uint32_t grid_size_y,
                                            bool row_wise = false) {
    drykernel::host::require(num_cores <= grid_size_x * grid_size_y, "{} cores do not fit in a {}x{} grid",
                             num_cores, grid_size_x, grid_size_y);
    auto cores = grid_to_cores(CoreCoord(0, 0), CoreCoord(grid_size_x - 1, grid_size_y - 1), row_wise);
    cores.resize(num_cores);
    return cores;
}

inline std::vector<CoreCoord> corerange_to_cores(const CoreRangeSet& set,
                                                 std::optional<uint32_t> max_cores = std::nullopt,
                                                 bool row_wise = false) {
    std::vector<CoreCoord> cores;
    for (const CoreRange& range : set.ranges())
        for (CoreCoord core : grid_to_cores(range.start_coord, range.end_coord, row_wise))
            if (!max_cores || cores.size() < *max_cores) cores.push_back(core);
    return cores;
}

}  // namespace tt::tt_metal

using tt::tt_metal::CoreCoord;
using tt::tt_metal::CoreRange;
using tt::tt_metal::corerange_to_cores;
using tt::tt_metal::CoreRangeSet;
using tt::tt_metal::grid_to_cores;

template <>
struct std::hash<CoreCoord> {
    size_t operator()(const CoreCoord& core) const { return core.x << 16 ^ core.y; }
};

template <>
struct std::hash<CoreRange> {
    size_t operator()(const CoreRange& range) const {
        return hash<CoreCoord>()(range.start_coord) << 32 ^ hash<CoreCoord>()(range.end_coord);
    }
};
