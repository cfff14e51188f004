// Copies pages from one buffer to another, and adds a run-time argument to each word on the way.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t page_bytes = get_named_compile_time_arg_val("page_bytes");
    constexpr auto from_args = TensorAccessorArgs<0>();
    constexpr auto to_args = TensorAccessorArgs<from_args.next_compile_time_args_offset()>();
    const auto from = TensorAccessor(from_args, get_arg_val<uint32_t>(0), page_bytes);
    const auto to = TensorAccessor(to_args, get_arg_val<uint32_t>(1), page_bytes);
    const uint32_t scratch = get_write_ptr(0);
    auto* words = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(scratch);

    for (uint32_t page = 0; page < get_common_arg_val<uint32_t>(0); ++page) {
        noc_async_read_page(page, from, scratch);
        noc_async_read_barrier();
        for (uint32_t i = 0; i < page_bytes / 4; ++i) words[i] = words[i] + get_arg_val<uint32_t>(2) * SCALE;
        noc_async_write_page(page, to, scratch);
        noc_async_write_barrier();
    }
}
