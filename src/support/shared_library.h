#pragma once

#include "support/text.h"

namespace spillway {

/// A library that is loaded at run time and stays loaded: a driver that a machine may lack.
class SharedLibrary {
public:
  /// Throws MissingTool, with `remedy`, when it cannot be loaded.
  SharedLibrary(const std::string &file, std::string_view remedy);

  template <typename Function> Function *find(const char *name) const {
    return reinterpret_cast<Function *>(address_of(name));
  }

private:
  void *address_of(const char *name) const;
  std::string file_;
  void *handle_;
};

} // namespace spillway

/// The function `name` of `library`, typed by its declaration and looked up once. The name is
/// expanded first, since cuda.h maps names to their current versions with macros.
#define SPILLWAY_IMPORT(library, name) SPILLWAY_IMPORT_EXPANDED(library, name)
#define SPILLWAY_IMPORT_EXPANDED(library, name)                                                    \
  ([] {                                                                                            \
    static auto *const function = (library).find<decltype(name)>(#name);                           \
    return function;                                                                               \
  }())
