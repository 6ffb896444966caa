// Visual C++ always has this header, and without /openmp a program runs on one thread.
#pragma once

#ifdef _OPENMP
#error "-fopenmp needs Clang's OpenMP library. Debian's package is libomp-22-dev"
#endif

#include <chrono>
#include <thread>

inline int omp_get_thread_num() { return 0; }
inline int omp_get_num_threads() { return 1; }
inline int omp_get_max_threads() { return 1; }
inline int omp_get_num_procs() { return static_cast<int>(std::thread::hardware_concurrency()); }
inline int omp_in_parallel() { return 0; }
inline void omp_set_num_threads(int) {}
inline void omp_set_dynamic(int) {}
inline void omp_set_nested(int) {}
inline double omp_get_wtime() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}
