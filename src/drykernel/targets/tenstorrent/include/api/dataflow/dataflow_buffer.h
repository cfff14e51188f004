// The objects over L1, for data-movement and compute kernels alike.
#pragma once

#include <drykernel/tensix/buffer_objects.h>
