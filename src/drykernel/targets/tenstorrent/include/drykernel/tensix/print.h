// `DPRINT`, both as a stream (`DPRINT << x << ENDL()`) and as a function (`DPRINT("{}\n", x)`).
#pragma once

struct ENDL {};
struct FIXED {};
struct DEFAULTFLOAT {};
struct HEX {};
struct OCT {};
struct DEC {};
struct SETW {
    uint32_t width;
    SETW(uint32_t value) : width(value) {}
};
struct SETPRECISION {
    uint32_t digits;
    SETPRECISION(uint32_t value) : digits(value) {}
};
struct F32 {
    float value;
    F32(float number) : value(number) {}
};
struct U32 {
    uint32_t value;
    U32(uint32_t number) : value(number) {}
};
struct BF16 {
    float value;
    BF16(uint16_t bits) : value(__builtin_bit_cast(float, uint32_t{bits} << 16)) {}
};
using bf16_t = BF16;

namespace tensix {

template <class T>
auto printable(const T& item) {
    if constexpr (std::is_same_v<T, F32> || std::is_same_v<T, U32> || std::is_same_v<T, BF16>) {
        return item.value;
    } else if constexpr (std::is_same_v<T, Field>) {
        return uint32_t(item);
    } else if constexpr (requires { item.hold(); }) {
        return item.hold();
    } else {
        return item;
    }
}

class Printer {
  public:
    template <class... Items>
    void operator()(const char* format, Items... items) {
        // Braces evaluate the items in order, which is how the machine matches held texts to their marks.
        std::apply([=](auto... each) { drykernel::call("print_formatted", format, each...); },
                   std::tuple<decltype(printable(items))...>{printable(items)...});
    }

    template <class T>
    Printer& operator<<(T item) {
        if constexpr (std::is_same_v<T, ENDL>) {
            drykernel::call("print_formatted", "\n");
        } else if constexpr (std::is_same_v<T, SETW>) {
            width_ = item.width;
        } else if constexpr (std::is_same_v<T, SETPRECISION>) {
            precision_ = item.digits;
        } else if constexpr (std::is_same_v<T, FIXED> || std::is_same_v<T, DEFAULTFLOAT>) {
            fixed_ = std::is_same_v<T, FIXED>;
        } else if constexpr (std::is_same_v<T, HEX> || std::is_same_v<T, OCT> || std::is_same_v<T, DEC>) {
            base_ = std::is_same_v<T, HEX> ? "x" : std::is_same_v<T, OCT> ? "o" : "d";
        } else if constexpr (std::is_same_v<T, char>) {
            *this << drykernel::text{&item, 1};
        } else if constexpr (requires { item.hold(); }) {
            (*this)("{}", item);
        } else {
            drykernel::call("print_value", printable(item), std::exchange(width_, 0), precision_, fixed_,
                            base_);
        }
        return *this;
    }

  private:
    uint32_t width_ = 0, precision_ = 6;
    bool fixed_ = false;
    const char* base_ = "d";
};

inline Printer printer;

// A lone expression is a format if it is text. Otherwise it is a `DPRINT << ...` that has already printed.
struct LoneItem {
    void operator,(const char* format) { printer(format); }
    void operator,(const Printer&) {}
};

}  // namespace tensix

#define DPRINT tensix::printer
// The per-processor macros take either spelling; in the older one the argument may be several statements.
#define TENSIX_PRINT_EITHER(first, ...) TENSIX_PRINT_##__VA_OPT__(FORMAT)(first __VA_OPT__(, ) __VA_ARGS__)
#define TENSIX_PRINT_FORMAT(...) tensix::printer(__VA_ARGS__)
#define TENSIX_PRINT_(statements) tensix::LoneItem{}, statements
#define DEVICE_PRINT(...) tensix::printer(__VA_ARGS__)

struct SliceRange {
    uint8_t h0, h1, hs, w0, w1, ws;

    static constexpr SliceRange hw0_32_16() { return {0, 32, 16, 0, 32, 16}; }
    static constexpr SliceRange hw0_32_8() { return {0, 32, 8, 0, 32, 8}; }
    static constexpr SliceRange hw0_32_4() { return {0, 32, 4, 0, 32, 4}; }
    static constexpr SliceRange h0_w0_32() { return {0, 1, 1, 0, 32, 1}; }
    static constexpr SliceRange h0_32_w0() { return {0, 32, 1, 0, 1, 1}; }
    static constexpr SliceRange hw041() { return {0, 4, 1, 0, 4, 1}; }
};

enum dprint_tslice_cb_t { TSLICE_INPUT_CB, TSLICE_OUTPUT_CB };
enum dprint_tslice_ptr_t { TSLICE_RD_PTR, TSLICE_WR_PTR };

// Some values of a tile in a CB. The packer prints at its write pointer, the others at their read pointers.
struct TileSlice {
    TileSlice(uint32_t cb, int tile, const SliceRange& range, bool end_rows = true, bool untilize = true)
        : cb_(cb), tile_(tile), range_(range), end_rows_(end_rows), untilize_(untilize) {}
    TileSlice(uint32_t cb, int tile, const SliceRange& range, dprint_tslice_cb_t, dprint_tslice_ptr_t pointer,
              bool end_rows = true, bool untilize = true)
        : cb_(cb), tile_(tile), range_(range), end_rows_(end_rows), untilize_(untilize), at_back_(pointer) {}

    // The machine keeps the text, and puts it where this mark is printed.
    const char* hold() const {
        drykernel::call("hold_tile_text", cb_, tile_, at_back_, untilize_, end_rows_, range_.h0, range_.h1,
                        range_.hs, range_.w0, range_.w1, range_.ws);
        return "\x01";
    }

  private:
    uint32_t cb_;
    int tile_;
    SliceRange range_;
    bool end_rows_, untilize_, at_back_ = false;
};
#define TSLICE TileSlice
