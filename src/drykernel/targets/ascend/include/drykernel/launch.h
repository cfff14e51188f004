// How `kernel<<<blocks, nullptr, stream>>>(arguments)` gets from the host pass to a device pass.
//
// The rewriter makes it `DRYKERNEL_LAUNCHER(kernel)(blocks, nullptr, stream)(arguments)`. Every pass then
// sees one closure type for the launch, whose mangled name is its key. The host pass sends the key and the
// closure's bytes to Python. A device pass enrols a function under the key that calls the kernel with those
// bytes.
#pragma once

#include <drykernel/request.h>

#include <typeinfo>

// A kernel's kind follows from which of these it can reach.
extern "C" inline __attribute__((noinline)) void drykernel_vector_tile() { asm volatile(""); }
extern "C" inline __attribute__((noinline)) void drykernel_cube_tile() { asm volatile(""); }

namespace drykernel::launching {

using Entry = void (*)(const void*);

struct Enrolled {
    const char* key;
    Entry entry;
    const Enrolled* earlier;

    static inline const Enrolled* last = nullptr;

    DRYKERNEL_UNCHECKED Enrolled(const char* key, Entry entry) : key(key), entry(entry), earlier(last) {
        last = this;
    }
};

template <class... Arguments>
struct Packed {
    template <class Kernel, class... Earlier>
    DRYKERNEL_INLINE void pass_to(Kernel kernel, Earlier&... earlier) {
        kernel(earlier...);
    }
};

template <class First, class... Rest>
struct Packed<First, Rest...> {
    First first;
    Packed<Rest...> rest;

    template <class Kernel, class... Earlier>
    DRYKERNEL_INLINE void pass_to(Kernel kernel, Earlier&... earlier) {
        rest.pass_to(kernel, earlier..., first);
    }
};

DRYKERNEL_INLINE Packed<> packed() { return {}; }

template <class First, class... Rest>
DRYKERNEL_INLINE Packed<First, Rest...> packed(First first, Rest... rest) {
    return {first, packed(rest...)};
}

template <class Kernel, unsigned long long place, class... Arguments>
struct Call {
    DRYKERNEL_UNCHECKED static void enter(const void* bytes) {
        // Each core gets arguments of its own, as a kernel may take them by reference.
        Packed<Arguments...> arguments = *static_cast<const Packed<Arguments...>*>(bytes);
        arguments.pass_to(Kernel{});
    }

    static inline const Enrolled enrolled{typeid(Call).name(), &enter};
};

template <class T>
DRYKERNEL_INLINE unsigned long long address_in(T argument) {
    if constexpr (requires { static_cast<const volatile void*>(argument); } && !__is_class(T)) {
        return (unsigned long long)static_cast<const volatile void*>(argument);
    } else {
        return 0;
    }
}

template <class Kernel, unsigned long long place>
struct Configured {
    const char* name;
    long long blocks;
    const void* stream;

    template <class... Arguments>
    void operator()(Arguments... arguments) const {
        using Launch = Call<Kernel, place, Arguments...>;
#ifdef __CCE_AICORE__
        asm volatile("" : : "r"(&Launch::enrolled));
        call("launch-from-kernel", name);
#else
        const auto copy = packed(arguments...);
        const unsigned long long addresses[] = {address_in(arguments)..., 0};
        call("launch", typeid(Launch).name(), name, blocks, stream, bytes{&copy, sizeof copy},
             bytes{addresses, sizeof...(Arguments) * sizeof addresses[0]}, typeid(copy).name());
#endif
    }
};

// Closures are numbered within a function, and two files or two passes may number different ones alike.
constexpr unsigned long long place_number(const char* words, int line) {
    unsigned long long number = line;
    while (*words) number = number * 131 + static_cast<unsigned char>(*words++);
    return number;
}

template <unsigned long long place, class Kernel>
DRYKERNEL_INLINE auto launcher(const char* name, Kernel) {
    return [name](long long blocks, const void* = nullptr, const void* stream = nullptr) {
        return Configured<Kernel, place>{name, blocks, stream};
    };
}

}  // namespace drykernel::launching

#define DRYKERNEL_LAUNCHER(...)                                                                              \
    ::drykernel::launching::launcher<::drykernel::launching::place_number(__FILE__ #__VA_ARGS__, __LINE__)>( \
        #__VA_ARGS__, [](auto&... drykernel_arguments) { __VA_ARGS__(drykernel_arguments...); })

#ifdef __CCE_AICORE__
DRYKERNEL_EXPORT inline void drykernel_list_kernels() {
    using drykernel::launching::Enrolled;
    for (const Enrolled* each = Enrolled::last; each; each = each->earlier)
        drykernel::call("kernel", each->key, reinterpret_cast<const void*>(each->entry));
}

DRYKERNEL_EXPORT inline void drykernel_enter_kernel(drykernel::launching::Entry entry,
                                                    const void* arguments) {
    entry(arguments);
}
#endif
