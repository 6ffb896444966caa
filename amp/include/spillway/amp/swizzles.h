// The members `x`, `xy`, `wzyx`, `rgb` and so on: every ordered choice of different components.
// This is a part of the body of ShortVector, whose templates refuse components past its size.

// A property, under both alphabets, with its functions.
#define SPILLWAY_NAMED(xyzw, rgba, Type, ...)                                                      \
  SPILLWAY_BOTH Type get_##xyzw() const { return gather<Type, __VA_ARGS__>(); }                    \
  SPILLWAY_BOTH Type set_##xyzw(Type value) { return scatter<__VA_ARGS__>(value); }                \
  SPILLWAY_SETTABLE(xyzw, Type)                                                                    \
  __declspec(property(get = get_##xyzw, put = set_##xyzw)) Type rgba;

#define SPILLWAY_TAIL(p, q, i, a, A, j, b, B, k, c, C, l)                                          \
  SPILLWAY_NAMED(p##a##b, q##A##B, Three, i, j, k)                                                 \
  SPILLWAY_NAMED(p##a##b##c, q##A##B##C, Four, i, j, k, l)
#define SPILLWAY_SECOND(p, q, i, a, A, j, b, B, k, c, C, l)                                        \
  SPILLWAY_NAMED(p##a, q##A, Two, i, j)                                                            \
  SPILLWAY_TAIL(p, q, i, a, A, j, b, B, k, c, C, l)                                                \
  SPILLWAY_TAIL(p, q, i, a, A, j, c, C, l, b, B, k)
#define SPILLWAY_FIRST(p, q, i, a, A, j, b, B, k, c, C, l)                                         \
  SPILLWAY_NAMED(p, q, T, i)                                                                       \
  SPILLWAY_BOTH T &ref_##p() { return component<i>(*this); }                                       \
  SPILLWAY_BOTH T &ref_##q() { return component<i>(*this); }                                       \
  SPILLWAY_SECOND(p, q, i, a, A, j, b, B, k, c, C, l)                                              \
  SPILLWAY_SECOND(p, q, i, b, B, k, a, A, j, c, C, l)                                              \
  SPILLWAY_SECOND(p, q, i, c, C, l, a, A, j, b, B, k)

SPILLWAY_FIRST(x, r, 0, y, g, 1, z, b, 2, w, a, 3)
SPILLWAY_FIRST(y, g, 1, x, r, 0, z, b, 2, w, a, 3)
SPILLWAY_FIRST(z, b, 2, x, r, 0, y, g, 1, w, a, 3)
SPILLWAY_FIRST(w, a, 3, x, r, 0, y, g, 1, z, b, 2)

#undef SPILLWAY_FIRST
#undef SPILLWAY_SECOND
#undef SPILLWAY_TAIL
#undef SPILLWAY_NAMED
