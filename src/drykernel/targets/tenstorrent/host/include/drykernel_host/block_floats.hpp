// Packing tiles of block floats on the host. The arithmetic is that of `oracle/block_floats.py`.
#pragma once

#include "buffers.hpp"
#include "tilize.hpp"

namespace drykernel::host {

inline void require_plain_blocks(bool is_exp_a, const std::optional<tt::tt_metal::Tile>& tile) {
    if (is_exp_a) refuse("a block float with 5-bit exponents");
    if (tile && *tile != tt::tt_metal::Tile()) refuse("packing block floats into tiles other than 32x32");
}

// `row_major` means rows within each tile, where there would else be faces.
template <class Values>
std::vector<uint32_t> pack_blocks(tt::DataFormat format, const Values& values, bool row_major) {
    std::vector<float> floats(values.begin(), values.end());
    require(floats.size() % 1024 == 0, "{} values are no whole number of tiles", floats.size());
    if (row_major) floats = convert_layout_tile_swizzled_to_tile_nfaces<float>(floats);
    std::vector<uint32_t> words(floats.size() / 1024 * tt::tile_size(format) / 4);
    call("pack_block_floats", bytes_of(floats), width_of(format).bits, words.data());
    return words;
}

template <class Float = float>
std::vector<Float> unpack_blocks(tt::DataFormat format, ttsl::Span<const uint32_t> words, bool row_major) {
    require(words.size_bytes() % tt::tile_size(format) == 0, "{} words are no whole number of tiles",
            words.size());
    std::vector<Float> floats(words.size_bytes() / tt::tile_size(format) * 1024);
    call("unpack_block_floats", bytes_of(words), width_of(format).bits, floats.data());
    return row_major ? convert_layout_tile_nfaces_to_tile_swizzled<Float>(floats) : floats;
}

}  // namespace drykernel::host

#define DRYKERNEL_BLOCK_FLOATS(name, format)                                                                \
    template <class T>                                                                                      \
    std::vector<uint32_t> pack_as_##name##_tiles(ttsl::Span<const T> values, bool row_major, bool is_exp_a, \
                                                 const std::optional<tt::tt_metal::Tile>& tile = {}) {      \
        drykernel::host::require_plain_blocks(is_exp_a, tile);                                              \
        return drykernel::host::pack_blocks(tt::DataFormat::format, values, row_major);                     \
    }                                                                                                       \
    inline std::vector<float> unpack_##name##_tiles_into_float_vec(                                         \
        ttsl::Span<const uint32_t> words, bool row_major, bool is_exp_a,                                    \
        const std::optional<tt::tt_metal::Tile>& tile = {}) {                                               \
        drykernel::host::require_plain_blocks(is_exp_a, tile);                                              \
        return drykernel::host::unpack_blocks(tt::DataFormat::format, words, row_major);                    \
    }
DRYKERNEL_BLOCK_FLOATS(bfp8, Bfp8_b)
DRYKERNEL_BLOCK_FLOATS(bfp4, Bfp4_b)
#undef DRYKERNEL_BLOCK_FLOATS
