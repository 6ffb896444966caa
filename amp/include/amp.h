// C++ AMP, as spillway-amp++ compiles it. See docs/amp.md.
#pragma once

#ifndef __SPILLWAY_AMP__
#error "C++ AMP source is compiled with spillway-amp++"
#endif

// Programs written for Visual C++ count on getting these from here.
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "spillway/amp/atomics.h"
#include "spillway/amp/copy.h"
#include "spillway/amp/direct3d.h"
#include "spillway/amp/launch.h"
#include "spillway/amp/visual_cpp.h"
