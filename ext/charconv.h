// std::from_chars and std::to_chars. Where the library lacks them for doubles, those two report failure (NULL).
#pragma once
#include <charconv>

static inline char *write_int(char *p, long long value) { return std::to_chars(p, p + 20, value).ptr; }

#ifdef __cpp_lib_to_chars
static inline const char *read_double(const char *p, const char *end, double *value) {
    auto result = std::from_chars(p, end, *value);
    return result.ec == std::errc() ? result.ptr : nullptr;
}
// `style` is 'e' or 'f'; a negative precision asks for the fewest digits that read back exactly.
static inline char *write_double(char *p, char *end, double value, char style, int precision) {
    auto format = style == 'e' ? std::chars_format::scientific : std::chars_format::fixed;
    auto result = precision < 0 ? std::to_chars(p, end, value, format) : std::to_chars(p, end, value, format, precision);
    return result.ec == std::errc() ? result.ptr : nullptr;
}
#else
static inline const char *read_double(const char *, const char *, double *) { return nullptr; }
static inline char *write_double(char *, char *, double, char, int) { return nullptr; }
#endif
