// `unpack_dst_format[cb]`: what a CB's tiles are once unpacked. It follows the CBs' formats and the modes.
#pragma once

namespace drykernel::compute {

struct SourceFormats {
    constexpr uint32_t operator[](uint32_t cb) const {
        if (get_dataformat(cb) != DataFormat::Float32) return unpack_src_format[cb];
        if (!DST_ACCUM_MODE) return uint32_t(DataFormat::Float16_b);
        return uint32_t(unpacked_to_dst >> cb & 1 ? DataFormat::Float32 : DataFormat::Tf32);
    }
};

}  // namespace drykernel::compute

constexpr drykernel::compute::SourceFormats unpack_dst_format;
