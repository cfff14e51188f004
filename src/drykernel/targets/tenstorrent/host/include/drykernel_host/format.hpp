// The part of the {fmt} library that Metalium programs use: format, print, join and formatters.
//
// Arguments are type-erased and format strings are checked when they run, which keeps compiles short.
// Enumerations, ranges and optionals print as the vendor's headers make them. Named arguments, colours
// and chrono formats are left out.
#pragma once

#include "standard.hpp"

namespace fmt {

using string_view = std::string_view;
using memory_buffer = std::string;
using appender = std::back_insert_iterator<std::string>;

struct format_error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct format_parse_context {
    using iterator = const char*;
    std::string_view text;
    constexpr iterator begin() const { return text.data(); }
    constexpr iterator end() const { return text.data() + text.size(); }
};

struct format_context {
    using iterator = appender;
    std::string& text;
    iterator out() const { return appender(text); }
};

template <class...>
using format_string = std::string_view;

inline std::string_view runtime(std::string_view text) { return text; }

template <class T, class Char = char, class Enable = void>
struct formatter;

namespace detail {

struct Spec {
    char fill = ' ', align = 0, sign = 0, type = 0;
    bool alternate = false, zeros = false;
    int width = 0, precision = -1;
};

inline int take_number(std::string_view& text) {
    int number = 0;
    for (; !text.empty() && text[0] >= '0' && text[0] <= '9'; text.remove_prefix(1))
        number = number * 10 + (text[0] - '0');
    return number;
}

[[gnu::cold]] inline Spec parse_spec(std::string_view text) {
    Spec spec;
    auto take = [&](const char* choices) -> char {
        char first = text.empty() ? 0 : text[0];
        if (!first || !std::strchr(choices, first)) return 0;
        text.remove_prefix(1);
        return first;
    };
    if (text.size() > 1 && std::strchr("<>^", text[1])) {
        spec.fill = text[0];
        text.remove_prefix(1);
    }
    spec.align = take("<>^");
    spec.sign = take("+- ");
    spec.alternate = take("#");
    spec.zeros = take("0");
    spec.width = take_number(text);
    if (take(".")) spec.precision = take_number(text);
    take("L");
    spec.type = take("aAbBcdeEfFgGopsxX?");
    if (!text.empty()) throw format_error("invalid format specifier");
    return spec;
}

[[gnu::cold]] inline void put_padded(std::string& out, const Spec& spec, const char* prefix,
                                     std::string_view body, char natural_align) {
    int room = spec.width - int(std::strlen(prefix));
    for (char byte : body) room -= (byte & 0xC0) != 0x80;
    size_t padding = room > 0 ? room : 0;
    char align = spec.align ? spec.align : natural_align;
    if (spec.zeros && !spec.align) {
        out.append(prefix).append(padding, '0').append(body);
        return;
    }
    size_t before = align == '>' ? padding : align == '^' ? padding / 2 : 0;
    out.append(before, spec.fill).append(prefix).append(body).append(padding - before, spec.fill);
}

inline void put_text(std::string& out, const Spec& spec, std::string_view text) {
    put_padded(out, spec, "", spec.precision < 0 ? text : text.substr(0, spec.precision), '<');
}

inline const char* sign_of(const Spec& spec, bool negative) {
    return negative ? "-" : spec.sign == '+' ? "+" : spec.sign == ' ' ? " " : "";
}

[[gnu::cold]] inline void put_integer(std::string& out, const Spec& spec, bool negative, uint64_t magnitude) {
    if (spec.precision >= 0 || (spec.type && !std::strchr("bBcdoxX", spec.type)))
        throw format_error("invalid format specifier for an integer");
    if (spec.type == 'c') return put_text(out, spec, std::string(1, char(magnitude)));
    char kind = spec.type | 0x20;
    unsigned base = kind == 'x' ? 16 : kind == 'b' ? 2 : kind == 'o' ? 8 : 10;
    char digits[64], *first = std::end(digits), prefix[4];
    const char marker[] = {'0', base == 8 ? '\0' : spec.type, '\0'};
    std::snprintf(prefix, sizeof prefix, "%s%s", sign_of(spec, negative),
                  spec.alternate && base != 10 ? marker : "");
    do *--first = (spec.type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[magnitude % base];
    while (magnitude /= base);
    put_padded(out, spec, prefix, {first, std::end(digits)}, '>');
}

[[gnu::cold]] inline void put_float(std::string& out, const Spec& spec, double value, bool is_single) {
    if (spec.type && !std::strchr("aAeEfFgG", spec.type))
        throw format_error("invalid format specifier for a floating-point number");
    double magnitude = std::fabs(value);
    std::string body(400 + std::max(spec.precision, 0), '\0');
    char *first = body.data(), *last = first + body.size();
    if (spec.type || spec.precision >= 0) {
        char pattern[8];
        std::snprintf(pattern, sizeof pattern, "%%%s.*%c", spec.alternate ? "#" : "",
                      spec.type ? spec.type : 'g');
        last = first + std::snprintf(first, body.size(), pattern, spec.precision, magnitude);
    } else {  // The fewest digits that read back as the same number.
        bool fixed = magnitude == 0 || (magnitude >= (is_single ? double(1e-4f) : 1e-4) && magnitude < 1e16);
        auto style = fixed ? std::chars_format::fixed : std::chars_format::scientific;
        last = is_single ? std::to_chars(first, last, float(magnitude), style).ptr
                         : std::to_chars(first, last, magnitude, style).ptr;
    }
    put_padded(out, spec, sign_of(spec, std::signbit(value)), {first, last}, '>');
}

template <auto Value>
constexpr const char* signature() {
    return __PRETTY_FUNCTION__;
}

// `Type::NAME`, cut from what the compiler calls `signature`. Empty for a value with no name.
inline std::string_view enumerator_in(std::string_view text) {
    text.remove_prefix(text.find("Value = ") + 8);
    text.remove_suffix(1);
    if (text[0] == '(' && !text.starts_with("(anonymous")) return {};
    if (text[0] >= '0' && text[0] <= '9') return {};
    size_t last = text.rfind("::"), before = last == text.npos ? last : text.rfind("::", last - 1);
    return before == text.npos ? text : text.substr(before + 2);
}

template <class Enum, int... Numbers>
std::string_view enumerator(Enum value, std::integer_sequence<int, Numbers...>) {
    const char* signatures[] = {signature<static_cast<Enum>(Numbers)>()...};
    return size_t(value) < sizeof...(Numbers) ? enumerator_in(signatures[size_t(value)]) : "";
}

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_convertible_v<const T&, std::string_view>;

template <class T>
concept Custom = !Plain<T> && requires {
    sizeof(formatter<T>);
};

template <class T>
void put(std::string& out, std::string_view spec, const T& value);

template <class Iterator, class Sentinel>
struct Joined {
    Iterator first;
    Sentinel last;
    std::string_view separator;
    void put_joined(std::string& out, std::string_view spec) const {
        for (auto at = first; at != last; ++at) put(at == first ? out : out.append(separator), spec, *at);
    }
};

template <class T>
std::string streamed_text(const T& value) {
    std::ostringstream stream;
    stream << value;
    return stream.str();
}

template <class T>
void put_built_in(std::string& out, std::string_view text, const T& value) {
    if constexpr (requires { value.put_joined(out, text); }) {
        value.put_joined(out, text);
    } else if constexpr (std::is_integral_v<T>) {
        Spec spec = parse_spec(text);
        if (std::is_same_v<T, bool> && (!spec.type || spec.type == 's'))
            return put_text(out, spec, value ? "true" : "false");
        if (std::is_same_v<T, char> && !spec.type) spec.type = 'c';
        bool negative = value < T() && spec.type != 'c';
        put_integer(out, spec, negative, negative ? 0 - uint64_t(value) : uint64_t(value));
    } else if constexpr (std::is_floating_point_v<T>) {
        put_float(out, parse_spec(text), value, sizeof(T) == sizeof(float));
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
        put_text(out, parse_spec(text), value);
    } else if constexpr (requires { format_as(value); }) {
        put(out, text, format_as(value));
    } else if constexpr (std::is_enum_v<T>) {
        std::string_view name;
        if constexpr (requires { T{0}; }) name = enumerator(value, std::make_integer_sequence<int, 33>());
        if (name.empty() || parse_spec(text).type) return put(out, text, int64_t(value));
        put_text(out, parse_spec(text), name);
    } else if constexpr (std::is_pointer_v<T>) {
        put(out, "#x", uintptr_t(value));
    } else if constexpr (requires { value.str(); }) {
        put_text(out, parse_spec(text), value.str());
    } else if constexpr (requires { value.has_value(), *value; }) {
        value ? put(out, text, *value) : void(out += "std::nullopt");
    } else if constexpr (requires(std::ostream & stream) { stream << value; } && !std::is_array_v<T>) {
        put_text(out, parse_spec(text), streamed_text(value));
    } else if constexpr (requires { std::begin(value); }) {
        Joined<decltype(std::begin(value)), decltype(std::end(value))> items{std::begin(value),
                                                                             std::end(value), ", "};
        items.put_joined(out += '[', text.substr(text.starts_with(':')));
        out += ']';
    } else {
        static_assert(
            requires { std::tuple_size<T>::value; }, "this type has no fmt::formatter");
        const char* separator = "";
        out += '(';
        std::apply([&](auto&... part) { (put(out += std::exchange(separator, ", "), "", part), ...); },
                   value);
        out += ')';
    }
}

template <class T>
void put(std::string& out, std::string_view spec, const T& value) {
    if constexpr (Custom<T>) {
        std::string closed = std::string(spec) + '}';
        format_parse_context parsing{closed};
        format_context context{out};
        formatter<T> custom;
        custom.parse(parsing);
        custom.format(value, context);
    } else {
        put_built_in(out, spec, value);
    }
}

struct Argument {
    const void* value = nullptr;
    void (*put)(std::string&, std::string_view, const void*) = nullptr;

    template <class T>
    Argument(const T& given) : value(std::addressof(given)), put(put_erased<T>) {}
    Argument(const char* text) : value(text), put(put_characters) {}

    template <class T>
    [[gnu::cold]] static void put_erased(std::string& out, std::string_view spec, const void* value) {
        detail::put(out, spec, *static_cast<const T*>(value));
    }
    static void put_characters(std::string& out, std::string_view spec, const void* text) {
        put_text(out, parse_spec(spec), static_cast<const char*>(text));
    }
};

using Arguments = std::initializer_list<Argument>;

// Writes the field whose `{` has just been taken from `text`, and takes the rest of it.
[[gnu::cold]] inline void put_field(std::string& out, std::string_view& text, Arguments all, size_t& next) {
    bool numbered = !text.empty() && text[0] >= '0' && text[0] <= '9';
    size_t index = numbered ? take_number(text) : next++;
    if (text.starts_with(':'))
        text.remove_prefix(1);
    else if (!text.starts_with('}'))
        throw format_error("invalid format string");
    std::string spec;
    while (!text.starts_with('}')) {
        if (text.empty()) throw format_error("missing '}' in format string");
        char letter = text[0];
        text.remove_prefix(1);
        letter == '{' ? put_field(spec, text, all, next) : spec.push_back(letter);
    }
    text.remove_prefix(1);
    if (index >= all.size()) throw format_error("argument not found");
    all.begin()[index].put(out, spec, all.begin()[index].value);
}

[[gnu::cold, gnu::noinline]] inline std::string formatted(std::string_view text, Arguments all) {
    std::string out;
    for (size_t next = 0; !text.empty();) {
        char letter = text[0];
        text.remove_prefix(1);
        bool brace = letter == '{' || letter == '}', doubled = brace && text.starts_with(letter);
        text.remove_prefix(doubled);
        if (!brace || doubled)
            out.push_back(letter);
        else if (letter == '{')
            put_field(out, text, all, next);
        else
            throw format_error("unmatched '}' in format string");
    }
    return out;
}

[[gnu::noinline]] inline void print(std::FILE* file, std::string_view text, Arguments all, const char* end) {
    std::string line = formatted(text, all).append(end);
    std::fwrite(line.data(), 1, line.size(), file);
}

// What users' formatters inherit, to reuse the format specifiers of a number or a string.
template <class T>
struct BuiltIn {
    std::string_view spec;
    constexpr const char* parse(format_parse_context& context) {
        spec = context.text.substr(0, context.text.find('}'));
        return spec.data() + spec.size();
    }
    appender format(const T& value, format_context& context) const {
        put_built_in(context.text, spec, value);
        return context.out();
    }
};

}  // namespace detail

template <detail::Plain T>
struct formatter<T, char, void> : detail::BuiltIn<T> {};

struct ostream_formatter : detail::BuiltIn<std::string_view> {
    template <class T>
    appender format(const T& value, format_context& context) const {
        return BuiltIn::format(detail::streamed_text(value), context);
    }
};

template <class... T>
std::string format(std::string_view text, const T&... values) {
    return detail::formatted(text, {values...});
}

template <class Output, class... T>
Output format_to(Output out, std::string_view text, const T&... values) {
    for (char letter : detail::formatted(text, {values...})) *out++ = letter;
    return out;
}

template <class... T>
void print(std::FILE* file, std::string_view text, const T&... values) {
    detail::print(file, text, {values...}, "");
}

template <class... T>
void print(std::string_view text, const T&... values) {
    detail::print(stdout, text, {values...}, "");
}

template <class... T>
void print(std::ostream& stream, std::string_view text, const T&... values) {
    stream << detail::formatted(text, {values...});
}

template <class... T>
void println(std::FILE* file, std::string_view text, const T&... values) {
    detail::print(file, text, {values...}, "\n");
}

template <class... T>
void println(std::string_view text, const T&... values) {
    detail::print(stdout, text, {values...}, "\n");
}

template <class... T>
void println(std::ostream& stream, std::string_view text, const T&... values) {
    stream << detail::formatted(text, {values...}) << '\n';
}

template <class Iterator, class Sentinel>
detail::Joined<Iterator, Sentinel> join(Iterator first, Sentinel last, std::string_view separator) {
    return {first, last, separator};
}

template <class Range>
auto join(const Range& items, std::string_view separator) {
    return fmt::join(std::begin(items), std::end(items), separator);
}

template <class T>
std::string to_string(const T& value) {
    return detail::formatted("{}", {value});
}

template <class T>
std::string streamed(const T& value) {
    return detail::streamed_text(value);
}

template <class Enum>
constexpr auto underlying(Enum value) {
    return static_cast<std::underlying_type_t<Enum>>(value);
}

inline const void* ptr(const void* pointer) { return pointer; }

}  // namespace fmt
