// Since Visual C++ 2015 the two are one type, and programs mix their time points.
#pragma once

#include <chrono>

#define high_resolution_clock steady_clock
