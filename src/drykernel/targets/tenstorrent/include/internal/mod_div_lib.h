// The device's processors have slow multipliers, and kernels pick this one by name.
#pragma once

constexpr unsigned mulsi3(unsigned a, unsigned b) { return a * b; }
