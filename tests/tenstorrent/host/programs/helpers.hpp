// Checks of the host helpers that need no device.
#pragma once

#include <fmt/ranges.h>

#include <tt-metalium/bfloat16.hpp>
#include <tt-metalium/bfloat8.hpp>
#include <tt-metalium/tilize_utils.hpp>
#include <tt-metalium/work_split.hpp>

#define PRINTS(text, ...) TT_FATAL(fmt::format(__VA_ARGS__) == text, "got {}", fmt::format(__VA_ARGS__))

struct Celsius {
    double degrees;
};

template <>
struct fmt::formatter<Celsius> : fmt::formatter<double> {
    auto format(Celsius value, format_context& context) const {
        return fmt::format_to(formatter<double>::format(value.degrees, context), " C");
    }
};

inline void formats() {
    PRINTS("{-7} x true a", "{{{}}} {} {} {}", -7, 'x', true, std::string("a"));
    PRINTS("0x00ff|101|FF|+3|b a", "{:#06x}|{:b}|{:X}|{:+}|{5} {4}", 255, 5, 255u, 3, "a", "b");
    PRINTS("0.1 1e+20 3 -0.50 1.0e+02 inf", "{} {} {} {:.2f} {:.1e} {}", 0.1f, 1e20, 3.0, -0.5, 100.0,
           INFINITY);
    PRINTS("[  1.50|ab  |**c**]", "[{:>{}.{}f}|{:4}|{:*^5}]", 1.5, 6, 2, "ab", "c");
    const std::vector<int> numbers{1, 10};
    PRINTS("[1, 10] 01-0a 21.5 C", "{} {:02x} {:.1f}", numbers, fmt::join(numbers, "-"), Celsius{21.5});
    PRINTS("DataFormat::Bfp8_b 2.5 (x=1,y=2)", "{} {} {}", tt::DataFormat::Bfp8_b, bfloat16(2.5),
           CoreCoord(1, 2));
    log_info(tt::LogTest, "{} formats", "all");
    try {
        TT_FATAL(numbers.empty(), "{} numbers", numbers.size());
    } catch (const std::runtime_error& error) {
        if (std::string_view(error.what()).ends_with("numbers.empty()\ninfo:\n2 numbers")) return;
    }
    TT_THROW("TT_FATAL let it pass");
}

inline void numbers() {
    // Halfway cases go to the even neighbour.
    TT_FATAL(float(bfloat16(257)) == 256 && float(bfloat16(259)) == 260 && bfloat16::truncate(259) == 258,
             "");
    TT_FATAL(std::isnan(float(bfloat16(NAN))) && bfloat16(256) + bfloat16(1) == 256, "");
    const std::vector<bfloat16> pair{1, -2};
    TT_FATAL(pack_bfloat16_vec_into_uint32_vec(pair)[0] == 0xC0003F80, "");
    TT_FATAL(unpack_uint32_vec_into_bfloat16_vec({0xC0003F80}) == pair, "");
    static_assert(tt::tile_size(tt::DataFormat::Bfp4_b) == 576 &&
                  tt::tile_size(tt::DataFormat::Float32) == 4096);

    std::vector<uint32_t> matrix(64 * 96);
    std::iota(matrix.begin(), matrix.end(), 0);
    const auto tiles = tilize_nfaces(matrix, 64, 96);
    PRINTS("96 16 1536 32 3072", "{} {} {} {} {}", tiles[16], tiles[256], tiles[512], tiles[1024],
           tiles[3072]);
    TT_FATAL(untilize_nfaces(tiles, 64, 96) == matrix, "");

    // A value shares its exponent with its row of a face, and no other.
    std::vector<float> tile(1024, 0.25f);
    tile[0] = 64;
    tile = unpack_bfp8_tiles_into_float_vec(pack_as_bfp8_tiles(ttsl::make_const_span(tile), true, false),
                                            true, false);
    PRINTS("64 0 0.25 0.25", "{} {} {} {}", tile[0], tile[15], tile[16], tile[32]);
}

inline void splits() {
    for (bool row_wise : {false, true}) {
        for (uint32_t units = 0; units < 30; ++units) {
            auto [count, all, first, second, more, fewer] =
                tt::tt_metal::split_work_to_cores(CoreCoord(3, 4), units, row_wise);
            fmt::println("{} {} {} {} {} {}", count, all, first, second, more, fewer);
        }
    }
    const CoreRangeSet square(CoreRange({0, 0}, {2, 2})), middle(CoreRange({1, 1}));
    const CoreRangeSet ring = square.subtract(middle);
    TT_FATAL(ring.num_cores() == 8 && !ring.intersects(middle) && ring.merge(middle) == square, "{}", ring);
}
