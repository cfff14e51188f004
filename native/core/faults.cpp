#include "core/faults.hpp"

#include <algorithm>
#include <cstdlib>

namespace dk {
namespace {
constexpr uint64_t BULK_BYTES = 64;
// Far more teams than are ever alive at once, so forgetting them all miscounts next to nothing.
constexpr size_t MAX_TEAMS_REMEMBERED = 1 << 16;
}  // namespace

void FaultLog::add(Occurrence&& occurrence) {
    const Witness &access = occurrence.access, &other = occurrence.other;
    // A race between teams needs another cure than one within a team, so each keeps its example.
    bool across_teams = occurrence.kind <= FaultKind::doubtful_race && access.owner.team != other.owner.team;
    Key key{uint64_t(across_teams) << 56 | uint64_t(occurrence.kind) << 48 | uint64_t(access.action) << 40 |
                uint64_t(other.action) << 32 | access.site << 16 | other.site,
            uint64_t{occurrence.region} << 32 | occurrence.declared};
    auto [entry, fresh] = tallies_.try_emplace(key);
    Tally& tally = entry->second;
    if (fresh) {
        tally.index = faults_.size();
        faults_.push_back({occurrence, 0, 0, 0, occurrence.position});
    }
    Fault& fault = faults_[tally.index];
    int64_t position = occurrence.position, end = position + occurrence.size;

    ++fault.count;
    if (tally.actors.chunks.size() > MAX_TEAMS_REMEMBERED) tally.actors = {};
    fault.num_actors +=
        tally.actors.set(access.owner.team ? access.owner.team : ~uint64_t{access.owner.actor}, access.lane);
    if (occurrence.size >= BULK_BYTES) {
        fault.num_bytes += std::max<int64_t>(end - std::max(position, tally.bulk_end), 0);
        tally.bulk_end = std::max(tally.bulk_end, end);
    } else {
        for (int64_t byte = position; byte < end; ++byte)
            fault.num_bytes += tally.bytes.set(uint64_t(byte) / 4096, uint64_t(byte) % 4096);
    }
    int64_t last = std::max(position, end - 1);
    if (std::llabs(last) > std::llabs(fault.last_position)) fault.last_position = last;
    if (std::llabs(position) < std::llabs(fault.example.position)) fault.example = std::move(occurrence);
}

}  // namespace dk
