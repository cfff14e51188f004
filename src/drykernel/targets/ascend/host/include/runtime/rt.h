#pragma once

#include <runtime/rt_ffts.h>
