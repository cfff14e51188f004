// What depends on one kernel's compile-time arguments, defines and CB formats. It follows their definitions.
#pragma once

template <uint32_t index>
constexpr uint32_t get_ct_arg() {
    static_assert(index < kernel_compile_time_args.size(), "the host has not set this compile-time argument");
    return kernel_compile_time_args[index];
}
#define get_compile_time_arg_val(index) get_ct_arg<index>()

#ifdef COMPILE_FOR_TRISC
constexpr uint32_t cb_addr_shift = 4;
#else
constexpr uint32_t cb_addr_shift = 0;
#endif

namespace tensix {

const uint32_t CB_ADDRESS_SHIFT = cb_addr_shift;

// Not constexpr, so that a constant expression that reaches it fails with this name in its message.
inline uint32_t the_host_has_not_set_this_named_compile_time_argument() {
    drykernel::call("failed_assertion", "the host has set this named compile-time argument");
    return 0;
}

constexpr bool same_text(const char* a, const char* b) {
    while (*a && *a == *b) ++a, ++b;
    return *a == *b;
}

constexpr uint32_t word_or_zero(uint32_t index) {
    return index < kernel_compile_time_args.size() ? kernel_compile_time_args[index] : 0;
}

template <auto member>
struct FormatColumn {
    constexpr uint32_t operator[](uint32_t cb) const { return cb_formats[cb].*member; }
};

}  // namespace tensix

constexpr uint32_t get_named_compile_time_arg_val(const char* name) {
    for (const tensix::NamedArgument& each : tensix::named_arguments)
        if (each.name && tensix::same_text(each.name, name)) return each.value;
    return tensix::the_host_has_not_set_this_named_compile_time_argument();
}

#define DATA_FORMATS_DEFINED
constexpr tensix::FormatColumn<&tensix::PageFormat::data_format> unpack_src_format, pack_dst_format;
constexpr tensix::FormatColumn<&tensix::PageFormat::tile_bytes> unpack_tile_size, pack_tile_size;
constexpr tensix::FormatColumn<&tensix::PageFormat::rows> unpack_tile_r_dim, pack_tile_r_dim;
constexpr tensix::FormatColumn<&tensix::PageFormat::columns> unpack_tile_c_dim, pack_tile_c_dim;

constexpr int32_t get_tile_size(uint32_t cb) { return unpack_tile_size[cb]; }
constexpr DataFormat get_dataformat(uint32_t cb) { return DataFormat(unpack_src_format[cb]); }
constexpr uint32_t get_tile_hw(uint32_t cb) { return unpack_tile_r_dim[cb] * unpack_tile_c_dim[cb]; }
constexpr uint32_t get_tile_num_faces(uint32_t cb) {
    return (unpack_tile_r_dim[cb] + 15) / 16 * (unpack_tile_c_dim[cb] / 16);
}

// The words that the host's `TensorAccessorArgs` added: flags, in newer hosts the page size, and for a
// sharded buffer its rank, its number of banks, two shapes, and the banks, two to a word.
template <uint32_t offset, uint32_t common_offset = 0>
struct TensorAccessorArgs {
    static constexpr bool is_sharded = get_ct_arg<offset>() & 1, is_dram = get_ct_arg<offset>() & 2;
    static constexpr uint32_t AlignedPageSize =
        tensix::accessor_page_sizes ? tensix::word_or_zero(offset + 1) : 0;
    static constexpr uint32_t shapes_offset = offset + 3 + tensix::accessor_page_sizes;
    static constexpr uint32_t RankCT = is_sharded ? tensix::word_or_zero(shapes_offset - 2) : 0;
    static constexpr uint32_t NumBanksCT = is_sharded ? tensix::word_or_zero(shapes_offset - 1) : 0;

    constexpr TensorAccessorArgs() = default;
    constexpr explicit TensorAccessorArgs(uint32_t) {}

    static constexpr uint32_t get_rank() { return RankCT; }
    static constexpr uint32_t get_num_banks() { return NumBanksCT; }
    static constexpr uint32_t get_aligned_page_size() { return AlignedPageSize; }
    static constexpr uint32_t next_compile_time_args_offset() {
        return is_sharded ? shapes_offset + 2 * RankCT + (NumBanksCT + 1) / 2 : shapes_offset - 2;
    }
    static constexpr uint32_t num_compile_time_args() { return next_compile_time_args_offset() - offset; }
    static constexpr uint32_t num_common_runtime_args() { return 0; }
    static constexpr uint32_t next_common_runtime_args_offset() { return common_offset; }
};

template <uint32_t count, uint32_t offset>
constexpr auto make_tensor_accessor_args_tuple() {
    if constexpr (count == 0) {
        return std::tuple<>();
    } else {
        constexpr TensorAccessorArgs<offset> first;
        return std::tuple_cat(
            std::make_tuple(first),
            make_tensor_accessor_args_tuple<count - 1, first.next_compile_time_args_offset()>());
    }
}

#ifdef NOC_INDEX
constexpr uint8_t noc_index = NOC_INDEX, noc_mode = NOC_MODE;
#endif

#if defined(NOC_INDEX) && NOC_INDEX == 0
#define DPRINT_DATA0(...) TENSIX_PRINT_EITHER(__VA_ARGS__)
#else
#define DPRINT_DATA0(...)
#endif
#define DEVICE_PRINT_DATA0 DPRINT_DATA0
#if defined(NOC_INDEX) && NOC_INDEX == 1
#define DPRINT_DATA1(...) TENSIX_PRINT_EITHER(__VA_ARGS__)
#else
#define DPRINT_DATA1(...)
#endif
#define DEVICE_PRINT_DATA1 DPRINT_DATA1
#if defined(TRISC_UNPACK)
#define DPRINT_UNPACK(...) TENSIX_PRINT_EITHER(__VA_ARGS__)
#else
#define DPRINT_UNPACK(...)
#endif
#define DEVICE_PRINT_UNPACK DPRINT_UNPACK
#if defined(TRISC_MATH)
#define DPRINT_MATH(...) TENSIX_PRINT_EITHER(__VA_ARGS__)
#else
#define DPRINT_MATH(...)
#endif
#define DEVICE_PRINT_MATH DPRINT_MATH
#if defined(TRISC_PACK)
#define DPRINT_PACK(...) TENSIX_PRINT_EITHER(__VA_ARGS__)
#else
#define DPRINT_PACK(...)
#endif
#define DEVICE_PRINT_PACK DPRINT_PACK

// A processor's own accesses are always in order here, so a fence in inline assembly has nothing to do.
asm(".macro fence arguments:vararg\n.endm");
