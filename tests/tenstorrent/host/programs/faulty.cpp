// A kernel that goes wrong in the way that its argument chooses.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    const uint32_t way = get_arg_val<uint32_t>(0);
    if (way == 0) {
        *reinterpret_cast<volatile uint32_t*>(way) = 1;  // marks: crash
    } else if (way == 1) {
        auto* flag = reinterpret_cast<volatile uint32_t*>(MEM_ZEROS_BASE);
        while (*flag == 0) invalidate_l1_cache();  // marks: loop
    } else {
        for (volatile uint64_t count = 0;;) count = count + 1;  // marks: count
    }
}
