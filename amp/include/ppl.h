// Microsoft's Parallel Patterns Library, on oneTBB.
#pragma once

#include "concrt.h"
#include "spillway/ppl/algorithms.h"
#include "spillway/ppl/task_group.h"
