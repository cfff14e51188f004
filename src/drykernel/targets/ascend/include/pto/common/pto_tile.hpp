#pragma once

#include <drykernel/builtins.h>
#include <drykernel/pto/types.h>
