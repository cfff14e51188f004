// c = a·b on the cube, by the route that `route` names. All matrices have rows of 64 elements in memory.
#include <pto/pto-inst.hpp>

using namespace pto;

enum Route { MOVE, EXTRACT, ACCUMULATE, TRANSPOSED_B, NARROWED, TO_NZ, PADDED, UNPADDED, SQUARED };

template <class T>
using Boxed = Tile<TileType::Mat, T, 64, 64, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;
template <class T>
using Turned = Tile<TileType::Mat, T, 64, 64, BLayout::RowMajor, DYNAMIC, DYNAMIC, SLayout::ColMajor>;
template <class T, Layout L = Layout::ND>
using Global = GlobalTensor<T, TileShape2D<T, DYNAMIC, DYNAMIC, L>, BaseShape2D<T, 64, 64, L>, L>;

template <class T, class Sum>
AICORE void multiply(Route route, T* a, T* b, void* c, int m, int k, int n) {
    Boxed<T> a1(m, k), b1(k, n);
    Turned<T> turned(k, n);
    TileLeft<T, 64, 64, DYNAMIC, DYNAMIC> left(m, k);
    TileRight<T, 64, 64, DYNAMIC, DYNAMIC> right(k, n);
    TileAcc<Sum, 64, 64, DYNAMIC, DYNAMIC> sum(m, n);
    TASSIGN<0>(a1), TASSIGN<0x4000>(b1), TASSIGN<0x8000>(turned);
    TASSIGN(left, 0), TASSIGN(right, 0), TASSIGN(sum, 0);
    Global<T> a_gm(a, {m, k}), b_gm(b, {k, n});
    Global<T, Layout::DN> turned_gm(b, {k, n});
    TLOAD(a1, a_gm);
    TLOAD(b1, b_gm);
    TLOAD(turned, turned_gm);
    if (route == PADDED) TFILLPAD(a1, a1), TFILLPAD(b1, b1);
    if (route == PADDED || route == UNPADDED) left.SetValidShape(m, 64), right.SetValidShape(64, n);
    pipe_barrier(PIPE_ALL);
    if (route == EXTRACT) {
        left.SetValidShape(m, k - 32), right.SetValidShape(k - 32, n);
        TEXTRACT(left, a1, 0, 32);
        TEXTRACT(right, b1, 32, 0);
    } else {
        TMOV(left, a1);
        route == TRANSPOSED_B ? TMOV(right, turned) : TMOV(right, b1);
    }
    pipe_barrier(PIPE_ALL);
    TMATMUL(sum, left, right);
    if (route == ACCUMULATE) TMATMUL_ACC(sum, left, right), TMATMUL_ACC(sum, sum, left, right);
    pipe_barrier(PIPE_ALL);
    if (route == SQUARED) {
        a1.SetValidShape(m, n);
        TMOV(a1, sum);
        pipe_barrier(PIPE_ALL);
        TMOV(left, a1);
        pipe_barrier(PIPE_ALL);
        TMATMUL(sum, left, right);
        pipe_barrier(PIPE_ALL);
    }
    Global<Sum> plain((Sum*)c, {m, n});
    Global<T> narrow((T*)c, {m, n});
    Global<T, Layout::NZ> boxed((T*)c, {m, n});
    route == NARROWED ? TSTORE(narrow, sum) : route == TO_NZ ? TSTORE(boxed, sum) : TSTORE(plain, sum);
}

__global__ AICORE void cube_case(Route route, int type, __gm__ void* a, __gm__ void* b, __gm__ void* c, int m, int k,
                                 int n) {
    if (type == 0) multiply<half, float>(route, (half*)a, (half*)b, c, m, k, n);
    if (type == 1) multiply<bfloat16_t, float>(route, (bfloat16_t*)a, (bfloat16_t*)b, c, m, k, n);
    if (type == 2) multiply<float, float>(route, (float*)a, (float*)b, c, m, k, n);
    if (type == 3) multiply<int8_t, int32_t>(route, (int8_t*)a, (int8_t*)b, c, m, k, n);
}
