// Short vectors. Textures are left out, and any use of one is an error that says so.
#pragma once

#include "amp_short_vectors.h"

namespace Concurrency::graphics {

template <class T, int N> class SPILLWAY_LEFT_OUT texture {};
template <class T, int N> class SPILLWAY_LEFT_OUT texture_view {};
template <class T, int N> class SPILLWAY_LEFT_OUT writeonly_texture_view {};
class SPILLWAY_LEFT_OUT sampler {};

namespace direct3d {
template <class T, int N> SPILLWAY_LEFT_OUT void make_texture(...);
template <class... Types> SPILLWAY_LEFT_OUT void get_texture(...);
template <class... Types> SPILLWAY_LEFT_OUT void make_sampler(...);
template <class... Types> SPILLWAY_LEFT_OUT void get_sampler(...);
} // namespace direct3d

} // namespace Concurrency::graphics
