// The enums and constants of the compute API, which data-movement kernels name too.
#pragma once

#include <drykernel/tensix/common.h>

namespace ckernel {

// Older releases have plain enums, which convert to integers, and newer ones scoped enums. A plain enum
// in a namespace of its own serves both, and keeps short names like `C` or `MAX` out of the kernel's way.
#define DRYKERNEL_ENUM(Name, ...)            \
    namespace Name##_names {                 \
        enum Name : uint8_t { __VA_ARGS__ }; \
    }                                        \
    using Name##_names::Name

DRYKERNEL_ENUM(VectorMode, None = 0, R = 1, C = 2, RC = 4, RC_custom = 6, Invalid = 0xFF);
DRYKERNEL_ENUM(ReduceDim, REDUCE_ROW, REDUCE_COL, REDUCE_SCALAR);
DRYKERNEL_ENUM(PoolType, SUM, AVG, MAX, MIN);
DRYKERNEL_ENUM(DataCopyType, A2D, B2D);
DRYKERNEL_ENUM(EltwiseBinaryType, ELWMUL, ELWDIV, ELWADD, ELWSUB, ELWLESS);
DRYKERNEL_ENUM(DstSync, SyncHalf, SyncFull);
DRYKERNEL_ENUM(BroadcastType, NONE, COL, ROW, SCALAR);
DRYKERNEL_ENUM(ReluType, NO_RELU, ZERO_RELU, MIN_THRESHOLD_RELU, MAX_THRESHOLD_RELU);
DRYKERNEL_ENUM(MathFidelity, LoFi = 0, HiFi2 = 2, HiFi3 = 3, HiFi4 = 4);
DRYKERNEL_ENUM(ThreadId, BriscThreadId, UnpackThreadId, MathThreadId, PackThreadId);
#undef DRYKERNEL_ENUM

using namespace EltwiseBinaryType_names;
using namespace ReduceDim_names;
using namespace ThreadId_names;

enum class EltwiseBinaryReuseDestType { NONE, DEST_TO_SRCA, DEST_TO_SRCB };
enum class SrcOrder { Regular, Reverse };
enum class PackMode { Default, Untilize, Tilize };
enum class InputClamping { None, ClampToNegative };
enum class RoundingMode { None, Trunc, Floor };
enum class DstRoundingMode { Default, NearestEven };
enum class RsqrtMode { Default, Fast };
enum class ReciprocalDestAcc { BF16, FP32 };
enum class ReciprocalApproxMode { Default, Precise, Approximate };
enum class p_dim_stride_target { IGNORE, FACE_ROW_MAJOR };

inline constexpr bool UnpackToDestEn = true, UnpackToDestDis = false;
inline constexpr uint32_t FACE_R_DIM = 16, FACE_C_DIM = 16, TILE_R_DIM = 32, TILE_C_DIM = 32;
using tt::constants::FACE_HEIGHT, tt::constants::FACE_WIDTH, tt::constants::TILE_HEIGHT,
    tt::constants::TILE_WIDTH;
inline constexpr uint32_t FACE_SIZE = 256, TILE_NUM_FACES = 4;

class ReluConfig {
  public:
    static constexpr ReluConfig from_packed(uint32_t word) { return ReluConfig(word); }
    static constexpr ReluConfig none() { return ReluConfig(ReluType::NO_RELU); }
    static constexpr ReluConfig zero() { return ReluConfig(ReluType::ZERO_RELU); }
    static constexpr ReluConfig min_threshold(uint32_t bits) {
        return ReluConfig(bits << 16 | ReluType::MIN_THRESHOLD_RELU);
    }
    static constexpr ReluConfig max_threshold(uint32_t bits) {
        return ReluConfig(bits << 16 | ReluType::MAX_THRESHOLD_RELU);
    }
    constexpr ReluType get_mode() const { return ReluType(word_ & 3); }
    constexpr uint32_t get_threshold() const { return word_ >> 16; }

  private:
    constexpr explicit ReluConfig(uint32_t word) : word_(word) {}
    uint32_t word_;
};

// On the device it waits for the load. Here every load is complete when it returns.
template <class T>
DRYKERNEL_INLINE T load_blocking(const volatile T* pointer) {
    return *const_cast<const T*>(pointer);
}

}  // namespace ckernel
