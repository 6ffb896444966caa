// The observer inside a CUDA program, called back by CUPTI.
#pragma once

#include "verify/observer/observer.h"

namespace spillway {

/// False unless `verify` runs this process.
bool inject_observer();

/// The two kinds of run. Each subscribes to CUPTI, and gives what is left to do at the exit.
std::function<void()> watch_cuda_data(Observer &observer);
std::function<void()> time_cuda_work(Observer &observer);

} // namespace spillway
