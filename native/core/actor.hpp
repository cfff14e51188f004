// An actor that works alone, on whole ranges at a time: the host, a stream, a transfer.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/shadow.hpp"

namespace dk {

// The bytes of a strided array. A position counts its bytes with the elements laid end to end in C order.
class Footprint {
  public:
    Footprint(int64_t offset, std::vector<int64_t> shape, std::vector<int64_t> strides, int64_t item_bytes);

    bool within(const Region& region) const;
    int64_t offset() const { return offset_; }
    uint64_t size_bytes() const { return size_; }

    // Calls visit(offset, length, position) for each contiguous run.
    template <typename Visit>
    void each_run(Visit visit) const {
        std::vector<int64_t> index(shape_.size());
        int64_t offset = offset_;
        for (uint64_t position = 0; position < size_; position += run_bytes_) {
            visit(offset, run_bytes_, position);
            for (size_t axis = shape_.size(); axis-- > 0;) {
                offset += strides_[axis];
                if (++index[axis] < shape_[axis]) break;
                offset -= strides_[axis] * shape_[axis];
                index[axis] = 0;
            }
        }
    }

  private:
    int64_t offset_;
    std::vector<int64_t> shape_, strides_;
    uint64_t run_bytes_, size_;
};

// Start and stop positions, alternating and ascending.
using Ranges = std::vector<int64_t>;

enum class Scan { undefined, unwritten, written_since, rewritten };
Ranges scan(const Region& region, const Footprint& footprint, Scan what, Tick since);

// The doubt of knowledge that was released in full, but awaits its receiver's fence.
constexpr uint32_t UNFENCED = UINT32_MAX;

Order order_by(const Knowledge& knowledge, const Owner& owner, Stamp earlier);

class Actor final : public Accessor {
  public:
    explicit Actor(std::shared_ptr<Shadow> owner) : shadow(std::move(owner)), id(shadow->num_actors++) {}

    void begin(uint32_t next_job) {
        job = next_job;
        tick_ = 0;
    }
    Knowledge release();
    void acquire(const Knowledge& released, uint32_t doubt);

    // Returns the undefined positions.
    Ranges read(Region& region, const Footprint& footprint, uint32_t site);
    // False if the access is impossible, and must not be made.
    bool write(Region& region, const Footprint& footprint, uint32_t site, const uint8_t* values,
               const Ranges& undefined, bool counted);
    bool update(Region& region, const Footprint& footprint, uint32_t site);

    // Stores contiguous bytes. Undefined ones count as written too: they are padding that was passed on.
    void store(Region& region, uint64_t offset, const uint8_t* values, uint64_t size, uint32_t site,
               const Ranges& undefined);
    // Whether it has, for sure or not, what `other` released as `released`.
    bool has_acquired(const Knowledge& released, const Actor& other) const {
        Tick known = std::max(knowledge_.sure.at(other.id).tick, knowledge_.doubtful.at(other.id).tick);
        return known >= released.sure.at(other.id).tick;
    }

    Order order_after(Stamp earlier) const override;
    Stamp floor() const override { return stamp_at(knowledge_.floor); }
    Owner owner() const override { return {id, job, 0, 0}; }
    FaultLog& log() override { return shadow->log; }

    const std::shared_ptr<Shadow> shadow;
    const uint32_t id;
    uint32_t job = 0;

  private:
    Stamp stamp(uint32_t site);
    bool possible(Region& region, const Footprint& footprint, uint32_t site, Action action);

    Knowledge knowledge_;
    Tick tick_ = 0;  // 0 when the next access needs a new one.
};

}  // namespace dk
