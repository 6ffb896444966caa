// Text that is wide with `_UNICODE`, as a Visual Studio project's is by default, and else narrow.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifdef _UNICODE
#define SPILLWAY_BY_WIDTH(narrow, wide) wide
#define __T(text) L##text
#else
#define SPILLWAY_BY_WIDTH(narrow, wide) narrow
#define __T(text) text
#endif

using TCHAR = SPILLWAY_BY_WIDTH(char, wchar_t);
using _TCHAR = TCHAR;
#define _T(text) __T(text)
#define _TEXT(text) __T(text)
#define _tmain SPILLWAY_BY_WIDTH(main, wmain)
#define _tprintf SPILLWAY_BY_WIDTH(printf, wprintf_s)
#define _tprintf_s SPILLWAY_BY_WIDTH(printf_s, wprintf_s)
#define _ftprintf SPILLWAY_BY_WIDTH(fprintf, fwprintf_s)
#define _ftprintf_s SPILLWAY_BY_WIDTH(fprintf_s, fwprintf_s)
#define _stprintf_s SPILLWAY_BY_WIDTH(sprintf_s, swprintf_s)
#define _putts SPILLWAY_BY_WIDTH(puts, _putws)
#define _gettch _getch
#define _gettchar getchar
#define _tcslen SPILLWAY_BY_WIDTH(strlen, wcslen)
#define _tcscmp SPILLWAY_BY_WIDTH(strcmp, wcscmp)
#define _tcsncmp SPILLWAY_BY_WIDTH(strncmp, wcsncmp)
#define _tcsicmp SPILLWAY_BY_WIDTH(_stricmp, _wcsicmp)
#define _tcschr SPILLWAY_BY_WIDTH(strchr, wcschr)
#define _tcsrchr SPILLWAY_BY_WIDTH(strrchr, wcsrchr)
#define _tcsstr SPILLWAY_BY_WIDTH(strstr, wcsstr)
#define _tcscpy SPILLWAY_BY_WIDTH(strcpy, wcscpy)
#define _tcscat SPILLWAY_BY_WIDTH(strcat, wcscat)
#define _tcscpy_s SPILLWAY_BY_WIDTH(strcpy_s, wcscpy_s)
#define _tcscat_s SPILLWAY_BY_WIDTH(strcat_s, wcscat_s)
#define _tcstol SPILLWAY_BY_WIDTH(strtol, wcstol)
#define _tcstoul SPILLWAY_BY_WIDTH(strtoul, wcstoul)
#define _tcstod SPILLWAY_BY_WIDTH(strtod, wcstod)
#define _ttoi SPILLWAY_BY_WIDTH(atoi, _wtoi)
#define _tstoi _ttoi
#define _ttol SPILLWAY_BY_WIDTH(atol, _wtol)
#define _ttof SPILLWAY_BY_WIDTH(atof, _wtof)
#define _tstof _ttof
#define _tfopen SPILLWAY_BY_WIDTH(fopen, _wfopen)
#define _tfopen_s SPILLWAY_BY_WIDTH(fopen_s, _wfopen_s)
// NOLINTEND(bugprone-reserved-identifier)
