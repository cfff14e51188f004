// The data formats that SrcA, SrcB and the packer are set to, and the packer's other settings.
#pragma once

#include <drykernel/compute/threads.h>

namespace ckernel {

template <auto... Options>
void compute_kernel_hw_startup(uint32_t in0, uint32_t in1, uint32_t out) {
    constexpr bool reversed = engine::option(SrcOrder::Regular, Options...) == SrcOrder::Reverse;
    engine::unpack("unpack_start", reversed ? in1 : in0, reversed ? in0 : in1);
    engine::pack("pack_start", out);
}

inline void compute_kernel_hw_startup(uint32_t in, uint32_t out) { compute_kernel_hw_startup(in, in, out); }

template <auto...>
void reconfig_data_format_srca(uint32_t cb) {
    engine::unpack("unpack_reconfigure", 0, cb, engine::no_cb);
}

template <auto...>
void reconfig_data_format_srca(uint32_t old_cb, uint32_t cb) {
    engine::unpack("unpack_reconfigure", 0, cb, old_cb);
}

template <auto...>
void reconfig_data_format_srcb(uint32_t cb) {
    engine::unpack("unpack_reconfigure", 1, cb, engine::no_cb);
}

template <auto...>
void reconfig_data_format_srcb(uint32_t old_cb, uint32_t cb) {
    engine::unpack("unpack_reconfigure", 1, cb, old_cb);
}

template <auto... Options>
void reconfig_data_format(uint32_t in0, uint32_t in1) {
    constexpr bool reversed = engine::option(SrcOrder::Regular, Options...) == SrcOrder::Reverse;
    reconfig_data_format_srca(reversed ? in1 : in0);
    reconfig_data_format_srcb(reversed ? in0 : in1);
}

template <auto... Options>
void reconfig_data_format(uint32_t old_in0, uint32_t in0, uint32_t old_in1, uint32_t in1) {
    constexpr bool reversed = engine::option(SrcOrder::Regular, Options...) == SrcOrder::Reverse;
    reconfig_data_format_srca(reversed ? old_in1 : old_in0, reversed ? in1 : in0);
    reconfig_data_format_srcb(reversed ? old_in0 : old_in1, reversed ? in0 : in1);
}

template <auto...>
void pack_reconfig_data_format(uint32_t cb) {
    engine::pack("pack_reconfigure", cb, engine::no_cb);
}

template <auto...>
void pack_reconfig_data_format(uint32_t old_cb, uint32_t cb) {
    engine::pack("pack_reconfigure", cb, old_cb);
}

inline void pack_init(uint32_t) { engine::pack("pack_set_untilizing", false); }
inline void pack_reconfig_l1_acc(uint32_t on) { engine::pack("pack_set_accumulation", on); }

inline void pack_relu_config(ReluConfig config) {
    engine::pack("pack_set_relu", config.get_mode(), config.get_threshold());
}

inline void pack_relu_config(uint32_t word) { pack_relu_config(ReluConfig::from_packed(word)); }

template <bool chosen_slot = false, auto...>
void pack_tile(uint32_t dst, uint32_t cb, uint32_t slot = 0) {
    engine::pack("pack_tile", dst, cb, chosen_slot ? int64_t{slot} : -1);
}

template <auto...>
void pack_block(uint32_t first_dst, uint32_t cb, uint32_t count) {
    for (uint32_t n = 0; n < count; ++n) pack_tile(first_dst + n, cb);
}

}  // namespace ckernel
