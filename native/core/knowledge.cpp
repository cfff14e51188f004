#include "core/knowledge.hpp"

#include <algorithm>
#include <stdexcept>

namespace dk {
namespace {

struct Offer {
    Clock::Entry entry;
    int64_t weight;
};

// The least that any offers of the needed weight know: that of the set which knows least.
Clock::Entry guaranteed(std::vector<Offer>& offers, int64_t needed) {
    std::stable_sort(offers.begin(), offers.end(),
                     [](const Offer& a, const Offer& b) { return a.entry.tick < b.entry.tick; });
    for (const Offer& offer : offers)
        if ((needed -= offer.weight) <= 0) return offer.entry;
    return {};
}

}  // namespace

Knowledge joined(Knowledge known, const Knowledge& other) {
    known.sure.join(other.sure);
    known.doubtful.join(other.doubtful);
    known.floor = std::max(known.floor, other.floor);
    return known;
}

Knowledge joined_in_doubt(Knowledge known, const Knowledge& other, uint32_t doubt) {
    known.doubtful.join(other.doubtful);
    known.doubtful.join(other.sure.beyond(known.sure).doubted(doubt));
    return known;
}

Knowledge doubting(Knowledge known, uint32_t actor, Tick since, uint32_t doubt) {
    Tick tick = known.sure.at(actor).tick;
    if (tick <= since) return known;
    known.sure = known.sure.capped(actor, since);
    known.doubtful = known.doubtful.capped(actor, tick - 1);
    known.doubtful.join(Clock(actor, tick, doubt));
    known.floor = std::min(known.floor, std::max<Tick>(since, 1));
    return known;
}

Knowledge joined_quorum(Knowledge known, const std::vector<Knowledge>& offers,
                        const std::vector<int64_t>& weights, int64_t needed) {
    if (offers.size() != weights.size()) throw std::invalid_argument("each offer needs one weight");
    Clock all;
    for (const Knowledge& offer : offers) {
        all.join(offer.sure);
        all.join(offer.doubtful);
    }
    std::vector<uint64_t> keys;
    all.beyond(known.sure).list_keys(keys);
    std::vector<Offer> sure(offers.size()), either(offers.size());
    for (uint64_t key : keys) {
        for (size_t at = 0; at < offers.size(); ++at) {
            Clock::Entry certain = offers[at].sure.at(key), doubted = offers[at].doubtful.at(key);
            sure[at] = {certain, weights[at]};
            either[at] = {doubted.tick > certain.tick ? doubted : certain, weights[at]};
        }
        Clock::Entry certain = guaranteed(sure, needed), likely = guaranteed(either, needed);
        if (certain.tick) known.sure.raise(key, certain.tick);
        if (likely.tick <= certain.tick) continue;
        for (const Offer& offer : either)
            if (!likely.doubt && offer.entry.tick >= likely.tick) likely.doubt = offer.entry.doubt;
        known.doubtful.join(Clock(key, likely.tick, likely.doubt));
    }
    return known;
}

}  // namespace dk
