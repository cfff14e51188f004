#pragma once

#include <drykernel/compute/names.h>
