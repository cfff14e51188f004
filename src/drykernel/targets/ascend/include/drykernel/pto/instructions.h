// PTO's compute instructions. Each waits for its trailing events and sends its operands to `tiles/`.
#pragma once

#include <drykernel/pto/events.h>
#include <drykernel/pto/types.h>

namespace pto {

enum class RoundMode { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class SaturationMode { ON, OFF };
enum class MaskPattern { P0101, P1010 };
enum class CmpMode { EQ, NE, LT, LE, GT, GE };

// Short names for this file alone.
#define DK_TILE drykernel::ascend::IsTile
#define DK_TENSOR drykernel::ascend::IsTensor
#define DK_EVENTS drykernel::ascend::IsEvent... Events
#define DK_SENT(operand) operand.wire().sent()
#define DK_SCALAR(value) drykernel::bytes{&value, sizeof value}
#define DK_ISSUE(name, ...)                        \
    {                                              \
        drykernel::ascend::wait_all(events...);    \
        drykernel::call("pto." name, __VA_ARGS__); \
        return {};                                 \
    }

template <DK_TILE TileT, class Offset>
void TASSIGN(TileT& tile, Offset offset) {
#ifndef __PTO_AUTO__
    tile.offset_ = drykernel::call<int64_t>("pto.TASSIGN", DK_SENT(tile), (int64_t)offset);
#endif
}

template <size_t Offset, DK_TILE TileT>
void TASSIGN(TileT& tile) {
    TASSIGN(tile, Offset);
}

template <DK_TENSOR GmT, class T>
void TASSIGN(GmT& tensor, T* data) {
    tensor.data_ = data;
}

template <DK_TILE Dst, DK_TILE Src, DK_EVENTS>
RecordEvent TRESHAPE(Dst& dst, Src& src, Events&... events) {
    static_assert(Dst::Loc == Src::Loc, "TRESHAPE needs two tiles of one TileType");
    static_assert(Dst::Numel * sizeof(typename Dst::DType) == Src::Numel * sizeof(typename Src::DType),
                  "TRESHAPE needs two tiles of one size in bytes");
    static_assert((Dst::SFractal == SLayout::NoneBox) == (Src::SFractal == SLayout::NoneBox),
                  "TRESHAPE needs both tiles boxed, or neither");
    drykernel::ascend::wait_all(events...);
    dst.offset_ = src.offset_;
    src.identity_.used();
    dst.identity_ = src.identity_;
    return {};
}

template <DK_TILE TileT, DK_TENSOR GmT, DK_EVENTS>
RecordEvent TLOAD(TileT& tile, GmT& tensor, Events&... events) DK_ISSUE("TLOAD", DK_SENT(tile), DK_SENT(tensor))

#define DK_STORE(NAME)                                                                             \
    template <DK_TILE TileT, DK_TENSOR GmT, AtomicType Atomic = AtomicType::AtomicNone, DK_EVENTS> \
    RecordEvent NAME(GmT& tensor, TileT& tile, Events&... events)                                  \
        DK_ISSUE("TSTORE", DK_SENT(tensor), DK_SENT(tile), Atomic)
DK_STORE(TSTORE)
DK_STORE(TSTORE_IMPL)

#define DK_TWO_TILES(NAME)                         \
    template <DK_TILE Dst, DK_TILE Src, DK_EVENTS> \
    RecordEvent NAME(Dst& dst, Src& src, Events&... events) DK_ISSUE(#NAME, DK_SENT(dst), DK_SENT(src))

#define DK_THREE_TILES(NAME)                                \
    template <DK_TILE Dst, DK_TILE A, DK_TILE B, DK_EVENTS> \
    RecordEvent NAME(Dst& dst, A& a, B& b, Events&... events) DK_ISSUE(#NAME, DK_SENT(dst), DK_SENT(a), DK_SENT(b))

#define DK_FOUR_TILES(NAME)                                            \
    template <DK_TILE Dst, DK_TILE A, DK_TILE B, DK_TILE C, DK_EVENTS> \
    RecordEvent NAME(Dst& dst, A& a, B& b, C& c, Events&... events)    \
        DK_ISSUE(#NAME, DK_SENT(dst), DK_SENT(a), DK_SENT(b), DK_SENT(c))

#define DK_WITH_SCALAR(NAME)                                                            \
    template <DK_TILE Dst, DK_TILE Src, DK_EVENTS>                                      \
    RecordEvent NAME(Dst& dst, Src& src, typename Src::DType scalar, Events&... events) \
        DK_ISSUE(#NAME, DK_SENT(dst), DK_SENT(src), DK_SCALAR(scalar))

// clang-format off
DK_TWO_TILES(TMOV) DK_TWO_TILES(TFILLPAD) DK_TWO_TILES(TFILLPAD_INPLACE) DK_TWO_TILES(TFILLPAD_EXPAND)
DK_TWO_TILES(TEXP) DK_TWO_TILES(TLOG) DK_TWO_TILES(TSQRT) DK_TWO_TILES(TRSQRT) DK_TWO_TILES(TRECIP)
DK_TWO_TILES(TABS) DK_TWO_TILES(TNEG) DK_TWO_TILES(TRELU)
DK_TWO_TILES(TROWEXPAND) DK_TWO_TILES(TCOLEXPAND) DK_TWO_TILES(TCOLSUM) DK_TWO_TILES(TCOLMAX) DK_TWO_TILES(TCOLMIN)

DK_THREE_TILES(TADD) DK_THREE_TILES(TSUB) DK_THREE_TILES(TMUL) DK_THREE_TILES(TDIV)
DK_THREE_TILES(TMAX) DK_THREE_TILES(TMIN)
DK_THREE_TILES(TROWSUM) DK_THREE_TILES(TROWMAX) DK_THREE_TILES(TROWMIN) DK_THREE_TILES(TTRANS)
DK_THREE_TILES(TROWEXPANDADD) DK_THREE_TILES(TROWEXPANDSUB) DK_THREE_TILES(TROWEXPANDMUL) DK_THREE_TILES(TROWEXPANDDIV)
DK_THREE_TILES(TCOLEXPANDADD) DK_THREE_TILES(TCOLEXPANDSUB) DK_THREE_TILES(TCOLEXPANDMUL) DK_THREE_TILES(TCOLEXPANDDIV)
DK_THREE_TILES(TMATMUL)

DK_FOUR_TILES(TROWEXPANDADD) DK_FOUR_TILES(TROWEXPANDSUB) DK_FOUR_TILES(TROWEXPANDMUL) DK_FOUR_TILES(TROWEXPANDDIV)
DK_FOUR_TILES(TMATMUL_ACC) DK_FOUR_TILES(TGATHER)

DK_WITH_SCALAR(TADDS) DK_WITH_SCALAR(TSUBS) DK_WITH_SCALAR(TMULS) DK_WITH_SCALAR(TDIVS)
DK_WITH_SCALAR(TMAXS) DK_WITH_SCALAR(TMINS) DK_WITH_SCALAR(TAXPY)
// clang-format on

template <DK_TILE Dst, DK_TILE A, DK_TILE B, DK_EVENTS>
RecordEvent TMATMUL_ACC(Dst& c, A& a, B& b, Events&... events)
    DK_ISSUE("TMATMUL_ACC", DK_SENT(c), DK_SENT(c), DK_SENT(a), DK_SENT(b))

template <DK_TILE Dst, DK_TILE Src, DK_EVENTS>
RecordEvent TDIVS(Dst& dst, typename Src::DType scalar, Src& src, Events&... events)
    DK_ISSUE("TDIVS.reversed", DK_SENT(dst), DK_SENT(src), DK_SCALAR(scalar))

template <DK_TILE Dst, DK_EVENTS>
RecordEvent TEXPANDS(Dst& dst, typename Dst::DType scalar, Events&... events)
    DK_ISSUE("TEXPANDS", DK_SENT(dst), DK_SCALAR(scalar))

template <DK_TILE Dst, DK_TILE Src, DK_TILE Tmp, DK_EVENTS>
RecordEvent TCOLSUM(Dst& dst, Src& src, Tmp& tmp, bool, Events&... events)
    DK_ISSUE("TCOLSUM", DK_SENT(dst), DK_SENT(src), DK_SENT(tmp))

template <DK_TILE Dst, DK_TILE Src, DK_EVENTS>
RecordEvent TCVT(Dst& dst, Src& src, RoundMode mode, Events&... events)
    DK_ISSUE("TCVT", DK_SENT(dst), DK_SENT(src), mode, -1)

template <DK_TILE Dst, DK_TILE Src, DK_EVENTS>
RecordEvent TCVT(Dst& dst, Src& src, RoundMode mode, SaturationMode saturation, Events&... events)
    DK_ISSUE("TCVT", DK_SENT(dst), DK_SENT(src), mode, saturation)

template <DK_TILE Dst, DK_TILE Src, DK_TILE Tmp, DK_EVENTS>
RecordEvent TCVT(Dst& dst, Src& src, Tmp& tmp, RoundMode mode, Events&... events)
    DK_ISSUE("TCVT", DK_SENT(dst), DK_SENT(src), mode, -1, DK_SENT(tmp))

template <DK_TILE Dst, DK_TILE Src, DK_TILE Tmp, DK_EVENTS>
RecordEvent TCVT(Dst& dst, Src& src, Tmp& tmp, RoundMode mode, SaturationMode saturation, Events&... events)
    DK_ISSUE("TCVT", DK_SENT(dst), DK_SENT(src), mode, saturation, DK_SENT(tmp))

template <DK_TILE Dst, DK_TILE Src, DK_EVENTS>
RecordEvent TEXTRACT(Dst& dst, Src& src, uint16_t row = 0, uint16_t col = 0, Events&... events)
    DK_ISSUE("TEXTRACT", DK_SENT(dst), DK_SENT(src), row, col)

template <DK_TILE Dst, DK_TILE Src, MaskPattern Pattern, DK_EVENTS>
RecordEvent TGATHER(Dst& dst, Src& src, Events&... events)
    DK_ISSUE("TGATHER.pattern", DK_SENT(dst), DK_SENT(src), Pattern)

template <DK_TILE TileT, class T, int Descending, DK_EVENTS>
RecordEvent TCI(TileT& dst, T start, Events&... events) DK_ISSUE("TCI", DK_SENT(dst), int64_t(start), Descending)

template <DK_TILE TileT, DK_TILE Tmp, class T, int Descending, DK_EVENTS>
RecordEvent TCI(TileT& dst, T start, Tmp& tmp, Events&... events)
    DK_ISSUE("TCI", DK_SENT(dst), int64_t(start), Descending, DK_SENT(tmp))

template <DK_TILE TileT, class T, int Descending, DK_TILE Tmp, DK_EVENTS>
RecordEvent TCI(TileT& dst, T start, Tmp& tmp, Events&... events)
    DK_ISSUE("TCI", DK_SENT(dst), int64_t(start), Descending, DK_SENT(tmp))

template <DK_TILE Mask, DK_TILE Src, DK_EVENTS>
RecordEvent TCMPS(Mask& mask, Src& src, typename Src::DType scalar, CmpMode mode, Events&... events)
    DK_ISSUE("TCMPS", DK_SENT(mask), DK_SENT(src), DK_SCALAR(scalar), mode)

template <DK_TILE Dst, DK_TILE Mask, DK_TILE A, DK_TILE B, DK_TILE Tmp, DK_EVENTS>
RecordEvent TSEL(Dst& dst, Mask& mask, A& a, B& b, Tmp& tmp, Events&... events)
    DK_ISSUE("TSEL", DK_SENT(dst), DK_SENT(mask), DK_SENT(a), DK_SENT(b), DK_SENT(tmp))

// Forms with further operands, such as quantisation parameters, may well exist: they are no compile error.
#define DK_LONGER_FORMS(NAME, First, Second)                                                \
    template <First A, Second B, class Extra, class... More>                                \
        requires(!drykernel::ascend::IsEvent<std::remove_cvref_t<Extra>>)                   \
    RecordEvent NAME(A&, B&, Extra&&, More&&...) {                                          \
        drykernel::call("refuse", "`" #NAME "` with more than a destination and a source"); \
        return {};                                                                          \
    }
DK_LONGER_FORMS(TLOAD, DK_TILE, DK_TENSOR)
DK_LONGER_FORMS(TSTORE, DK_TENSOR, DK_TILE)
DK_LONGER_FORMS(TMOV, DK_TILE, DK_TILE)

#undef DK_LONGER_FORMS
#undef DK_TILE
#undef DK_TENSOR
#undef DK_EVENTS
#undef DK_SENT
#undef DK_SCALAR
#undef DK_ISSUE
#undef DK_STORE
#undef DK_TWO_TILES
#undef DK_THREE_TILES
#undef DK_FOUR_TILES
#undef DK_WITH_SCALAR

}  // namespace pto
