#include "core/actor.hpp"

#include <cstring>

namespace dk {
namespace {

void extend(Ranges& ranges, int64_t start, int64_t length) {
    if (!ranges.empty() && ranges.back() == start)
        ranges.back() += length;
    else
        ranges.insert(ranges.end(), {start, start + length});
}

bool matches(Stamp write, Scan what, Tick since) {
    switch (what) {
        case Scan::undefined:
            return write & UNDEFINED;
        case Scan::unwritten:
            return never_written(write);
        case Scan::written_since:
            return count_of(write) > 0 && tick_of(write) >= since;
        case Scan::rewritten:
            return count_of(write) > 1;
    }
    return false;
}

}  // namespace

Footprint::Footprint(int64_t offset, std::vector<int64_t> shape, std::vector<int64_t> strides,
                     int64_t item_bytes)
    : offset_(offset),
      shape_(std::move(shape)),
      strides_(std::move(strides)),
      run_bytes_(item_bytes),
      size_(item_bytes) {
    if (shape_.size() != strides_.size()) throw std::invalid_argument("shape and strides differ in length");
    for (int64_t extent : shape_) size_ *= extent;
    while (!shape_.empty() && (shape_.back() == 1 || strides_.back() == int64_t(run_bytes_))) {
        run_bytes_ *= shape_.back();
        shape_.pop_back();
        strides_.pop_back();
    }
}

bool Footprint::within(const Region& region) const {
    int64_t low = offset_, high = offset_ + run_bytes_;
    for (size_t axis = 0; axis < shape_.size(); ++axis)
        (strides_[axis] < 0 ? low : high) += strides_[axis] * (shape_[axis] - 1);
    return size_ == 0 || (low >= 0 && high <= int64_t(region.size));
}

Ranges scan(const Region& region, const Footprint& footprint, Scan what, Tick since) {
    if (!footprint.within(region)) throw std::out_of_range("the view lies outside its region");
    Ranges found;
    footprint.each_run([&](uint64_t start, uint64_t length, uint64_t position) {
        region.each_write(start, length, [&](uint64_t offset, uint64_t size, Stamp write) {
            if (matches(write, what, since)) extend(found, position + (offset - start), size);
        });
    });
    return found;
}

Order order_by(const Knowledge& knowledge, const Owner& owner, Stamp earlier) {
    Tick tick = tick_of(earlier);
    auto look_up = [&](const Clock& clock) {
        Clock::Entry entry = clock.at(owner.actor);
        if (entry.tick <= tick && owner.team) entry = clock.at(team_key(owner.team));
        if (entry.tick <= tick && owner.team) entry = clock.at(lane_key(owner.team, lane_of(earlier)));
        return Order{entry.tick > tick, entry.doubt};
    };
    if (knowledge.sure && look_up(knowledge.sure).known) return {true, 0};
    Order order = knowledge.doubtful ? look_up(knowledge.doubtful) : Order{false, 0};
    if (order.known && !order.doubt) order.doubt = UNFENCED;
    return order;
}

Knowledge Actor::release() {
    knowledge_.sure.raise(id, shadow->history.next());
    shadow->history.raise_floor(knowledge_);
    tick_ = 0;
    return knowledge_;
}

void Actor::acquire(const Knowledge& released, uint32_t doubt) {
    knowledge_.doubtful.join(released.doubtful);
    if (doubt) {
        knowledge_.doubtful.join(released.sure.beyond(knowledge_.sure).doubted(doubt));
    } else {
        knowledge_.sure.join(released.sure);
        knowledge_.floor = std::max(knowledge_.floor, released.floor);
    }
}

Order Actor::order_after(Stamp earlier) const {
    if (tick_of(earlier) < knowledge_.floor) return {true, 0};
    Owner other = shadow->history.owner_of(tick_of(earlier));
    return other.actor == id ? Order{true, 0} : order_by(knowledge_, other, earlier);
}

Stamp Actor::stamp(uint32_t site) {
    if (site >= MAX_SITES) throw std::out_of_range("no such site");
    shadow->check_time_left();
    if (!tick_) tick_ = shadow->history.advance(owner());
    return stamp_at(tick_) | site_bits(site);
}

bool Actor::possible(Region& region, const Footprint& footprint, uint32_t site, Action action) {
    if (!region.freed && footprint.within(region)) return true;
    FaultKind kind = region.freed ? FaultKind::use_after_free : FaultKind::past_region;
    log().add(
        region.occurrence(kind, *this, stamp(site), action, footprint.offset(), footprint.size_bytes()));
    return false;
}

Ranges Actor::read(Region& region, const Footprint& footprint, uint32_t site) {
    if (!possible(region, footprint, site, Action::read)) return {};
    Stamp now = stamp(site);
    uint64_t undefined_bytes = 0;
    footprint.each_run([&](uint64_t offset, uint64_t length, uint64_t) {
        undefined_bytes += region.read(*this, now, offset, length).num_bytes;
    });
    return undefined_bytes ? scan(region, footprint, Scan::undefined, 0) : Ranges{};
}

bool Actor::write(Region& region, const Footprint& footprint, uint32_t site, const uint8_t* values,
                  const Ranges& undefined, bool counted) {
    if (!possible(region, footprint, site, Action::write)) return false;
    Stamp now = stamp(site);
    size_t bound = 0;  // Odd while inside an undefined range.
    footprint.each_run([&](uint64_t offset, uint64_t length, uint64_t position) {
        for (int64_t at = position, end = position + length; at < end;) {
            while (bound < undefined.size() && undefined[bound] <= at) ++bound;
            int64_t stop = bound < undefined.size() ? std::min(end, undefined[bound]) : end;
            bool is_undefined = bound % 2;
            region.write(*this, now, offset + (at - position), stop - at,
                         {is_undefined, counted && !is_undefined, values ? values + at : nullptr});
            at = stop;
        }
    });
    ++memory_changes;
    return true;
}

void Actor::store(Region& region, uint64_t offset, const uint8_t* values, uint64_t size, uint32_t site,
                  const Ranges& undefined) {
    if (!possible(region, Footprint(offset, {}, {}, size), site, Action::write)) return;
    Stamp now = stamp(site);
    uint64_t at = 0;
    for (size_t bound = 0; at < size; ++bound) {
        uint64_t stop = bound < undefined.size() ? std::clamp<uint64_t>(undefined[bound], at, size) : size;
        region.write(*this, now, offset + at, stop - at, {bound % 2 == 1, true, values + at});
        at = stop;
    }
    std::memmove(reinterpret_cast<uint8_t*>(region.address) + offset, values, size);
    ++memory_changes;
}

bool Actor::update(Region& region, const Footprint& footprint, uint32_t site) {
    if (!possible(region, footprint, site, Action::update)) return false;
    Stamp now = stamp(site) | mode_bits(Mode::atomic);
    footprint.each_run(
        [&](uint64_t offset, uint64_t length, uint64_t) { region.update(*this, now, offset, length); });
    ++memory_changes;
    return true;
}

}  // namespace dk
