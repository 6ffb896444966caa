// Clang has this header only for Windows.
#pragma once

#include <x86intrin.h>
