// PTO's `Tile` and `GlobalTensor`, and the form in which each travels in a request.
//
// Both are handles: they hold no data. `tiles/operands.py` reads the wire forms, and must agree with them.
#pragma once

#include <drykernel/launch.h>
#include <drykernel/pto/numbers.h>
#include <drykernel/request.h>
#include <stddef.h>
#include <stdint.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace pto {

inline constexpr int DYNAMIC = -1;

enum class TileType { Vec, Mat, Left, Right, Acc, Bias, Scaling };
enum class BLayout { RowMajor, ColMajor };
enum class SLayout { NoneBox, RowMajor, ColMajor };
enum class PadValue { Null, Zero, Min, Max };
enum class CompactMode { Null };
enum class Layout { ND, DN, NZ };
enum class AtomicType { AtomicNone, AtomicAdd };

struct GlobalTensorDim {
    enum : int { DIM_0, DIM_1, DIM_2, DIM_3, DIM_4 };
};

struct TileConfig {
    static constexpr int alignedSize = 32;
    static constexpr int fractalABSize = 512;
    static constexpr int fractalCSize = 1024;
};

}  // namespace pto

namespace drykernel::ascend {

// The position of the type in `ELEMENTS`, or -1 if it is not modelled.
template <class Qualified>
constexpr int element_code() {
    using T = std::remove_cv_t<Qualified>;
    if constexpr (std::is_integral_v<T>) {
        return 2 * __builtin_ctz(sizeof(T)) + std::is_unsigned_v<T>;
    } else {
        return std::is_same_v<T, half> ? 8 : std::is_same_v<T, bfloat16_t> ? 9 : std::is_same_v<T, float> ? 10 : -1;
    }
}

inline constexpr int64_t UNPLACED = INT64_MIN;

// Names the private storage of a tile that is not placed. It is an address, so that a loop reuses the storage.
// Copies share it, but not with a temporary that holds no data yet, whose address the next one will have.
class Identity {
public:
    Identity() = default;
    Identity(const Identity&) = default;
    Identity(Identity&& other) { *this = static_cast<Identity&&>(other); }
    Identity& operator=(const Identity&) = default;
    Identity& operator=(Identity&& other) {
        value_ = other.is_used_ ? other.value_ : int64_t(this);
        is_used_ = other.is_used_;
        return *this;
    }
    DRYKERNEL_UNCHECKED int64_t used() const { return is_used_ = true, value_; }

private:
    int64_t value_ = int64_t(this);
    mutable bool is_used_ = false;
};

struct TileWire {
    int64_t buffer, element, rows, cols, outer, inner, pad, static_rows, static_cols;
    int64_t valid_rows, valid_cols, offset, identity;
    bytes sent() const { return {this, sizeof *this}; }
};

struct TensorWire {
    int64_t element, layout, shape[5], strides[5];
    uint64_t address;
    bytes sent() const { return {this, sizeof *this}; }
};

// Gives the `DYNAMIC` entries their values, in order. Five values are also taken by position.
template <class... Values>
DRYKERNEL_UNCHECKED constexpr void fill_dynamic(int64_t (&entries)[5], Values... values) {
    const int64_t given[] = {static_cast<int64_t>(values)...};
    for (unsigned axis = 0, next = 0; axis < 5; ++axis) {
        if (entries[axis] == pto::DYNAMIC) entries[axis] = given[sizeof...(values) == 5 ? axis : next++];
    }
}

template <int64_t... Entries>
inline constexpr unsigned num_dynamic = ((Entries == pto::DYNAMIC) + ...);

}  // namespace drykernel::ascend

namespace pto {

template <int N0 = DYNAMIC, int N1 = DYNAMIC, int N2 = DYNAMIC, int N3 = DYNAMIC, int N4 = DYNAMIC>
struct Shape {
    static constexpr int staticShape[5] = {N0, N1, N2, N3, N4};
    int64_t shape[5] = {N0, N1, N2, N3, N4};

    constexpr Shape() = default;
    template <drykernel::ascend::Number... Values>
    DRYKERNEL_UNCHECKED constexpr Shape(Values... values) {
        static_assert(sizeof...(values) == 5 ||
                          sizeof...(values) == drykernel::ascend::num_dynamic<N0, N1, N2, N3, N4>,
                      "a Shape takes one value for each DYNAMIC extent");
        drykernel::ascend::fill_dynamic(shape, values...);
    }
};

template <int S0 = DYNAMIC, int S1 = DYNAMIC, int S2 = DYNAMIC, int S3 = DYNAMIC, int S4 = DYNAMIC>
struct Stride {
    static constexpr int staticStride[5] = {S0, S1, S2, S3, S4};
    int64_t stride[5] = {S0, S1, S2, S3, S4};

    constexpr Stride() = default;
    template <drykernel::ascend::Number... Values>
    DRYKERNEL_UNCHECKED constexpr Stride(Values... values) {
        static_assert(sizeof...(values) == 5 ||
                          sizeof...(values) == drykernel::ascend::num_dynamic<S0, S1, S2, S3, S4>,
                      "a Stride takes one value for each DYNAMIC entry");
        drykernel::ascend::fill_dynamic(stride, values...);
    }
};

}  // namespace pto

namespace drykernel::ascend {

constexpr int times(int a, int b) { return a == pto::DYNAMIC || b == pto::DYNAMIC ? pto::DYNAMIC : a * b; }
constexpr int over(int a, int b) { return a == pto::DYNAMIC ? pto::DYNAMIC : a / b; }

template <class T, int R, int C, pto::Layout L, int C0 = 32 / sizeof(T)>
using Shape2D = std::conditional_t<L == pto::Layout::NZ, pto::Shape<1, over(C, C0), over(R, 16), 16, C0>,
                                   pto::Shape<1, 1, 1, R, C>>;

template <class T, int R, int C, pto::Layout L, int C0 = 32 / sizeof(T), int All = times(R, C)>
using Stride2D = std::conditional_t<
    L == pto::Layout::NZ, pto::Stride<All, times(R, C0), 16 * C0, C0, 1>,
    pto::Stride<All, All, All, L == pto::Layout::ND ? C : 1, L == pto::Layout::ND ? 1 : R>>;

}  // namespace drykernel::ascend

namespace pto {

// With `DYNAMIC` extents, both take the rows and the columns.
template <class T, int R, int C, Layout L = Layout::ND>
struct TileShape2D : drykernel::ascend::Shape2D<T, R, C, L> {
    using Base = drykernel::ascend::Shape2D<T, R, C, L>;
    using Base::Base;
    constexpr TileShape2D() = default;
    constexpr TileShape2D(const Base& shape) : Base(shape) {}
    template <drykernel::ascend::Number Rows, drykernel::ascend::Number Cols>
    constexpr TileShape2D(Rows rows, Cols cols) : Base(1, cols / (32 / sizeof(T)), rows / 16, rows, cols) {}
};

template <class T, int R, int C, Layout L = Layout::ND>
struct BaseShape2D : drykernel::ascend::Stride2D<T, R, C, L> {
    using Base = drykernel::ascend::Stride2D<T, R, C, L>;
    constexpr BaseShape2D() = default;
    constexpr BaseShape2D(const Base& stride) : Base(stride) {}
    constexpr BaseShape2D(int64_t rows, int64_t cols)
        : Base(rows * cols, L == Layout::NZ ? rows * (32 / sizeof(T)) : rows * cols, rows * cols, cols, rows) {}
};

template <class T, class ShapeT, class StrideT, Layout L = Layout::ND>
struct GlobalTensor {
    using DType = T;
    using RawDType = T;
    using Shape = ShapeT;
    using Stride = StrideT;
    static constexpr Layout layout = L;
    static constexpr auto& staticShape = ShapeT::staticShape;
    static constexpr auto& staticStride = StrideT::staticStride;

    GlobalTensor() = default;
    DRYKERNEL_UNCHECKED GlobalTensor(T* data, const ShapeT& shape = {}, const StrideT& stride = {})
        : data_(data), shape_(shape), stride_(stride) {}

    T* data() const { return data_; }
    int64_t GetShape(int dim) const { return shape_.shape[dim]; }
    int64_t GetStride(int dim) const { return stride_.stride[dim]; }
    template <int Dim>
    static constexpr int GetShape() {
        return ShapeT::staticShape[Dim];
    }
    template <int Dim>
    static constexpr int GetStride() {
        return StrideT::staticStride[Dim];
    }

    DRYKERNEL_UNCHECKED drykernel::ascend::TensorWire wire() const {
        const int64_t *n = shape_.shape, *s = stride_.stride;
        constexpr int element = drykernel::ascend::element_code<T>();
        return {element, int(L), {n[0], n[1], n[2], n[3], n[4]}, {s[0], s[1], s[2], s[3], s[4]}, uint64_t(data_)};
    }

    T* data_ = nullptr;
    ShapeT shape_;
    StrideT stride_;
};

template <TileType Location, class T, int NumRows, int NumCols, BLayout Outer = BLayout::RowMajor,
          int RowsValid = NumRows, int ColsValid = NumCols, SLayout Inner = SLayout::NoneBox,
          int FractalBytes = TileConfig::fractalABSize, PadValue Pad = PadValue::Null,
          CompactMode Compact = CompactMode::Null>
struct Tile {
    using DType = T;
    static constexpr TileType Loc = Location;
    static constexpr int Rows = NumRows;
    static constexpr int Cols = NumCols;
    static constexpr int ValidRow = RowsValid;
    static constexpr int ValidCol = ColsValid;
    static constexpr int Numel = Rows * Cols;
    static constexpr bool isRowMajor = Outer == BLayout::RowMajor;
    static constexpr int RowStride = isRowMajor ? Cols : 1;
    static constexpr int ColStride = isRowMajor ? 1 : Rows;
    static constexpr BLayout BFractal = Outer;
    static constexpr SLayout SFractal = Inner;
    static constexpr int SFractalSize = FractalBytes;
    static constexpr PadValue PadVal = Pad;

    static constexpr int c0_ = Loc == TileType::Acc ? 16 : 32 / sizeof(T);
    static_assert(Rows > 0 && Cols > 0, "a Tile needs at least one row and one column");
    static_assert(ValidRow <= Rows && ValidCol <= Cols, "a Tile's valid region must lie within its capacity");
    static_assert(Inner != SLayout::NoneBox || (isRowMajor ? Cols : Rows) % c0_ == 0,
                  "a row of a row-major Tile, or a column of a column-major one, must be a multiple of 32 bytes");
    static_assert(Inner != SLayout::RowMajor || (Cols % c0_ == 0 && (Rows % 16 == 0 || Loc == TileType::Vec)),
                  "an NZ or ZZ Tile must consist of whole boxes of 16 rows by 32 bytes");
    static_assert(Inner != SLayout::ColMajor || (Rows % c0_ == 0 && Cols % 16 == 0),
                  "a ZN Tile must consist of whole boxes of 32 bytes by 16 columns");

    DRYKERNEL_UNCHECKED Tile() {
        if constexpr (Loc == TileType::Vec) {
            drykernel_vector_tile();
        } else {
            drykernel_cube_tile();
        }
    }
    DRYKERNEL_UNCHECKED Tile(int64_t extent) : Tile() {
        static_assert((ValidRow == DYNAMIC) != (ValidCol == DYNAMIC), "a Tile takes one value for each DYNAMIC extent");
        (ValidRow == DYNAMIC ? RowMaskInternal : ColMaskInternal) = int(extent);
    }
    DRYKERNEL_UNCHECKED Tile(int64_t rows, int64_t cols) : Tile() { SetValidShape(int(rows), int(cols)); }

    DRYKERNEL_UNCHECKED constexpr int GetValidRow() const { return ValidRow == DYNAMIC ? RowMaskInternal : ValidRow; }
    DRYKERNEL_UNCHECKED constexpr int GetValidCol() const { return ValidCol == DYNAMIC ? ColMaskInternal : ValidCol; }
    void SetValidShape(int rows, int cols) { RowMaskInternal = rows, ColMaskInternal = cols; }

    T GetValue(int64_t index) const {
        uint64_t word = drykernel::call<uint64_t>("pto.get_value", wire().sent(), index);
        struct Words {
            T parts[8 / sizeof(T)];
        };
        return __builtin_bit_cast(Words, word).parts[0];
    }
    void SetValue(int64_t index, T value) const {
        drykernel::call("pto.set_value", wire().sent(), index, drykernel::bytes{&value, sizeof value});
    }
    T* data() const { return drykernel::call<T*>("pto.data", wire().sent()); }

    DRYKERNEL_UNCHECKED drykernel::ascend::TileWire wire() const {
        constexpr int element = drykernel::ascend::element_code<T>();
        return {int(Loc), element,  Rows,          Cols,          int(Outer), int(Inner), int(Pad),
                ValidRow, ValidCol, GetValidRow(), GetValidCol(), offset_,    identity_.used()};
    }

    int RowMaskInternal = ValidRow;
    int ColMaskInternal = ValidCol;
    int64_t offset_ = drykernel::ascend::UNPLACED;
    drykernel::ascend::Identity identity_;
};

#if defined(DRYKERNEL_A5)
inline constexpr BLayout LEFT_LAYOUT_ = BLayout::ColMajor;
#else
inline constexpr BLayout LEFT_LAYOUT_ = BLayout::RowMajor;
#endif

template <class T, int Rows, int Cols, int ValidRow = Rows, int ValidCol = Cols>
using TileLeft = Tile<TileType::Left, T, Rows, Cols, LEFT_LAYOUT_, ValidRow, ValidCol, SLayout::RowMajor>;

template <class T, int Rows, int Cols, int ValidRow = Rows, int ValidCol = Cols>
using TileRight = Tile<TileType::Right, T, Rows, Cols, BLayout::RowMajor, ValidRow, ValidCol, SLayout::ColMajor>;

template <class T, int Rows, int Cols, int ValidRow = Rows, int ValidCol = Cols>
using TileAcc = Tile<TileType::Acc, T, Rows, Cols, BLayout::ColMajor, ValidRow, ValidCol, SLayout::RowMajor,
                     TileConfig::fractalCSize>;

}  // namespace pto

namespace drykernel::ascend {

template <class T>
concept IsTile = requires(T tile) { tile.identity_; };

template <class T>
concept IsTensor = requires(T tensor) { tensor.stride_; };

}  // namespace drykernel::ascend
