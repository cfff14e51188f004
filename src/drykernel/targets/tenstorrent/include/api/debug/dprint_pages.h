// Printing whole pages of L1, one to a line.
#pragma once

namespace tensix {
template <class Stored, class Shown>
void print_pages(uint32_t address, uint32_t values_per_page, uint32_t num_pages, uint32_t first) {
    const Stored* values = reinterpret_cast<const Stored*>(uintptr_t{address}) + first * values_per_page;
    for (uint32_t page = first; page < first + num_pages; ++page) {
        DPRINT << page << ": ";
        for (uint32_t left = values_per_page; left; --left) DPRINT << Shown(*values++) << " ";
        DPRINT << ENDL();
    }
}
}  // namespace tensix

namespace tt::data_movement::common {
inline void print_bf16_pages(uint32_t address, uint32_t values_per_page, uint32_t num_pages,
                             uint32_t first = 0) {
    tensix::print_pages<uint16_t, BF16>(address, values_per_page, num_pages, first);
}
inline void print_f32_pages(uint32_t address, uint32_t values_per_page, uint32_t num_pages,
                            uint32_t first = 0) {
    tensix::print_pages<float, F32>(address, values_per_page, num_pages, first);
}
inline void print_u32_pages(uint32_t address, uint32_t values_per_page, uint32_t num_pages,
                            uint32_t first = 0) {
    tensix::print_pages<uint32_t, U32>(address, values_per_page, num_pages, first);
}
}  // namespace tt::data_movement::common
