// `parallel_for_each`, and the code that starts each thread.
#pragma once

#include "runtime.h"
#include "tiles.h"

/// The driver names and defines it for each source file.
extern "C" __attribute__((visibility("hidden"))) const spillway::amp::Unit SPILLWAY_AMP_UNIT;

namespace spillway::amp {

template <int N> struct Domain {
  Grid grid;
  extent<N> size;

  template <int D> SPILLWAY_AMP int group() const {
    return grid.first_group[D] + spillway_amp_group(D);
  }
  template <int D> SPILLWAY_AMP unsigned thread() const {
    return (static_cast<unsigned>(group<D>()) * grid.group_size[D]) + spillway_amp_local(D);
  }
};

/// The last two dimensions are x and y, and all others share z.
template <int N> struct Untiled {
  static constexpr int rank = N;

  template <class Function> SPILLWAY_AMP static void start(const Domain<N> &domain, Function &run) {
    index<N> at;
    bool inside = domain.template thread<0>() < static_cast<unsigned>(domain.size[N - 1]);
    // Signed, so that the optimiser knows that neighbours get neighbouring indices.
    const auto place = [&](int d, int group, int local) __attribute__((nodebug)) {
      return (group * domain.grid.group_size[d]) + local;
    };
    if constexpr (N > 1)
      inside &= domain.template thread<1>() < static_cast<unsigned>(domain.size[N - 2]);
    if (!spillway_amp_inside(inside)) return;
    at[N - 1] = place(0, domain.template group<0>(), spillway_amp_local(0));
    if constexpr (N > 1) at[N - 2] = place(1, domain.template group<1>(), spillway_amp_local(1));
    if constexpr (N > 2) {
      unsigned rest = domain.template group<2>();
      for (int i = N - 3; i > 0; rest /= domain.size[i--]) at[i] = rest % domain.size[i];
      at[0] = rest;
    }
    run(at);
  }
};

/// With no sizes in `D`, the launch gives them. In a ragged domain the threads beyond it return.
template <class Index, bool Ragged, int... D> struct Tiled {
  static constexpr int rank = Index::rank;

  template <class Function>
  SPILLWAY_AMP static void start(const Domain<rank> &domain, Function &run) {
    extent<rank> size;
    if constexpr (sizeof...(D) > 0) size = extent<rank>(D...);
    index<rank> local, tile, origin;
    const auto place = [&](int d, int group, int within) __attribute__((nodebug)) {
      const int i = rank - 1 - d;
      if (sizeof...(D) == 0) size[i] = domain.grid.group_size[d];
      local[i] = within;
      tile[i] = group;
      origin[i] = group * size[i];
      return within < domain.size[i] - origin[i];
    };
    bool inside = place(0, domain.template group<0>(), spillway_amp_local(0));
    if constexpr (rank > 1) inside &= place(1, domain.template group<1>(), spillway_amp_local(1));
    if constexpr (rank > 2) inside &= place(2, domain.template group<2>(), spillway_amp_local(2));
    const Index at(Position<rank>(local, tile, origin), size);
    if constexpr (Ragged)
      run_or_return(inside, run, at);
    else
      run(at);
  }

  template <class Function>
  SPILLWAY_AMP __attribute__((annotate("spillway.returns"))) static void
  run_or_return(bool inside, Function &run, const Index &at) {
    if (inside) run(at);
  }
};

/// The preview let a kernel be `mutable`; each thread then has a copy of its own.
template <class Function> struct Caller {
  template <class Index> SPILLWAY_AMP void operator()(Index at) const { call(function, at, 0); }

  template <class F, class Index>
  SPILLWAY_AMP static auto call(const F &run, Index &at, int) -> decltype(void(run(at))) {
    run(at);
  }
  template <class Index> SPILLWAY_AMP static void call(Function run, Index &at, long) { run(at); }

  const Function &function;
};

/// The compiler finds kernels by this name, and reads their template arguments.
template <class Shape, class Function>
__attribute__((global, nodebug)) void kernel(const Domain<Shape::rank> *domain,
                                             const Function *function) {
  const Caller<Function> run{*function};
  Shape::start(*domain, run);
}

template <class Shape, class Function> void run(const Launch &how, const Function &function) {
  static_assert(std::is_class<Function>::value, "a kernel must be a lambda or a function object");
  static const FoundKernel found = find_kernel(
      SPILLWAY_AMP_UNIT, __builtin_get_device_side_mangled_name(kernel<Shape, Function>));
  launch(found, std::addressof(function), how);
}

template <int N, class Function>
void run(const accelerator_view *view, const extent<N> &domain, const Function &function) {
  run<Untiled<N>>({view, domain.spillway_data(), N, nullptr, true, 0}, function);
}

/// The compiler names the kernel after what this holds.
template <class Function, int N> struct Shifted {
  SPILLWAY_AMP void operator()(index<N> at) const { Caller<Function>{function}(at + origin); }

  Function function;
  index<N> origin;
};

template <int N, class Function>
void run(const accelerator_view *view, const Concurrency::grid<N> &domain,
         const Function &function) {
  run(view, domain.get_extent(), Shifted<Function, N>{function, domain.origin});
}

template <int D0, int D1, int D2, class Function>
void run(const accelerator_view *view, const Concurrency::tiled_extent<D0, D1, D2> &domain,
         const Function &function) {
  static_assert(1LL * D0 * (D1 + !D1) * (D2 + !D2) <= most_tile_threads,
                "a tile has at most 1024 threads");
  static_assert(D2 == 0 || D0 <= 64, "the first dimension of a tile of rank 3 is at most 64");
  using Index = Concurrency::tiled_index<D0, D1, D2>;
  using Shape = std::conditional_t<
      D1 == 0, Tiled<Index, false, D0>,
      std::conditional_t<D2 == 0, Tiled<Index, false, D0, D1>, Tiled<Index, false, D0, D1, D2>>>;
  const auto tile = domain.get_tile_extent();
  run<Shape>({view, domain.spillway_data(), Index::rank, tile.spillway_data(), false, 0}, function);
}

template <bool Ragged, int... D, int N, class Function>
void run_dynamic(const accelerator_view *view, const Concurrency::dynamic_tiled_extent<N> &domain,
                 const Function &function) {
  const auto tile = domain.get_tile_extent();
  run<Tiled<Concurrency::dynamic_tiled_index<N>, Ragged, D...>>({view, domain.spillway_data(), N,
                                                                 tile.spillway_data(), Ragged,
                                                                 domain.get_tile_memory_bytes()},
                                                                function);
}

template <int N, class Function>
void run(const accelerator_view *view, const Concurrency::dynamic_tiled_extent<N> &domain,
         const Function &function) {
  run_dynamic<false>(view, domain, function);
}

/// Runs the version for these sizes, or the general one for none, if it fits the domain.
template <int... D, int N, class Function>
bool try_version(const accelerator_view *view, const Concurrency::dynamic_tiled_extent<N> &domain,
                 const Function &function) {
  if constexpr (sizeof...(D) > 0) {
    static_assert(sizeof...(D) == N, "a tile has the rank of its extent");
    static_assert(((D > 0) && ...) && (1LL * ... * D) <= most_tile_threads,
                  "a tile has from 1 to 1024 threads");
    if (domain.get_tile_extent() != extent<N>(D...)) return false;
  }
  if (domain.truncate() == domain)
    run_dynamic<false, D...>(view, domain, function);
  else
    run_dynamic<true, D...>(view, domain, function);
  return true;
}

} // namespace spillway::amp

namespace Concurrency {

#define SPILLWAY_LAUNCH(Domain, ...)                                                               \
  template <__VA_ARGS__, class Function>                                                           \
  void parallel_for_each(const Domain &domain, const Function &function) {                         \
    spillway::amp::run(nullptr, domain, function);                                                 \
  }                                                                                                \
  template <__VA_ARGS__, class Function>                                                           \
  void parallel_for_each(const accelerator_view &view, const Domain &domain,                       \
                         const Function &function) {                                               \
    spillway::amp::run(&view, domain, function);                                                   \
  }
#define SPILLWAY_TILED(...) tiled_extent<__VA_ARGS__>
SPILLWAY_LAUNCH(extent<N>, int N)
SPILLWAY_LAUNCH(grid<N>, int N)
SPILLWAY_LAUNCH(SPILLWAY_TILED(D0), int D0)
SPILLWAY_LAUNCH(SPILLWAY_TILED(D0, D1), int D0, int D1)
SPILLWAY_LAUNCH(SPILLWAY_TILED(D0, D1, D2), int D0, int D1, int D2)
SPILLWAY_LAUNCH(dynamic_tiled_extent<N>, int N)
#undef SPILLWAY_TILED
#undef SPILLWAY_LAUNCH

template <int... D> struct tile_size {
  template <class... Arguments> static bool spillway_try(const Arguments &...arguments) {
    return spillway::amp::try_version<D...>(arguments...);
  }
};

/// Launches the version that was compiled for the domain's tile size, or else the general one. The
/// tiles need not divide the domain: threads beyond it return at once.
template <class... Sizes, int N, class Function>
void dispatch_tile_sizes(const accelerator_view &view, const dynamic_tiled_extent<N> &domain,
                         const Function &function) {
  (Sizes::spillway_try(&view, domain, function) || ... ||
   tile_size<>::spillway_try(&view, domain, function));
}

/// Each number is the size of all sides of a tile.
template <int Side, int... Sides, int N, class Function>
void dispatch_tile_sizes(const accelerator_view &view, const dynamic_tiled_extent<N> &domain,
                         const Function &function) {
  if constexpr (N == 1)
    dispatch_tile_sizes<tile_size<Side>, tile_size<Sides>...>(view, domain, function);
  else if constexpr (N == 2)
    dispatch_tile_sizes<tile_size<Side, Side>, tile_size<Sides, Sides>...>(view, domain, function);
  else
    dispatch_tile_sizes<tile_size<Side, Side, Side>, tile_size<Sides, Sides, Sides>...>(
        view, domain, function);
}

template <class... Sizes, int N, class Function>
void dispatch_tile_sizes(const dynamic_tiled_extent<N> &domain, const Function &function) {
  dispatch_tile_sizes<Sizes...>(accelerator::get_auto_selection_view(), domain, function);
}
template <int Side, int... Sides, int N, class Function>
void dispatch_tile_sizes(const dynamic_tiled_extent<N> &domain, const Function &function) {
  dispatch_tile_sizes<Side, Sides...>(accelerator::get_auto_selection_view(), domain, function);
}

/// Called anywhere in a kernel, caps the registers of each of its threads on a GPU.
template <int Registers> SPILLWAY_AMP void max_registers() {
  static_assert(Registers > 0, "a register cap must be positive");
  spillway_amp_max_registers(Registers);
}

/// Changes nothing, but on a GPU what depends on `value` is computed again after this place, and is
/// not kept in registers across it.
template <class T> SPILLWAY_AMP void recompute_from(T &value) {
  static_assert(std::is_arithmetic<T>::value && sizeof(T) % 4 == 0,
                "it takes a number of 32 or 64 bits");
  unsigned words[sizeof(T) / 4];
  __builtin_memcpy(words, &value, sizeof(T));
  for (unsigned &word : words) word = spillway_amp_fresh(word);
  __builtin_memcpy(&value, words, sizeof(T));
}

} // namespace Concurrency
