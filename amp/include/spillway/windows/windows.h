// The part of Windows that console programs use. See docs/amp.md.
#pragma once

#include <cctype>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "spillway/amp/visual_cpp.h"

#ifndef WINAPI
#define WINAPI
#endif
#ifndef CALLBACK
#define CALLBACK
#endif
#ifndef UNALIGNED
#define UNALIGNED
#endif
#ifndef CONST
#define CONST const
#endif
#ifndef ARRAYSIZE
#define ARRAYSIZE(array) _countof(array)
#endif

#ifndef TEXT
#define TEXT(text) SPILLWAY_TEXT(text)
#endif
#ifdef UNICODE
#define SPILLWAY_TEXT(text) L##text
#else
#define SPILLWAY_TEXT(text) text
#endif
