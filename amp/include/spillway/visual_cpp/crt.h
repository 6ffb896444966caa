// What Visual C++'s C library has beyond the standard's. Every file reads this, so it includes
// nothing. See src/source/amp/implied_names.h for the namespace.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier,modernize-avoid-variadic-functions)
struct _IO_FILE;
struct tm;

namespace spillway_implied {

using spillway_size = decltype(sizeof 0);
using errno_t = int;
using rsize_t = spillway_size;
using __time64_t = long;

// For casts such as `unsigned int(x)`: see src/source/amp/spellings.cpp.
using _VcSC = signed char;
using _VcUC = unsigned char;
using _VcSS = short;
using _VcUS = unsigned short;
using _VcSI = int;
using _VcUI = unsigned;
using _VcSL = long;
using _VcUL = unsigned long;
using _VcSLL = long long;
using _VcULL = unsigned long long;

/// Lets a temporary object bind to a reference that is not const: see src/source/amp/repairs.cpp.
template <class T, bool = __is_class(T)> struct spillway_bound {
  using type = T &&;
};
template <class T> struct spillway_bound<T, true> {
  using type = T &;
};
// NOLINTNEXTLINE(readability-redundant-typename): it is also read as C++11
template <class T, class Bound = typename spillway_bound<T>::type>
constexpr Bound _VcLvalue(T &&value) {
  return static_cast<Bound>(value);
}

/// Visual C++'s std::exception can hold a message.
template <class Exception> class _VcWithMessage : public Exception {
public:
  _VcWithMessage() noexcept : _VcWithMessage("Unknown exception") {}
  _VcWithMessage(const Exception &other) noexcept : _VcWithMessage(other.what()) {}
  explicit _VcWithMessage(const char *message, int = 0) noexcept {
    __builtin_strncpy(message_, message, sizeof message_ - 1);
  }

  const char *what() const noexcept override { return message_; }

private:
  char message_[1024] = {}; // so that a copy cannot throw
};

template <class A, class B> constexpr auto _VcMin(A a, B b) -> decltype(a | b) {
  return b < a ? b : a;
}
template <class A, class B> constexpr auto _VcMax(A a, B b) -> decltype(a | b) {
  return a < b ? b : a;
}

constexpr spillway_size _TRUNCATE = ~spillway_size{};
constexpr int _MAX_PATH = 260;

/// The form of a function that takes an array for a pointer and a size.
#define SPILLWAY_FOR_ARRAYS(name)                                                                  \
  template <class Letter, spillway_size N, class First, class... Rest>                             \
  auto name(Letter(&to)[N], First *first, Rest... rest) -> decltype(name(to, N, first, rest...)) { \
    return name(to, N, first, rest...);                                                            \
  }

// A text that does not fit leaves its buffer empty, and the result is an error.
int printf_s(const char *format, ...);
int fprintf_s(_IO_FILE *file, const char *format, ...);
int sprintf_s(char *to, spillway_size size, const char *format, ...);
int vsprintf_s(char *to, spillway_size size, const char *format, __builtin_va_list values);
int _snprintf(char *to, spillway_size size, const char *format, ...);
int _snprintf_s(char *to, spillway_size size, spillway_size most, const char *format, ...);
template <spillway_size N, class... Values>
int _snprintf_s(char (&to)[N], spillway_size most, const char *format, Values... values) {
  return _snprintf_s(to, N, most, format, values...);
}
int scanf_s(const char *format, ...);
int fscanf_s(_IO_FILE *file, const char *format, ...);
int sscanf_s(const char *text, const char *format, ...);
SPILLWAY_FOR_ARRAYS(sprintf_s)
SPILLWAY_FOR_ARRAYS(vsprintf_s)

// `%s` in a wide format takes a wide text on Windows and a narrow one here, so each argument's type
// decides. A bit of `narrow` is set for each that is a narrow text.
int spillway_print(_IO_FILE *file, unsigned long narrow, const wchar_t *format, ...);
int spillway_print(wchar_t *to, spillway_size size, unsigned long narrow, const wchar_t *format,
                   ...);
constexpr unsigned long spillway_narrow() { return 0; }
template <class First, class... Rest> constexpr unsigned long spillway_narrow(First, Rest... rest) {
  return (__is_same(First, char *) || __is_same(First, const char *) ? 1 : 0) |
         (spillway_narrow(rest...) << 1);
}
template <class... Values> int fwprintf_s(_IO_FILE *file, const wchar_t *format, Values... values) {
  return spillway_print(file, spillway_narrow(values...), format, values...);
}
_IO_FILE *spillway_stdout();
template <class... Values> int wprintf_s(const wchar_t *format, Values... values) {
  return fwprintf_s(spillway_stdout(), format, values...);
}
template <class... Values>
int swprintf_s(wchar_t *to, spillway_size size, const wchar_t *format, Values... values) {
  return spillway_print(to, size, spillway_narrow(values...), format, values...);
}
SPILLWAY_FOR_ARRAYS(swprintf_s)
inline int _putws(const wchar_t *text) { return wprintf_s(L"%s\n", text); }

errno_t strncpy_s(char *to, spillway_size size, const char *from, spillway_size most);
errno_t strcpy_s(char *to, spillway_size size, const char *from);
errno_t strcat_s(char *to, spillway_size size, const char *from);
errno_t wcsncpy_s(wchar_t *to, spillway_size size, const wchar_t *from, spillway_size most);
errno_t wcscpy_s(wchar_t *to, spillway_size size, const wchar_t *from);
errno_t wcscat_s(wchar_t *to, spillway_size size, const wchar_t *from);
SPILLWAY_FOR_ARRAYS(strncpy_s)
SPILLWAY_FOR_ARRAYS(strcpy_s)
SPILLWAY_FOR_ARRAYS(strcat_s)
SPILLWAY_FOR_ARRAYS(wcsncpy_s)
SPILLWAY_FOR_ARRAYS(wcscpy_s)
SPILLWAY_FOR_ARRAYS(wcscat_s)
#undef SPILLWAY_FOR_ARRAYS
errno_t memmove_s(void *to, spillway_size size, const void *from, spillway_size bytes);
inline errno_t memcpy_s(void *to, spillway_size size, const void *from, spillway_size bytes) {
  return memmove_s(to, size, from, bytes);
}

// These are glibc's functions under other names.
char *strtok_s(char *text, const char *separators, char **rest) __asm__("strtok_r");
char *_strdup(const char *text) __asm__("strdup");
int _stricmp(const char *a, const char *b) __asm__("strcasecmp");
int stricmp(const char *a, const char *b) __asm__("strcasecmp");
int _strcmpi(const char *a, const char *b) __asm__("strcasecmp");
int _strnicmp(const char *a, const char *b, spillway_size most) __asm__("strncasecmp");
int _wcsicmp(const wchar_t *a, const wchar_t *b) __asm__("wcscasecmp");
long long _atoi64(const char *text) __asm__("atoll");
long long _abs64(long long x) __asm__("llabs");
double _hypot(double x, double y) __asm__("hypot");
double _copysign(double x, double y) __asm__("copysign");
int _fileno(_IO_FILE *file) __asm__("fileno");
int _isatty(int file) __asm__("isatty");
int _access(const char *path, int mode) __asm__("access");
int _chdir(const char *path) __asm__("chdir");
char *_getcwd(char *to, spillway_size size) __asm__("getcwd");
int _getpid() __asm__("getpid");
void _aligned_free(void *block) __asm__("free");

inline int _isnan(double x) { return __builtin_isnan(x); }
inline int _finite(double x) { return __builtin_isfinite(x); }
void *_aligned_malloc(spillway_size bytes, spillway_size alignment);
errno_t rand_s(unsigned *number);

int _wtoi(const wchar_t *text);
long _wtol(const wchar_t *text);
double _wtof(const wchar_t *text);
errno_t _itoa_s(int number, char *to, spillway_size size, int base);
template <spillway_size N> errno_t _itoa_s(int number, char (&to)[N], int base) {
  return _itoa_s(number, to, N, base);
}
char *_itoa(int number, char *to, int base);
inline char *itoa(int number, char *to, int base) { return _itoa(number, to, base); }

errno_t fopen_s(_IO_FILE **file, const char *name, const char *mode);
errno_t _wfopen_s(_IO_FILE **file, const wchar_t *name, const wchar_t *mode);
_IO_FILE *_wfopen(const wchar_t *name, const wchar_t *mode);
int _mkdir(const char *path);
errno_t localtime_s(tm *to, const long *time);
errno_t gmtime_s(tm *to, const long *time);
errno_t ctime_s(char *to, spillway_size size, const long *time);

/// A key, with no wait for Enter. At the end of the input it is Enter.
int _getch();
int _getche();
int _kbhit();
inline int getch() { return _getch(); }
inline int getche() { return _getche(); }
inline int kbhit() { return _kbhit(); }
inline int _getwch() { return _getch(); }

// Linux has no text mode, and wide output is always UTF-8.
constexpr int _O_TEXT = 0x4000, _O_BINARY = 0x8000, _O_WTEXT = 0x10000, _O_U16TEXT = 0x20000,
              _O_U8TEXT = 0x40000;
inline int _setmode(int, int) { return _O_BINARY; }

} // namespace spillway_implied
// NOLINTEND(bugprone-reserved-identifier,modernize-avoid-variadic-functions)
