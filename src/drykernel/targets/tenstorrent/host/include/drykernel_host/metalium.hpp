// The host API. Each of the vendor's header names leads here.
#pragma once

#include "queues.hpp"
#include "tilize.hpp"
#include "work_split.hpp"
