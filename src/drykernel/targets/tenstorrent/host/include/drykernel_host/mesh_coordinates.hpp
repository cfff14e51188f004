// Shapes of meshes and places in them. Only meshes of one device can be opened.
#pragma once

#include "logging.hpp"

namespace drykernel::host {

class Axes {
  public:
    explicit Axes(uint32_t a) : values_{a} {}
    Axes(uint32_t a, uint32_t b) : values_{a, b} {}
    Axes(uint32_t a, uint32_t b, uint32_t c) : values_{a, b, c} {}
    explicit Axes(std::span<const uint32_t> values) : values_(values.begin(), values.end()) {}

    size_t dims() const { return values_.size(); }
    uint32_t operator[](int axis) const { return values_.at(axis < 0 ? axis + dims() : axis); }
    uint32_t& operator[](int axis) { return values_.at(axis < 0 ? axis + dims() : axis); }
    bool operator==(const Axes&) const = default;
    bool operator<(const Axes& other) const { return values_ < other.values_; }

  protected:
    std::vector<uint32_t> values_;
};

}  // namespace drykernel::host

namespace tt::tt_metal::distributed {

struct MeshShape : drykernel::host::Axes {
    using Axes::Axes;
    size_t mesh_size() const {
        return std::accumulate(values_.begin(), values_.end(), size_t(1), std::multiplies());
    }
    friend std::ostream& operator<<(std::ostream& stream, const MeshShape& shape) {
        return stream << fmt::format("MeshShape({})", shape.values_);
    }
};

struct MeshCoordinate : drykernel::host::Axes {
    using Axes::Axes;
    static MeshCoordinate zero_coordinate(size_t dims) { return MeshCoordinate(std::vector<uint32_t>(dims)); }
    ttsl::Span<const uint32_t> coords() const { return values_; }
    bool is_origin() const {
        for (uint32_t value : values_)
            if (value != 0) return false;
        return true;
    }
    void require_origin() const {
        drykernel::host::require(is_origin(), "the coordinate lies outside the mesh, which has one device");
    }
    friend std::ostream& operator<<(std::ostream& stream, const MeshCoordinate& place) {
        return stream << fmt::format("MeshCoordinate({})", place.values_);
    }
};

class MeshCoordinateRange {
  public:
    MeshCoordinateRange(const MeshCoordinate& start, const MeshCoordinate& end) : start_(start), end_(end) {}
    explicit MeshCoordinateRange(const MeshCoordinate& place) : start_(place), end_(place) {}
    explicit MeshCoordinateRange(const MeshShape& shape)
        : MeshCoordinateRange(MeshCoordinate::zero_coordinate(shape.dims())) {
        for (size_t axis = 0; axis < dims(); ++axis) end_[axis] = shape[axis] - 1;
    }

    size_t dims() const { return start_.dims(); }
    const MeshCoordinate& start_coord() const { return start_; }
    const MeshCoordinate& end_coord() const { return end_; }
    bool operator==(const MeshCoordinateRange&) const = default;

    bool contains(const MeshCoordinate& place) const {
        for (size_t axis = 0; axis < dims(); ++axis)
            if (place[axis] < start_[axis] || place[axis] > end_[axis]) return false;
        return true;
    }

    struct Iterator {
        const MeshCoordinateRange* range;
        MeshCoordinate place;
        const MeshCoordinate& operator*() const { return place; }
        bool operator==(const Iterator& other) const { return place == other.place; }
        Iterator& operator++() {
            for (size_t axis = place.dims() - 1; ++place[axis] > range->end_[axis] && axis > 0; --axis)
                place[axis] = range->start_[axis];
            return *this;
        }
    };
    Iterator begin() const { return {this, start_}; }
    Iterator end() const { return ++Iterator{this, end_}; }

  private:
    MeshCoordinate start_, end_;
};

}  // namespace tt::tt_metal::distributed

template <>
struct std::hash<tt::tt_metal::distributed::MeshCoordinateRange> {
    size_t operator()(const tt::tt_metal::distributed::MeshCoordinateRange& range) const {
        return range.start_coord()[0];
    }
};
