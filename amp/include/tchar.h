// Visual Studio's project templates include this. Text is `char`, as the command line is on Linux.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

// NOLINTBEGIN(bugprone-reserved-identifier)
using TCHAR = char;
using _TCHAR = char;
#define _T(text) text
#define _TEXT(text) text
#define _tmain main
#define _tprintf printf
#define _tcslen strlen
#define _tcscmp strcmp
#define _ttoi atoi
#define _tstoi atoi
// NOLINTEND(bugprone-reserved-identifier)
