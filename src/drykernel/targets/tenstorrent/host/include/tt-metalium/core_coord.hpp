#include <drykernel_host/metalium.hpp>
