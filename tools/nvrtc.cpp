// spillway-nvrtc LIBRARY SOURCE CUBIN PTX OPTION...: a program's own NVRTC, as a compiler that can
// be run, stopped and given edited files like any other. `--name-expression=NAME` instantiates a
// template.
#include "support/error.h"
#include "support/files.h"
#include "support/shared_library.h"

#include <iostream>
#include <span>

namespace spillway {
namespace {

using Texts = const char *const *;

class Compilation {
public:
  Compilation(const char *library, const char *source)
      : nvrtc_(library, "record the program again on this machine") {
    call("nvrtcCreateProgram", &program_, read_file(source).c_str(), source, 0, Texts{}, Texts{});
  }

  void compile(std::span<char *> words) {
    constexpr std::string_view naming = "--name-expression=";
    std::vector<const char *> options;
    for (const char *word : words)
      if (std::string_view(word).starts_with(naming))
        call("nvrtcAddNameExpression", program_, word + naming.size());
      else
        options.push_back(word);
    if (nvrtc_.find<int(void *, int, Texts)>("nvrtcCompileProgram")(
            program_, static_cast<int>(options.size()), options.data()) != 0)
      throw CompileError("{}", text("ProgramLog"));
  }

  std::string bytes(const std::string &what) const {
    size_t size = 0;
    call(("nvrtcGet" + what + "Size").c_str(), program_, &size);
    std::string all(size, '\0');
    if (size > 0) call(("nvrtcGet" + what).c_str(), program_, all.data());
    return all;
  }

  std::string text(const std::string &what) const {
    const std::string all = bytes(what);
    return all.substr(0, all.find('\0'));
  }

private:
  template <typename... Arguments> void call(const char *name, Arguments... arguments) const {
    if (const int status = nvrtc_.find<int(Arguments...)>(name)(arguments...); status != 0)
      throw Error("{} failed with {}", name, status);
  }

  SharedLibrary nvrtc_;
  void *program_ = nullptr;
};

} // namespace
} // namespace spillway

int main(int count, char **words) try {
  if (count < 5) throw spillway::Error("usage: spillway-nvrtc LIBRARY SOURCE CUBIN PTX OPTION...");
  spillway::Compilation compilation(words[1], words[2]);
  compilation.compile({words + 5, words + count});
  spillway::write_file(words[3], compilation.bytes("CUBIN"));
  spillway::write_file(words[4], compilation.text("PTX"));
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
