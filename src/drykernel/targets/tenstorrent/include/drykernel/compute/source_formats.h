// The tables, by CB, of what the unpacker makes of its tiles. They follow the CBs' formats and the modes.
#pragma once

namespace drykernel::compute {

constexpr uint32_t source_format(uint32_t cb) {
    if (get_dataformat(cb) != DataFormat::Float32) return unpack_src_format[cb];
    if (!DST_ACCUM_MODE) return uint32_t(DataFormat::Float16_b);
    return uint32_t(unpacked_to_dst >> cb & 1 ? DataFormat::Float32 : DataFormat::Tf32);
}

template <auto Entry>
struct ByCb {
    constexpr uint32_t operator[](uint32_t cb) const { return Entry(cb); }
};

constexpr uint32_t face_rows(uint32_t cb) { return std::min(unpack_tile_r_dim[cb], ckernel::FACE_R_DIM); }
constexpr bool is_low(uint32_t cb) { return unpack_tile_r_dim[cb] < ckernel::TILE_R_DIM; }
constexpr bool is_narrow(uint32_t cb) { return unpack_tile_c_dim[cb] < ckernel::TILE_C_DIM; }

}  // namespace drykernel::compute

constexpr drykernel::compute::ByCb<drykernel::compute::source_format> unpack_dst_format;
constexpr drykernel::compute::ByCb<get_tile_num_faces> unpack_tile_num_faces;
constexpr drykernel::compute::ByCb<drykernel::compute::face_rows> unpack_tile_face_r_dim;
constexpr drykernel::compute::ByCb<drykernel::compute::is_low> unpack_partial_face;
constexpr drykernel::compute::ByCb<drykernel::compute::is_narrow> unpack_narrow_tile;
