// AMP's names are wide strings, so its programs write to both std::wcout and std::cout. glibc lets
// a stream be wide or narrow, whichever comes first, and drops the other kind in silence.
#include "amp/runtime/device.h"
#include "amp/runtime/visual_cpp/utf8.h"

#include <iostream>

namespace spillway::amp {
namespace {

class AsUtf8 : public std::wstreambuf {
public:
  explicit AsUtf8(std::ostream &narrow) : narrow_(narrow) {}

private:
  int_type overflow(int_type letter) override {
    narrow_ << as_utf8({static_cast<wchar_t>(letter)});
    return narrow_ ? letter : traits_type::eof();
  }
  int sync() override { return narrow_.flush() ? 0 : -1; }

  std::ostream &narrow_;
};

} // namespace

void share_the_console() {
  const std::ios_base::Init streams;
  std::wcout.rdbuf(new AsUtf8(std::cout));
  std::wcerr.rdbuf(new AsUtf8(std::cerr));
}

} // namespace spillway::amp
