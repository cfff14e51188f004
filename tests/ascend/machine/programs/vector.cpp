#include "rig.hpp"

#include "one_core.hpp"
#include "ranks.hpp"

__global__ AICORE void cases(Rig r, __gm__ float* output) {
    within_a_core(r);
    between_cores(r);
    handing_over(r);
    among_all(r);
    CASE(written_once) {
        Whole ones = placed<Whole>(0);
        TEXPANDS(ones, 1.0f);
        for (int i = 0; i < MAX_RANKS + r.fault; ++i) {
            pipe_barrier(PIPE_ALL);
            TSTORE(named(block(output + i % MAX_RANKS * COUNT)), ones);  // written_once
        }
    }
    CASE(shared_line) output[block_idx * (r.fault ? 1 : 16)] = 1;  // shared_line
}

void launch(const Rig& rig, int blocks, void* stream) {
    for (int round = 0; round <= rig.is("written_once"); ++round)
        cases<<<blocks, nullptr, stream>>>(rig, rig.output);
}
