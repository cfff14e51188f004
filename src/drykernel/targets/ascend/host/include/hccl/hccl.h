// HCCL's own collectives are not modelled, so they are not declared.
#pragma once

#include <hccl/hccl_comm.h>
