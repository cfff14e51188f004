// Data formats, tiles, and the host's bfloat16 with its helpers.
#pragma once

#include "../../../include/drykernel/tensix/formats.h"
#include "logging.hpp"

namespace drykernel::host {

struct Width {
    uint32_t bits;
    bool shares_exponents;
};

constexpr Width width_of(tt::DataFormat format) {
    using enum tt::DataFormat;
    switch (format) {
        case Float32:
        case Int32:
        case UInt32:
        case RawUInt32:
            return {32, false};
        case Float16:
        case Float16_b:
        case UInt16:
        case RawUInt16:
            return {16, false};
        case Int8:
        case UInt8:
        case Lf8:
        case Fp8_e4m3:
        case RawUInt8:
            return {8, false};
        case Bfp8:
        case Bfp8_b:
            return {8, true};
        case Bfp4:
        case Bfp4_b:
            return {4, true};
        case Bfp2:
        case Bfp2_b:
            return {2, true};
        default:
            throw std::invalid_argument("this data format has no size");
    }
}

// A block float has an exponent byte for each 16 values, padded to the alignment of L1.
constexpr uint32_t tile_bytes(tt::DataFormat format, uint32_t values) {
    Width width = width_of(format);
    return values * width.bits / 8 + (width.shares_exponents ? (values / 16 + 15) / 16 * 16 : 0);
}

}  // namespace drykernel::host

namespace tt {

constexpr uint32_t tile_size(DataFormat format) {
    return drykernel::host::tile_bytes(format, constants::TILE_HW);
}

constexpr uint32_t datum_size(DataFormat format) {
    auto width = drykernel::host::width_of(format);
    return width.shares_exponents
               ? throw std::invalid_argument("a block float's datum has no size of its own")
               : width.bits / 8;
}

constexpr bool is_integer_format(DataFormat format) {
    using enum DataFormat;
    return format == Int8 || format == UInt8 || format == UInt16 || format == Int32 || format == UInt32 ||
           (format >= RawUInt8 && format <= RawUInt32);
}

inline std::ostream& operator<<(std::ostream& stream, DataFormat format) {
    std::string name = fmt::to_string(format);
    return stream << name.substr(name.rfind(':') + 1);
}

}  // namespace tt

namespace tt::tt_metal {

namespace detail {
constexpr uint32_t TileSize(DataFormat format) { return tile_size(format); }
}  // namespace detail

struct Tile {
    Tile(std::array<uint32_t, 2> shape = {32, 32}, bool transpose = false)
        : shape_(shape), transpose_(transpose) {
        drykernel::host::require(
            std::has_single_bit(shape[0]) && shape[0] <= 32 && (shape[1] == 16 || shape[1] == 32),
            "the hardware has no tile of {}x{}", shape[0], shape[1]);
    }

    uint32_t get_height() const { return shape_[0]; }
    uint32_t get_width() const { return shape_[1]; }
    std::array<uint32_t, 2> get_tile_shape() const { return shape_; }
    std::array<uint32_t, 2> get_face_shape() const { return {std::min(shape_[0], 16u), 16}; }
    uint32_t get_tile_hw() const { return shape_[0] * shape_[1]; }
    uint32_t get_face_hw() const { return get_face_shape()[0] * 16; }
    uint32_t get_num_faces() const { return get_tile_hw() / get_face_hw(); }
    uint32_t get_partial_face() const { return shape_[0] < 32; }
    uint32_t get_narrow_tile() const { return shape_[1] < 32; }
    bool get_transpose_within_face() const { return transpose_; }
    bool get_transpose_of_faces() const { return transpose_; }
    uint32_t get_tile_size(DataFormat format) const {
        return drykernel::host::tile_bytes(format, get_tile_hw());
    }
    bool operator==(const Tile&) const = default;

  private:
    std::array<uint32_t, 2> shape_;
    bool transpose_;
};

}  // namespace tt::tt_metal

class bfloat16 {
  public:
    bfloat16() = default;

    // Rounds to nearest, ties to even.
    template <class Number>
    requires std::is_arithmetic_v<Number>
    [[gnu::always_inline]] constexpr bfloat16(Number number) noexcept {
        float value = float(number);
        uint32_t word = __builtin_bit_cast(uint32_t, value);
        bits_ = value != value ? 0x7FC0 : (word + 0x7FFF + (word >> 16 & 1)) >> 16;
    }

    static constexpr bfloat16 truncate(float value) {
        return std::bit_cast<bfloat16>(uint16_t(std::bit_cast<uint32_t>(value) >> 16));
    }

    [[gnu::always_inline]] constexpr operator float() const {
        return __builtin_bit_cast(float, uint32_t(bits_) << 16);
    }
    constexpr float to_float() const { return *this; }
    constexpr uint16_t to_uint16() const { return bits_; }
    constexpr uint16_t to_packed() const { return bits_; }
    static constexpr size_t SIZEOF = 2;

    // With any other type the built-in operators apply, on floats.
    template <std::same_as<bfloat16> T>
    constexpr bfloat16 operator+(T other) const {
        return to_float() + float(other);
    }
    template <std::same_as<bfloat16> T>
    constexpr bfloat16 operator-(T other) const {
        return to_float() - float(other);
    }
    template <std::same_as<bfloat16> T>
    constexpr bfloat16 operator*(T other) const {
        return to_float() * float(other);
    }
    template <std::same_as<bfloat16> T>
    constexpr bfloat16 operator/(T other) const {
        return to_float() / float(other);
    }
    constexpr bfloat16& operator+=(bfloat16 other) { return *this = *this + other; }
    constexpr bfloat16& operator-=(bfloat16 other) { return *this = *this - other; }
    constexpr bfloat16& operator*=(bfloat16 other) { return *this = *this * other; }
    constexpr bfloat16& operator/=(bfloat16 other) { return *this = *this / other; }

    friend float format_as(bfloat16 value) { return value; }
    // The vendor's prints the bits, not the value.
    friend std::ostream& operator<<(std::ostream& stream, bfloat16 value) { return stream << value.bits_; }

  private:
    uint16_t bits_;
};

inline bool operator==(const std::vector<bfloat16>& left, const std::vector<bfloat16>& right) {
    return left.size() == right.size() &&
           (left.empty() || !std::memcmp(left.data(), right.data(), 2 * left.size()));
}

inline uint32_t pack_two_bfloat16_into_uint32(std::pair<bfloat16, bfloat16> pair) {
    return pair.first.to_uint16() | uint32_t(pair.second.to_uint16()) << 16;
}

inline std::pair<bfloat16, bfloat16> unpack_two_bfloat16_from_uint32(uint32_t word) {
    return {std::bit_cast<bfloat16>(uint16_t(word)), std::bit_cast<bfloat16>(uint16_t(word >> 16))};
}

inline std::vector<uint32_t> pack_bfloat16_vec_into_uint32_vec(const std::vector<bfloat16>& values) {
    std::vector<uint32_t> words(values.size() / 2);
    for (size_t i = 0; i < words.size(); ++i)
        words[i] = pack_two_bfloat16_into_uint32({values[2 * i], values[2 * i + 1]});
    return words;
}

inline bfloat16 bfloat16_identity_transform(const bfloat16& value) { return value; }

template <class Transform = decltype(&bfloat16_identity_transform)>
std::vector<bfloat16> unpack_uint32_vec_into_bfloat16_vec(const std::vector<uint32_t>& words,
                                                          Transform transform = bfloat16_identity_transform) {
    std::vector<bfloat16> values(2 * words.size());
    for (size_t i = 0; i < values.size(); ++i)
        values[i] = transform(std::bit_cast<bfloat16>(uint16_t(words[i / 2] >> i % 2 * 16)));
    return values;
}

// A template only so that programs which do not call it compile no random engine.
template <class Engine = std::mt19937>
std::vector<bfloat16> create_random_vector_of_bfloat16_native(size_t num_bytes, float largest, int seed,
                                                              float offset = 0) {
    Engine engine(seed);
    std::uniform_real_distribution<float> uniform(0, largest);
    std::vector<bfloat16> values(num_bytes / 2);
    for (bfloat16& value : values) value = uniform(engine) + offset;
    return values;
}

template <class Engine = std::mt19937>
std::vector<uint32_t> create_random_vector_of_bfloat16(size_t num_bytes, int largest, int seed,
                                                       float offset = 0) {
    return pack_bfloat16_vec_into_uint32_vec(
        create_random_vector_of_bfloat16_native<Engine>(num_bytes, largest, seed, offset));
}

// One word holds one value and a zero.
inline std::vector<uint32_t> create_constant_vector_of_bfloat16(size_t num_bytes, float value) {
    size_t count = std::max<size_t>(num_bytes / 4, 1);
    return std::vector<uint32_t>(count, pack_two_bfloat16_into_uint32({value, count > 1 ? value : 0}));
}

inline std::vector<bfloat16> create_identity_matrix(int rows, int columns, int num_ones) {
    std::vector<bfloat16> matrix(rows * columns);
    for (int i = 0; i < num_ones; ++i) matrix.at(i * (columns + 1)) = 1;
    return matrix;
}

inline bool is_close(float a, float b, float rtol = 0.01f, float atol = 0.001f) {
    return std::fabs(a - b) <= std::fmax(atol, rtol * std::fmax(std::fabs(a), std::fabs(b)));
}
