// PTO: tiles, tensors, events, and the compute and communication instructions.
#pragma once

#include <drykernel/pto/instructions.h>

#include <pto/comm/pto_comm_inst.hpp>
