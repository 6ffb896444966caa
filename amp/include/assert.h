// Visual C++ ignores a macro's surplus arguments, and programs pass `assert` a message in one.
#include_next <assert.h>

#undef assert
#ifdef NDEBUG
#define assert(...) static_cast<void>(0)
#else
#define assert(condition, ...)                                                                     \
  (static_cast<bool>(condition)                                                                    \
       ? void()                                                                                    \
       : __assert_fail(#condition, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
