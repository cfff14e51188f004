#include <drykernel_host/block_floats.hpp>
#include <drykernel_host/metalium.hpp>
