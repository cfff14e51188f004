// TT_FATAL, TT_THROW, TT_ASSERT and the log_* calls. Failures throw std::runtime_error, as the vendor's do.
#pragma once

#include "format.hpp"

namespace tt {

enum LogType : int {
    LogAlways,
    LogTest,
    LogTimer,
    LogDevice,
    LogDistributed,
    LogLLRuntime,
    LogLoader,
    LogBuildKernels,
    LogVerif,
    LogOp,
    LogDispatch,
    LogFabric,
    LogMetal,
    LogTTNN,
    LogMetalTrace,
    LogInspector,
    LogUMD,
};

}  // namespace tt

namespace drykernel::host {

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(const char* macro, const char* file, int line,
                                                        const char* condition, std::string_view text = "",
                                                        fmt::detail::Arguments values = {}) {
    throw std::runtime_error(fmt::format("{} @ {}:{}: {}\ninfo:\n{}", macro, file, line, condition,
                                         fmt::detail::formatted(text, values)));
}

template <class... T>
[[noreturn]] void fail_with(const char* macro, const char* file, int line, const char* condition,
                            std::string_view text = "", const T&... values) {
    fail(macro, file, line, condition, text, {values...});
}

// For the checks that the vendor's library makes on its arguments.
template <class... T>
void require(bool condition, std::string_view text, const T&... values) {
    if (!condition) throw std::runtime_error(fmt::detail::formatted(text, {values...}));
}

template <class... T>
void log(const char* level, tt::LogType type, std::string_view text, const T&... values) {
    std::string source = fmt::to_string(type);
    fmt::print("{:<8} | {:>15} | {}\n", level, source.substr(source.rfind("Log") + 3),
               fmt::detail::formatted(text, {values...}));
}

template <class... T>
void log(const char* level, std::string_view text, const T&... values) {
    log(level, tt::LogAlways, text, values...);
}

template <class... T>
void log_in_debug_builds(const T&...) {}

}  // namespace drykernel::host

#define DRYKERNEL_HOST_CHECK(macro, condition, ...)                                                         \
    do {                                                                                                    \
        if (!(condition)) [[unlikely]]                                                                      \
            ::drykernel::host::fail_with(macro, __FILE__, __LINE__, #condition __VA_OPT__(, ) __VA_ARGS__); \
    } while (0)
#define TT_FATAL(condition, ...) DRYKERNEL_HOST_CHECK("TT_FATAL", condition, __VA_ARGS__)
#define TT_THROW(...) \
    ::drykernel::host::fail_with("TT_THROW", __FILE__, __LINE__, "tt::exception" __VA_OPT__(, ) __VA_ARGS__)

// As in the vendor's builds, it is checked only under -D DEBUG.
#ifdef DEBUG
#define TT_ASSERT(condition, ...) DRYKERNEL_HOST_CHECK("TT_ASSERT", condition, __VA_ARGS__)
#else
#define TT_ASSERT(condition, ...) ((void)(condition))
#endif

#define log_trace(...) ::drykernel::host::log_in_debug_builds(__VA_ARGS__)
#define log_debug(...) ::drykernel::host::log_in_debug_builds(__VA_ARGS__)
#define log_info(...) ::drykernel::host::log("info", __VA_ARGS__)
#define log_warning(...) ::drykernel::host::log("warning", __VA_ARGS__)
#define log_error(...) ::drykernel::host::log("error", __VA_ARGS__)
#define log_critical(...) ::drykernel::host::log("critical", __VA_ARGS__)
#define log_fatal(...) ::drykernel::host::log("critical", __VA_ARGS__)
