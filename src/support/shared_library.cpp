#include "support/shared_library.h"

#include "support/error.h"

#include <dlfcn.h>

namespace spillway {

SharedLibrary::SharedLibrary(const std::string &file, std::string_view remedy)
    : file_(file), handle_(dlopen(file.c_str(), RTLD_NOW)) {
  if (handle_ == nullptr) throw MissingTool("{} cannot be loaded: {}", file, remedy);
}

void *SharedLibrary::address_of(const char *name) const {
  void *address = dlsym(handle_, name);
  if (address == nullptr) throw MissingTool("{} is too old: it has no {}", file_, name);
  return address;
}

} // namespace spillway
