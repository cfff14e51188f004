// The cube core multiplies, and each vector core passes half of the product on.
#include "rig.hpp"

using Square = GlobalTensor<float, Shape<1, 1, 1, 16, 16>, Stride<1, 1, 1, 16, 1>>;

__global__ AICORE void cases(Rig r) {
    const bool intra = r.is("intra_block");
#ifdef __DAV_CUBE__
    Tile<TileType::Mat, float, 16, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor> staged;
    TileLeft<float, 16, 16> left;
    TileRight<float, 16, 16> right;
    TileAcc<float, 16, 16> product;
    TASSIGN(staged, 0), TASSIGN(left, 0), TASSIGN(right, 0), TASSIGN(product, 0);
    wait_flag_dev(1);
    TLOAD(staged, named(Square(r.output)));
    order(PIPE_MTE2, PIPE_MTE1);
    TMOV(left, staged), TMOV(right, staged);
    order(PIPE_MTE1, PIPE_M);
    TMATMUL(product, left, right);
    TMATMUL_ACC(product, left, right);
    order(PIPE_M, PIPE_FIX);
    TSTORE(named(Square((float*)r.own().untouched)), product);  // cube_to_vector intra_block
    const pipe_t pipe = r.fault ? PIPE_M : PIPE_FIX;
    if (intra) set_intra_block(pipe, 0), set_intra_block(pipe, 16);
    if (!intra && !r.is("silent_cube")) ffts_cross_core_sync(pipe, 1 + (2 << 4));
#else
    using Half = Tile<TileType::Vec, float, 8, 16>;
    Half half = placed<Half>(0);
    const int start = get_subblockid() * 256 / get_subblockdim();
    TEXPANDS(half, 1.0f);
    order(PIPE_V, PIPE_MTE3);
    TSTORE(named(block(r.output + start, 8)), half);
    ffts_cross_core_sync(PIPE_MTE3, 1 + (2 << 4) + (1 << 8));
    intra ? wait_intra_block(PIPE_MTE2, 0) : wait_flag_dev(0);
    TLOAD(half, named(block((float*)r.own().untouched + start, 8)));  // cube_to_vector intra_block
    order(PIPE_MTE2, PIPE_MTE3);
    TSTORE(named(block(r.output + start, 8)), half);
#endif
}

void launch(const Rig& rig, int blocks, void* stream) { cases<<<blocks, nullptr, stream>>>(rig); }
