// All of the host API. It is precompiled, and each of the vendor's header names leads here.
#ifndef DRYKERNEL_HOST_METALIUM_HPP
#define DRYKERNEL_HOST_METALIUM_HPP

#include "queues.hpp"
#include "tilize.hpp"
#include "work_split.hpp"

#endif
