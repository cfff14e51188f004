// The prelude of a data-movement kernel: the whole dataflow API, in its older and newer spellings.
#pragma once

#include "common.h"
// Each of these builds on those before it.
// clang-format off
#include "addresses.h"
#include "noc_calls.h"
#include "accessors.h"
#include "noc_object.h"
#include "buffer_objects.h"
#include "semaphore_object.h"
// clang-format on

namespace ckernel {
inline void mailbox_write(uint8_t, uint32_t) {
    drykernel::call("refuse", "a mailbox between a data-movement processor and a compute thread");
}
}  // namespace ckernel

namespace experimental {
using ::AllocatorBank;
using ::AllocatorBankType;
using ::MulticastEndpoint;
using ::Noc;
using ::noc_traits_t;
using ::Semaphore;
using ::UnicastEndpoint;
using ::use;
}  // namespace experimental
