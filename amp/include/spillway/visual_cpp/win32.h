// The part of Windows' API that console programs use: types, clocks, and the console. Visual C++'s
// amp.h includes <windows.h>. See src/source/amp/implied_names.h for the namespace.
#pragma once

#include "crt.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
namespace spillway_implied {

// They have Windows' sizes, where `long` has 32 bits.
using VOID = void;
using BOOL = int;
using CHAR = char;
using WCHAR = wchar_t;
using BYTE = unsigned char;
using byte = BYTE;
using UCHAR = BYTE;
using BOOLEAN = BYTE;
using SHORT = short;
using WORD = unsigned short;
using USHORT = WORD;
using INT = int;
using LONG = int;
using UINT = unsigned;
using ULONG = unsigned;
using DWORD = unsigned;
using LONGLONG = long long;
using LONG64 = LONGLONG;
using ULONGLONG = unsigned long long;
using ULONG64 = ULONGLONG;
using DWORD64 = ULONGLONG;
using DWORDLONG = ULONGLONG;
using INT8 = signed char;
using INT16 = short;
using INT32 = int;
using INT64 = LONGLONG;
using UINT8 = BYTE;
using UINT16 = WORD;
using UINT32 = unsigned;
using UINT64 = ULONGLONG;
using FLOAT = float;
using DOUBLE = double;
using SIZE_T = spillway_size;
using INT_PTR = long;
using LONG_PTR = long;
using UINT_PTR = SIZE_T;
using ULONG_PTR = SIZE_T;
using DWORD_PTR = SIZE_T;
using HRESULT = int;
using HANDLE = void *;
using PVOID = void *;
using LPVOID = void *;
using LPCVOID = const void *;
using PBYTE = BYTE *;
using LPBYTE = BYTE *;
using LPDWORD = DWORD *;
using LPSTR = char *;
using LPCSTR = const char *;
using PCSTR = LPCSTR;
using LPWSTR = wchar_t *;
using LPCWSTR = const wchar_t *;
using PCWSTR = LPCWSTR;

constexpr BOOL FALSE = 0, TRUE = 1;
constexpr int MAX_PATH = 260;
constexpr DWORD INFINITE = ~0U;
constexpr HRESULT S_OK = 0, S_FALSE = 1, E_NOTIMPL = static_cast<HRESULT>(0x80004001),
                  E_FAIL = static_cast<HRESULT>(0x80004005),
                  E_OUTOFMEMORY = static_cast<HRESULT>(0x8007000E),
                  E_INVALIDARG = static_cast<HRESULT>(0x80070057);
constexpr bool SUCCEEDED(HRESULT result) { return result >= 0; }
constexpr bool FAILED(HRESULT result) { return result < 0; }
template <class T> void UNREFERENCED_PARAMETER(const T &) {}
inline void ZeroMemory(void *to, SIZE_T bytes) { __builtin_memset(to, 0, bytes); }
inline void CopyMemory(void *to, const void *from, SIZE_T bytes) {
  __builtin_memcpy(to, from, bytes);
}

template <class Whole, class High> union spillway_halves {
  __extension__ struct {
    DWORD LowPart;
    High HighPart;
  };
  struct {
    DWORD LowPart;
    High HighPart;
  } u;
  Whole QuadPart;
};
using LARGE_INTEGER = spillway_halves<LONGLONG, LONG>;
using ULARGE_INTEGER = spillway_halves<ULONGLONG, DWORD>;
using PLARGE_INTEGER = LARGE_INTEGER *;

/// It ticks ten million times a second, as on Windows 10.
BOOL QueryPerformanceCounter(LARGE_INTEGER *count);
BOOL QueryPerformanceFrequency(LARGE_INTEGER *frequency);
ULONGLONG GetTickCount64();
inline DWORD GetTickCount() { return static_cast<DWORD>(GetTickCount64()); }
inline DWORD timeGetTime() { return GetTickCount(); }
// The clock is always finer than a millisecond.
inline UINT timeBeginPeriod(UINT) { return 0; }
inline UINT timeEndPeriod(UINT) { return 0; }
void Sleep(DWORD milliseconds);

struct SYSTEMTIME {
  WORD wYear, wMonth, wDayOfWeek, wDay, wHour, wMinute, wSecond, wMilliseconds;
};
void GetSystemTime(SYSTEMTIME *time);
void GetLocalTime(SYSTEMTIME *time);

/// In the counter's ticks, since 1601.
struct FILETIME {
  DWORD dwLowDateTime, dwHighDateTime;
};
void GetSystemTimeAsFileTime(FILETIME *time);

struct SYSTEM_INFO {
  DWORD dwPageSize;
  DWORD dwNumberOfProcessors;
};
void GetSystemInfo(SYSTEM_INFO *about);
DWORD GetCurrentProcessId() __asm__("getpid");
DWORD GetCurrentThreadId() __asm__("gettid");

template <class T, class U> T InterlockedExchangeAdd(volatile T *place, U value) {
  return __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST);
}
template <class T> T InterlockedIncrement(volatile T *place) {
  return InterlockedExchangeAdd(place, 1) + 1;
}
template <class T> T InterlockedDecrement(volatile T *place) {
  return InterlockedExchangeAdd(place, -1) - 1;
}
template <class T, class U> T InterlockedExchange(volatile T *place, U value) {
  return __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST);
}
template <class T, class U, class V>
T InterlockedCompareExchange(volatile T *place, U value, V expected) {
  return __sync_val_compare_and_swap(place, expected, value);
}

/// To the standard error stream, for want of a debugger's window.
void OutputDebugStringA(const char *text);
void OutputDebugStringW(const wchar_t *text);
inline void OutputDebugString(const char *text) { OutputDebugStringA(text); }
inline void OutputDebugString(const wchar_t *text) { OutputDebugStringW(text); }

constexpr UINT MB_OK = 0, MB_ICONERROR = 16, MB_ICONWARNING = 48, MB_ICONINFORMATION = 64;
constexpr int IDOK = 1;
/// The text goes there too, and nobody is asked.
template <class Letter> int MessageBox(HANDLE, const Letter *text, const void *, UINT) {
  OutputDebugString(text);
  OutputDebugString("\n");
  return IDOK;
}

struct COORD {
  SHORT X, Y;
};
constexpr DWORD STD_INPUT_HANDLE = -10U, STD_OUTPUT_HANDLE = -11U, STD_ERROR_HANDLE = -12U;
constexpr WORD FOREGROUND_BLUE = 1, FOREGROUND_GREEN = 2, FOREGROUND_RED = 4,
               FOREGROUND_INTENSITY = 8, BACKGROUND_BLUE = 16, BACKGROUND_GREEN = 32,
               BACKGROUND_RED = 64, BACKGROUND_INTENSITY = 128;
constexpr UINT CP_UTF8 = 65001;
HANDLE GetStdHandle(DWORD which);
// As on Windows, they fail where the stream is not a terminal.
BOOL SetConsoleTextAttribute(HANDLE console, WORD colours);
BOOL SetConsoleCursorPosition(HANDLE console, COORD place);
struct SMALL_RECT {
  SHORT Left, Top, Right, Bottom;
};
// A terminal's window is its user's, so these fail.
inline BOOL SetConsoleScreenBufferSize(HANDLE, COORD) { return FALSE; }
inline BOOL SetConsoleWindowInfo(HANDLE, BOOL, const SMALL_RECT *) { return FALSE; }
inline BOOL SetConsoleTitle(const void *) { return FALSE; }
/// A terminal here has one code page.
inline BOOL SetConsoleOutputCP(UINT page) { return page == CP_UTF8 ? TRUE : FALSE; }
inline BOOL SetConsoleCP(UINT page) { return SetConsoleOutputCP(page); }

} // namespace spillway_implied
// NOLINTEND(bugprone-reserved-identifier)
