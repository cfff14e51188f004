// For `drykernel.load`: tells Python the type of each parameter of a kernel, and takes its value back.
#pragma once

#include <drykernel/pto/numbers.h>
#include <drykernel/request.h>

#include <type_traits>
#include <utility>

namespace drykernel::loading {

// As in a NumPy type string, with 'h' for `half`, 'g' for `bfloat16_t` and 'V' for all else.
template <class T>
constexpr char letter() {
    if constexpr (std::is_enum_v<T>) {
        return letter<std::underlying_type_t<T>>();
    } else if constexpr (std::is_integral_v<T>) {
        return std::is_same_v<T, bool> ? 'b' : std::is_signed_v<T> ? 'i' : 'u';
    } else {
        return std::is_floating_point_v<T> ? 'f' : std::is_same_v<T, half> ? 'h' : std::is_same_v<T, bfloat16_t> ? 'g' : 'V';
    }
}

template <class T>
DRYKERNEL_UNCHECKED T argument(unsigned position) {
    using Element = std::remove_cv_t<std::remove_pointer_t<T>>;
    unsigned long size = 0;
    if constexpr (!std::is_pointer_v<T> || letter<Element>() != 'V') size = sizeof(Element);
    return *call<const T*>("argument", position, std::is_pointer_v<T>, int(letter<Element>()), size);
}

template <class... Parameters, class Launch, unsigned long... Positions>
void launch_with(Launch launch, std::index_sequence<Positions...>) {
    launch(call<long long>("blocks"), argument<std::decay_t<Parameters>>(Positions)...);
}

// The pointer only gives the parameters' types.
template <class... Parameters, class Launch>
void launch(void (*)(Parameters...), Launch launch) {
    call("arity", sizeof...(Parameters));
    launch_with<Parameters...>(launch, std::index_sequence_for<Parameters...>{});
}

}  // namespace drykernel::loading
