// NoC addresses, and the older generators of them. Both NoCs use the same virtual coordinates.
#pragma once

#define NOC_ADDR_LOCAL_BITS 36
#define NOC_ADDR_NODE_ID_BITS 6
#define NOC_ADDR_COORD_SHIFT NOC_ADDR_LOCAL_BITS
#define NOC_X(x) (x)
#define NOC_Y(y) (y)
#define DYNAMIC_NOC_X(noc, x) (x)
#define DYNAMIC_NOC_Y(noc, y) (y)
#define NOC_XY_ENCODING(x, y) (uint32_t(y) << NOC_ADDR_NODE_ID_BITS | uint32_t(x))
#define NOC_XY_ADDR(x, y, address) \
    (uint64_t{NOC_XY_ENCODING(x, y)} << NOC_ADDR_LOCAL_BITS | uint64_t(address))
#define NOC_LOCAL_ADDR_OFFSET(address) ((address) & ((uint64_t{1} << NOC_ADDR_LOCAL_BITS) - 1))
#define NOC_UNICAST_ADDR_X(address) ((address) >> NOC_ADDR_LOCAL_BITS & 63)
#define NOC_UNICAST_ADDR_Y(address) ((address) >> (NOC_ADDR_LOCAL_BITS + NOC_ADDR_NODE_ID_BITS) & 63)

#define NUM_NOCS 2
#define NOC_UNICAST_WRITE_VC 1
#define NOC_MULTICAST_WRITE_VC 4
#define NOC_MAX_TRANSACTION_ID 0xF
#define NOC_MAX_TRANSACTION_ID_COUNT 255
#define NOC_CLEAR_OUTSTANDING_REQ_MASK 0xFFFF
#define NOC_L1_READ_ALIGNMENT_BYTES L1_ALIGNMENT
#define NOC_L1_WRITE_ALIGNMENT_BYTES L1_ALIGNMENT
#define NOC_DRAM_READ_ALIGNMENT_BYTES DRAM_ALIGNMENT
#define NOC_DRAM_WRITE_ALIGNMENT_BYTES L1_ALIGNMENT
#ifdef ARCH_BLACKHOLE
#define NOC_MAX_BURST_SIZE 16384
#else
#define NOC_MAX_BURST_SIZE 8192
#endif

enum NocMode : uint8_t { DM_DEDICATED_NOC, DM_DYNAMIC_NOC };

inline uint64_t get_noc_addr(uint32_t x, uint32_t y, uint32_t address, uint8_t = 0) {
    return NOC_XY_ADDR(x, y, address);
}

inline uint64_t get_noc_addr(uint32_t address, uint8_t = 0) { return NOC_XY_ADDR(my_x[0], my_y[0], address); }

inline uint64_t get_noc_addr_helper(uint32_t xy, uint32_t address) {
    return uint64_t{xy} << NOC_ADDR_LOCAL_BITS | address;
}

inline uint64_t get_noc_multicast_addr(uint32_t x_start, uint32_t y_start, uint32_t x_end, uint32_t y_end,
                                       uint32_t address, uint8_t = 0) {
    return uint64_t{NOC_XY_ENCODING(x_start, y_start)} << 48 | NOC_XY_ADDR(x_end, y_end, address);
}

template <bool DRAM>
uint64_t get_noc_addr_from_bank_id(uint32_t bank, uint32_t address, uint8_t = 0) {
    return drykernel::call<uint64_t>("bank_address", DRAM, bank, address);
}

template <class Generator>
auto get_noc_addr(uint32_t page, const Generator& generator, uint32_t offset = 0, uint8_t noc = 0)
    -> decltype(generator.get_noc_addr(page, offset, noc)) {
    return generator.get_noc_addr(page, offset, noc);
}

template <class T>
constexpr bool has_page_size_v = requires(T generator) {
    generator.page_size;
};
template <class T>
constexpr bool has_get_aligned_page_size_v = requires(T generator) {
    generator.get_aligned_page_size();
};

namespace tensix {

inline uint64_t page_address(bool in_dram, bool sharded, uint32_t base, uint32_t page_bytes, uint32_t page) {
    return drykernel::call<uint64_t>("page_address", in_dram, sharded, base, page_bytes, page);
}

constexpr uint32_t tile_bytes(DataFormat format, uint32_t values) {
    switch (format) {
        case DataFormat::Float32:
        case DataFormat::Tf32:
        case DataFormat::Int32:
        case DataFormat::UInt32:
            return 4 * values;
        case DataFormat::Float16:
        case DataFormat::Float16_b:
        case DataFormat::UInt16:
            return 2 * values;
        case DataFormat::Bfp8:
        case DataFormat::Bfp8_b:
            return values + values / 16;
        case DataFormat::Bfp4:
        case DataFormat::Bfp4_b:
            return values / 2 + values / 16;
        case DataFormat::Bfp2:
        case DataFormat::Bfp2_b:
            return values / 4 + values / 16;
        default:
            return values;
    }
}

// What one whole page's transfer moves.
template <class Generator>
uint32_t page_bytes(const Generator& generator) {
    if constexpr (requires { generator.log_base_2_of_page_size; }) {
        return 1u << generator.log_base_2_of_page_size;
    } else if constexpr (requires { generator.page_size; }) {
        return generator.page_size;
    } else {
        return generator.get_aligned_page_size();
    }
}

}  // namespace tensix

template <bool DRAM>
struct InterleavedAddrGen {
    static constexpr bool is_dram = DRAM;
    uint32_t bank_base_address, page_size;

    uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t = 0) const {
        return tensix::page_address(DRAM, false, bank_base_address, page_size, page) + offset;
    }
};

// Its stride comes from the data format. The page size only says how much a transfer moves.
template <bool DRAM, uint32_t tile_hw = 1024>
struct InterleavedAddrGenFast {
    static constexpr bool is_dram = DRAM;
    uint32_t bank_base_address, page_size;
    DataFormat data_format;

    uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t = 0) const {
        uint32_t stride = tensix::tile_bytes(data_format, tile_hw);
        return tensix::page_address(DRAM, false, bank_base_address, stride, page) + offset;
    }
};

template <bool DRAM>
struct InterleavedPow2AddrGen {
    static constexpr bool is_dram = DRAM;
    uint32_t bank_base_address, log_base_2_of_page_size;

    uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t = 0) const {
        return tensix::page_address(DRAM, false, bank_base_address, 1u << log_base_2_of_page_size, page) +
               offset;
    }
};

// A type of its own, because kernels overload on the two, and no subclass, because they name its fields.
template <bool DRAM>
struct InterleavedPow2AddrGenFast {
    static constexpr bool is_dram = DRAM;
    uint32_t bank_base_address, log_base_2_of_page_size;

    uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t = 0) const {
        return InterleavedPow2AddrGen<DRAM>{bank_base_address, log_base_2_of_page_size}.get_noc_addr(page,
                                                                                                     offset);
    }
};
