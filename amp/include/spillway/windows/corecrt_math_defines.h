// glibc always defines M_PI and its like.
#pragma once

#include <math.h>
