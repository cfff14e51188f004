// Logical time. Each tick is handed out once, so the tick in a stamp also says whose access it was.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/clock.hpp"
#include "core/stamp.hpp"

namespace dk {

struct Owner {
    uint32_t actor = 0;
    uint32_t job = 0;
    Tick team = 0;       // The team's first tick, or 0 for an actor that works alone.
    uint64_t index = 0;  // The team's number within its job.
};

// Clock keys. An actor's key is its number.
constexpr uint64_t lane_key(Tick team, uint32_t lane) { return uint64_t{1} << 62 | team << 11 | lane; }
constexpr uint64_t team_key(Tick team) { return lane_key(team, MAX_LANES); }

class History {
  public:
    Tick next() const { return next_; }

    // A new tick for `owner`.
    Tick advance(const Owner& owner) {
        const Run& last = runs_.back();
        if (last.owner.actor != owner.actor || last.owner.job != owner.job || last.owner.team != owner.team ||
            runs_.size() == 1)
            runs_.push_back({next_, owner, 0});
        return next_++;
    }

    // The latest team has ended. If it is just like those before it, one run stands for them all.
    void fold_last_team() {
        if (runs_.size() < 3) return;
        Run &last = runs_.back(), &before = runs_[runs_.size() - 2];
        Tick length = next_ - last.first, gap = last.first - before.first;
        bool whole = last.owner.team == last.first && before.owner.team == before.first;
        if (!whole || last.owner.actor != before.owner.actor || last.owner.job != before.owner.job) return;
        if (length != (before.ticks_per_team ? before.ticks_per_team : gap)) return;
        if (last.owner.index != before.owner.index + gap / length) return;
        before.ticks_per_team = length;
        runs_.pop_back();
    }

    Owner owner_of(Tick tick) const {
        const Run& run = runs_[run_at(tick)];
        Owner owner = run.owner;
        if (run.ticks_per_team) {
            uint64_t later = (tick - run.first) / run.ticks_per_team;
            owner.team += later * run.ticks_per_team;
            owner.index += later;
        }
        return owner;
    }

    // 3 for different actors, 2 for different teams, 1 within a team, 0 for neighbouring lanes.
    int distance(Stamp a, Stamp b) const {
        if (tick_of(a) != tick_of(b)) {
            Owner first = owner_of(tick_of(a)), second = owner_of(tick_of(b));
            if (first.actor != second.actor) return 3;
            if (first.team != second.team) return 2;
        }
        return !neighbours(a, b);
    }

    void raise_floor(Knowledge& knowledge) const {
        for (size_t at = run_at(knowledge.floor); at < runs_.size(); ++at) {
            Tick known = std::min(knowledge.sure.at(runs_[at].owner.actor).tick, end_of(at));
            knowledge.floor = std::max(knowledge.floor, known);
            if (knowledge.floor < end_of(at)) return;
        }
    }

  private:
    struct Run {
        Tick first;
        Owner owner;
        Tick ticks_per_team;
    };

    Tick end_of(size_t at) const { return at + 1 < runs_.size() ? runs_[at + 1].first : next_; }

    size_t run_at(Tick tick) const {
        for (size_t at : recent_)
            if (at < runs_.size() && runs_[at].first <= tick && tick < end_of(at)) return at;
        auto after = std::upper_bound(runs_.begin(), runs_.end(), tick,
                                      [](Tick wanted, const Run& run) { return wanted < run.first; });
        return recent_[++lookups_ % 4] = after - runs_.begin() - 1;
    }

    std::vector<Run> runs_{{0, {}, 0}};
    Tick next_ = 1;
    mutable size_t recent_[4] = {}, lookups_ = 0;
};

}  // namespace dk
