#pragma once

#if !__has_include(<oneapi/tbb/version.h>)
#error "The PPL runs on oneTBB, whose headers were not found. Debian's package is libtbb-dev"
#endif

namespace Concurrency {}
namespace concurrency = Concurrency;
