// Starts a program that has a `wmain`: see src/source/amp/visual_cpp.cpp.
#include "amp/runtime/visual_cpp/utf8.h"

#include <vector>

/// The front end gives `wmain` this name.
extern "C" int spillway_amp_wmain(int count, wchar_t **arguments, wchar_t **environment);

namespace {

/// It lasts as long as the process, as `argv` does.
wchar_t **widened(char **texts) {
  auto &wide = *new std::vector<wchar_t *>;
  for (; *texts != nullptr; ++texts)
    wide.push_back(wcsdup(spillway::amp::from_utf8(*texts).c_str()));
  wide.push_back(nullptr);
  return wide.data();
}

} // namespace

extern "C" int spillway_amp_wide_main(int count, char **arguments, char **environment) {
  return spillway_amp_wmain(count, widened(arguments), widened(environment));
}
