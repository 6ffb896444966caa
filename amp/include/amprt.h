// The runtime classes of C++ AMP, such as `accelerator`.
#pragma once

#include "amp.h"
