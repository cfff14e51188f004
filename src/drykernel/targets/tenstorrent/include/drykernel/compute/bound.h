// What depends on the thread that a compute kernel is being compiled for.
#pragma once

#if defined(TRISC_UNPACK)
const ckernel::ThreadId drykernel::compute::this_thread = ckernel::UnpackThreadId;
#define UNPACK(...) __VA_ARGS__
#else
#define UNPACK(...)
#endif

#if defined(TRISC_MATH)
const ckernel::ThreadId drykernel::compute::this_thread = ckernel::MathThreadId;
#define MATH(...) __VA_ARGS__
#else
#define MATH(...)
#endif

#if defined(TRISC_PACK)
const ckernel::ThreadId drykernel::compute::this_thread = ckernel::PackThreadId;
#define PACK(...) __VA_ARGS__
#else
#define PACK(...)
#endif

// Kernels test for it with `defined`.
#define DST_SYNC_MODE DST_SYNC_MODE

// The older entry point is `namespace NAMESPACE { void MAIN { ... } }`.
#define NAMESPACE drykernel_compute_kernel
#define MAIN kernel_main()
namespace NAMESPACE {}

using namespace ckernel;
#if !defined(TRISC_UNPACK)
using namespace sfpi;
#endif
