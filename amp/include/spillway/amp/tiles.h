#pragma once

#include "builtins.h"
#include "coordinates.h"

#include <cstddef>

namespace spillway::amp {

using Concurrency::extent;
using Concurrency::index;

template <int D0, int D1, int D2> struct TileShape {
  static_assert(D1 > 0, "every dimension of a tile must be positive");
  static constexpr int rank = 3;
  static constexpr int tile_dim0 = D0, tile_dim1 = D1, tile_dim2 = D2;
  SPILLWAY_BOTH static const extent<3> size() { return {D0, D1, D2}; }
};
template <int D0, int D1> struct TileShape<D0, D1, 0> {
  static constexpr int rank = 2;
  static constexpr int tile_dim0 = D0, tile_dim1 = D1;
  SPILLWAY_BOTH static const extent<2> size() { return {D0, D1}; }
};
template <int D0> struct TileShape<D0, 0, 0> {
  static constexpr int rank = 1;
  static constexpr int tile_dim0 = D0;
  SPILLWAY_BOTH static const extent<1> size() { return extent<1>(D0); }
};

template <class... Sides> using ShapeOf = TileShape<side_length<Sides>...>;

/// A tile that is not positive is left for the launch to refuse.
template <int N> SPILLWAY_BOTH extent<N> rounded(extent<N> domain, const extent<N> &tile, bool up) {
  for (int i = 0; i < N; ++i)
    if (const int over = tile[i] > 0 ? domain[i] % tile[i] : 0; over != 0)
      domain[i] += (up ? tile[i] : 0) - over;
  return domain;
}

template <int N> struct Position;

} // namespace spillway::amp

namespace Concurrency {

template <class S0, class S1, class S2>
class basic_tiled_extent : public extent<spillway::amp::ShapeOf<S0, S1, S2>::rank>,
                           public spillway::amp::ShapeOf<S0, S1, S2> {
  using Shape = spillway::amp::ShapeOf<S0, S1, S2>;
  static_assert(Shape::tile_dim0 > 0, "every dimension of a tile must be positive");
  using Extent = Concurrency::extent<Shape::rank>;

public:
  using Extent::rank;
  using Extent::size;

  basic_tiled_extent() = default;
  SPILLWAY_BOTH basic_tiled_extent(const Extent &domain) : Extent(domain) {}

  SPILLWAY_BOTH const Extent get_tile_extent() const { return Shape::size(); }
  SPILLWAY_PROPERTY(tile_extent, const Extent)
  SPILLWAY_BOTH basic_tiled_extent pad() const { return rounded<rank>(*this, Shape::size(), true); }
  SPILLWAY_BOTH basic_tiled_extent truncate() const {
    return rounded<rank>(*this, Shape::size(), false);
  }
};

/// The preview's spelling.
template <int... D> using tiled_grid = tiled_extent<D...>;

template <int N> class dynamic_tiled_extent : public extent<N> {
  static_assert(N <= 3, "tiles have a rank from 1 to 3");
  using Extent = Concurrency::extent<N>;

public:
  SPILLWAY_BOTH dynamic_tiled_extent(const Extent &domain, const Extent &tile, size_t bytes = 0)
      : Extent(domain), tile_(tile), bytes_(bytes) {}

  SPILLWAY_BOTH const Extent get_tile_extent() const { return tile_; }
  SPILLWAY_PROPERTY(tile_extent, const Extent)
  SPILLWAY_BOTH dynamic_tiled_extent pad() const {
    return {rounded<N>(*this, tile_, true), tile_, bytes_};
  }
  SPILLWAY_BOTH dynamic_tiled_extent truncate() const {
    return {rounded<N>(*this, tile_, false), tile_, bytes_};
  }

  /// Gives each tile memory, which its threads reach through `tile_memory`.
  SPILLWAY_BOTH dynamic_tiled_extent with_tile_memory(size_t bytes) const {
    return {*this, tile_, bytes};
  }
  SPILLWAY_BOTH size_t get_tile_memory_bytes() const { return bytes_; }

private:
  Extent tile_;
  size_t bytes_;
};

/// Waits for every thread of the tile that has not returned.
class tile_barrier {
public:
  SPILLWAY_AMP void wait() const { spillway_amp_barrier(); }
  SPILLWAY_AMP void wait_with_all_memory_fence() const { wait(); }
  SPILLWAY_AMP void wait_with_global_memory_fence() const { wait(); }
  SPILLWAY_AMP void wait_with_tile_static_memory_fence() const { wait(); }

private:
  template <int> friend struct spillway::amp::Position;
  SPILLWAY_AMP tile_barrier() {}
};

SPILLWAY_AMP inline void all_memory_fence(const tile_barrier &) { spillway_amp_fence(true); }
SPILLWAY_AMP inline void global_memory_fence(const tile_barrier &) { spillway_amp_fence(true); }
SPILLWAY_AMP inline void tile_static_memory_fence(const tile_barrier &) {
  spillway_amp_fence(false);
}

} // namespace Concurrency

namespace spillway::amp {

template <int N> struct Position {
  SPILLWAY_AMP Position(const index<N> &at, const index<N> &number, const index<N> &origin)
      : global(origin + at), local(at), tile(number), tile_origin(origin), barrier() {}
  SPILLWAY_BOTH operator const index<N>() const { return global; }

  const index<N> global;
  const index<N> local;
  const index<N> tile;
  const index<N> tile_origin;
  const Concurrency::tile_barrier barrier;
};

} // namespace spillway::amp

namespace Concurrency {

template <class S0, class S1 = spillway::amp::Side<0>, class S2 = spillway::amp::Side<0>>
class basic_tiled_index : public spillway::amp::Position<spillway::amp::ShapeOf<S0, S1, S2>::rank>,
                          public spillway::amp::ShapeOf<S0, S1, S2> {
  using Shape = spillway::amp::ShapeOf<S0, S1, S2>;
  using Position = spillway::amp::Position<Shape::rank>;

public:
  SPILLWAY_AMP basic_tiled_index(const Position &at, const extent<Shape::rank> &) : Position(at) {}

  SPILLWAY_BOTH const extent<Shape::rank> get_tile_extent() const { return Shape::size(); }
  SPILLWAY_PROPERTY(tile_extent, const extent<Shape::rank>)
};

template <int... D> using tiled_index = basic_tiled_index<spillway::amp::Side<D>...>;

template <int N> class dynamic_tiled_index : public spillway::amp::Position<N> {
public:
  static constexpr int rank = N;

  SPILLWAY_AMP dynamic_tiled_index(const spillway::amp::Position<N> &at, const extent<N> &size)
      : spillway::amp::Position<N>(at), tile_extent(size) {}

  SPILLWAY_BOTH const extent<N> get_tile_extent() const { return tile_extent; }
  /// The memory that `with_tile_memory` asked for, aligned to 16 bytes.
  template <class T> SPILLWAY_AMP T *tile_memory() const {
    return static_cast<T *>(spillway_amp_tile_memory());
  }

  const extent<N> tile_extent;
};

} // namespace Concurrency
