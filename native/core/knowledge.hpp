// Knowledge as a value, for machines whose hand-overs are more than a release and an acquire.
#pragma once

#include <cstdint>
#include <vector>

#include "core/clock.hpp"

namespace dk {

Knowledge joined(Knowledge known, const Knowledge& other);
// What `other` adds is known only if the edge that `doubt` names holds.
Knowledge joined_in_doubt(Knowledge known, const Knowledge& other, uint32_t doubt);
// What `actor` did from tick `since` on is known only in doubt.
Knowledge doubting(Knowledge known, uint32_t actor, Tick since, uint32_t doubt);
// Adds what is known whichever of the `offers` are taken, given that their weights reach `needed`.
Knowledge joined_quorum(Knowledge known, const std::vector<Knowledge>& offers,
                        const std::vector<int64_t>& weights, int64_t needed);

}  // namespace dk
