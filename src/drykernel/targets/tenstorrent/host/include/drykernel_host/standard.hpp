// The standard headers that programs get through the vendor's, and rely on without including them.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <charconv>
#include <chrono>
#include <cmath>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

namespace ttsl {

// Unlike std::span, it can view a braced list.
template <class T>
struct Span : std::span<T> {
    using std::span<T>::span;
    constexpr Span(std::span<T> items) : std::span<T>(items) {}
    constexpr Span(std::initializer_list<std::remove_const_t<T>> items) requires std::is_const_v<T>
        : std::span<T>(items.begin(), items.size()) {}
};

template <class Container>
constexpr auto make_const_span(const Container& items) {
    return Span<const typename Container::value_type>(items.data(), items.size());
}

template <class T, size_t = 0>
using SmallVector = std::vector<T>;

}  // namespace ttsl

namespace tt {
namespace stl = ::ttsl;
}
