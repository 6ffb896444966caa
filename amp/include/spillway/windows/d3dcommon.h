// Only for Direct3D, which is left out.
#pragma once

#include "spillway/windows/d3d11.h"
