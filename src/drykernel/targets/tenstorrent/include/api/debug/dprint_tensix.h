// Printing a register of Dst from the math thread. Its rows are shown as a matrix, not face by face.
#pragma once

#ifdef COMPILE_FOR_TRISC
template <bool by_face = false>
void dprint_tensix_dest_reg([[maybe_unused]] int index = 0) {
    static_assert(!by_face, "printing Dst face by face is not modelled");
    MATH(drykernel::call("print_dst", index));
}
#endif
