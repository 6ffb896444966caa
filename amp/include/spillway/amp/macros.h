// These headers are also read by the runtime's plain C++ compiler, where none of this applies.
#pragma once

#ifdef __SPILLWAY_AMP__
// A debugger, and the line table, stay in the user's code.
#define SPILLWAY_BOTH __attribute__((host, device, nodebug))
#define SPILLWAY_AMP __attribute__((device, nodebug))
#define SPILLWAY_PROPERTY(name, ...) __declspec(property(get = get_##name)) __VA_ARGS__ name;
#define SPILLWAY_SETTABLE(name, ...)                                                               \
  __declspec(property(get = get_##name, put = set_##name)) __VA_ARGS__ name;
#else
#define SPILLWAY_BOTH
#define SPILLWAY_PROPERTY(name, ...)
#define SPILLWAY_SETTABLE(name, ...)
#endif

#define SPILLWAY_IF(...) typename std::enable_if<(__VA_ARGS__), int>::type = 0
