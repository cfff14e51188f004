// Reordering matrices between rows, tiles, and tiles of faces.
#pragma once

#include "numbers.hpp"

enum class TensorLayoutType { LIN_ROW_MAJOR, TILED_SWIZZLED, TILED_NFACES };
using PhysicalSize = std::array<uint32_t, 2>;

namespace drykernel::host {

struct Tiling {
    size_t columns;
    PhysicalSize tile, face;

    size_t position(TensorLayoutType layout, size_t row, size_t column) const {
        if (layout == TensorLayoutType::LIN_ROW_MAJOR) return row * columns + column;
        size_t y = row % tile[0], x = column % tile[1];
        size_t start = (row - y) * columns + (column - x) * tile[0];
        if (layout == TensorLayoutType::TILED_SWIZZLED) return start + y * tile[1] + x;
        size_t face_y = y % face[0], face_x = x % face[1];
        return start + (y - face_y) * tile[1] + (x - face_x) * face[0] + face_y * face[1] + face_x;
    }

    // Matrices that follow one another are simply more rows. A face's row stays in one piece.
    void convert(const void* source, void* target, size_t count, size_t item_bytes, size_t rows,
                 TensorLayoutType from, TensorLayoutType to) const {
        require(rows && columns && rows % tile[0] == 0 && columns % tile[1] == 0,
                "a {}x{} matrix is no whole number of {}x{} tiles", rows, columns, tile[0], tile[1]);
        require(count && count % (rows * columns) == 0, "{} values are no whole number of {}x{} matrices",
                count, rows, columns);
        for (size_t row = 0; row < count / columns; ++row)
            for (size_t column = 0; column < columns; column += face[1])
                std::memcpy(static_cast<char*>(target) + position(to, row, column) * item_bytes,
                            static_cast<const char*>(source) + position(from, row, column) * item_bytes,
                            face[1] * item_bytes);
    }
};

}  // namespace drykernel::host

template <class T>
std::vector<T> convert_layout(ttsl::Span<const T> values, const PhysicalSize& shape, TensorLayoutType from,
                              TensorLayoutType to, std::optional<PhysicalSize> tile = std::nullopt,
                              std::optional<PhysicalSize> face = std::nullopt) {
    std::vector<T> result(values.size());
    drykernel::host::Tiling{shape[1], tile.value_or(PhysicalSize{32, 32}),
                            face.value_or(PhysicalSize{16, 16})}
        .convert(values.data(), result.data(), values.size(), sizeof(T), shape[0], from, to);
    return result;
}

template <class T, class Shape>
requires(!std::is_same_v<Shape, PhysicalSize>) std::vector<T> convert_layout(
    ttsl::Span<const T> values, const Shape& shape, TensorLayoutType from, TensorLayoutType to,
    std::optional<PhysicalSize> tile = std::nullopt, std::optional<PhysicalSize> face = std::nullopt) {
    drykernel::host::require(shape.size() >= 2, "a shape needs at least two axes");
    PhysicalSize matrix{shape[shape.size() - 2], shape[shape.size() - 1]};
    return convert_layout(values, matrix, from, to, tile, face);
}

#define DRYKERNEL_REORDERING(name, from, to)                                                  \
    template <class T>                                                                        \
    std::vector<T> name(const std::vector<T>& values, uint32_t rows, uint32_t columns) {      \
        return convert_layout<T>(values, PhysicalSize{rows, columns}, TensorLayoutType::from, \
                                 TensorLayoutType::to);                                       \
    }
DRYKERNEL_REORDERING(tilize_nfaces, LIN_ROW_MAJOR, TILED_NFACES)
DRYKERNEL_REORDERING(untilize_nfaces, TILED_NFACES, LIN_ROW_MAJOR)
DRYKERNEL_REORDERING(tilize_swizzled, LIN_ROW_MAJOR, TILED_SWIZZLED)
DRYKERNEL_REORDERING(untilize_swizzled, TILED_SWIZZLED, LIN_ROW_MAJOR)
#undef DRYKERNEL_REORDERING

template <class T>
std::vector<T> convert_layout_tile_swizzled_to_tile_nfaces(ttsl::Span<const T> tiles) {
    return convert_layout(tiles, PhysicalSize{32, 32}, TensorLayoutType::TILED_SWIZZLED,
                          TensorLayoutType::TILED_NFACES);
}

template <class T>
std::vector<T> convert_layout_tile_nfaces_to_tile_swizzled(ttsl::Span<const T> tiles) {
    return convert_layout(tiles, PhysicalSize{32, 32}, TensorLayoutType::TILED_NFACES,
                          TensorLayoutType::TILED_SWIZZLED);
}

inline uint32_t round_up_to_tile(int value, int tile) { return (value + tile - 1) / tile * tile; }
inline uint32_t round_up_to_mul16(uint32_t value) { return round_up_to_tile(value, 16); }
inline uint32_t round_up_to_mul32(uint32_t value) { return round_up_to_tile(value, 32); }
