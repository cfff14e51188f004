// One access, as shadow memory remembers it.
//
//   63        31 30    21 20    5 4    3      2      1     0
//  |    tick    |  lane  |  site |  mode | undefined | count |
//
// The tick says when and, through the History, who. The lane tells apart the members of a team that share
// ticks (a GPU block's threads). The last two fields describe the value that a write left behind. Stamps
// compare as their ticks do, and tick 0 precedes everything.
#pragma once

#include <cstdint>

namespace dk {

using Stamp = uint64_t;
using Tick = uint64_t;

enum class Mode : uint8_t { plain, team_atomic, atomic };

constexpr int TICK_SHIFT = 31, LANE_SHIFT = 21, SITE_SHIFT = 5, MODE_SHIFT = 3;
constexpr uint32_t MAX_LANES = 1 << 10, MAX_SITES = 1 << 16;
constexpr Tick MAX_TICK = Tick{1} << 33;
constexpr Stamp LANE_BITS = Stamp{MAX_LANES - 1} << LANE_SHIFT;
constexpr Stamp SITE_BITS = Stamp{MAX_SITES - 1} << SITE_SHIFT;
constexpr Stamp MODE_BITS = Stamp{3} << MODE_SHIFT;
constexpr Stamp UNDEFINED = 4;
constexpr Stamp UPDATE =
    4;  // The same bit where a stamp is no plain write: it was an atomic update, not a read.
constexpr Stamp COUNT_BITS = 3;
// Lanes that differ only below this many bits are neighbours (a warp): the likeliest to be ordered.
constexpr int NEIGHBOUR_BITS = 5;

constexpr Stamp stamp_at(Tick tick, uint32_t lane = 0) {
    return tick << TICK_SHIFT | Stamp{lane} << LANE_SHIFT;
}
constexpr Stamp site_bits(uint32_t site) { return Stamp{site} << SITE_SHIFT; }
constexpr Stamp mode_bits(Mode mode) { return Stamp(mode) << MODE_SHIFT; }

constexpr Tick tick_of(Stamp stamp) { return stamp >> TICK_SHIFT; }
constexpr uint32_t lane_of(Stamp stamp) { return (stamp & LANE_BITS) >> LANE_SHIFT; }
constexpr uint32_t site_of(Stamp stamp) { return (stamp & SITE_BITS) >> SITE_SHIFT; }
constexpr Mode mode_of(Stamp stamp) { return Mode((stamp & MODE_BITS) >> MODE_SHIFT); }
constexpr uint32_t count_of(Stamp stamp) { return stamp & COUNT_BITS; }

// The write count saturates at 3.
constexpr Stamp next_count(Stamp previous) { return count_of(previous) + (count_of(previous) != COUNT_BITS); }
constexpr bool never_written(Stamp write) { return (write & (UNDEFINED | COUNT_BITS)) == UNDEFINED; }
constexpr bool neighbours(Stamp a, Stamp b) {
    return ((a ^ b) & LANE_BITS) >> (LANE_SHIFT + NEIGHBOUR_BITS) == 0;
}

}  // namespace dk
