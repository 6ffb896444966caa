// An auditor of the dynamic linker (rtld-audit(7)), which `record` puts into the program. It logs
// what the program gives to NVRTC: see recording/nvrtc_log.h. A preloaded library would miss CuPy,
// which gets its functions from `dlsym`. It uses the C library alone.
#include "recording/nvrtc_log.h"

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <link.h>
#include <sys/uio.h>
#include <unistd.h>
#include <utility>

namespace {

using spillway::NvrtcField;
using Path = std::array<char, PATH_MAX>;
using Texts = const char *const *;

/// A program may load several versions.
struct Nvrtc {
  const char *file = nullptr;
  int (*create)(void **, const char *, const char *, int, Texts, Texts) = nullptr;
  int (*add_name)(void *, const char *) = nullptr;
  int (*compile)(void *, int, Texts) = nullptr;
};
constexpr size_t most_libraries = 4;
std::array<Nvrtc, most_libraries> libraries;
std::atomic<unsigned> compiles = 0;
/// Read before the program can change its environment.
const char *folder = nullptr;

/// The log of a program that is not compiled yet.
class Draft {
public:
  Draft(const void *program, int flags) {
    std::snprintf(path_.data(), path_.size(), "%s/%d-%p", folder, getpid(), program);
    file_ = open(path_.data(), O_WRONLY | O_APPEND | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() { close(file_); }

  void add(NvrtcField field, const char *text) {
    if (text == nullptr) return;
    const std::array<iovec, 2> parts{
        {{&field, 1}, {const_cast<char *>(text), std::strlen(text) + 1}}};
    is_whole_ &= std::cmp_equal(writev(file_, parts.data(), 2), 1 + parts[1].iov_len);
  }

  void finish() const {
    Path name;
    std::snprintf(name.data(), name.size(), "%s/%d-%u%s", folder, getpid(), compiles++,
                  spillway::nvrtc_log_extension);
    if (is_whole_) std::rename(path_.data(), name.data());
  }

private:
  Path path_{};
  int file_ = -1;
  bool is_whole_ = true;
};

template <size_t N>
int create(void **program, const char *source, const char *name, int count, Texts texts,
           Texts names) {
  const int status = libraries[N].create(program, source, name, count, texts, names);
  if (status != 0) return status;
  Draft draft(*program, O_CREAT | O_TRUNC);
  Path path;
  draft.add(NvrtcField::library, realpath(libraries[N].file, path.data()));
  draft.add(NvrtcField::source, source);
  for (int i = 0; i < count; ++i) {
    draft.add(NvrtcField::header_name, names[i]);
    draft.add(NvrtcField::header_text, texts[i]);
  }
  return 0;
}

template <size_t N> int add_name(void *program, const char *expression) {
  const int status = libraries[N].add_name(program, expression);
  if (status == 0) Draft(program, 0).add(NvrtcField::name_expression, expression);
  return status;
}

template <size_t N> int compile(void *program, int count, Texts options) {
  const int status = libraries[N].compile(program, count, options);
  if (status != 0) return status;
  Draft draft(program, 0);
  Path path;
  draft.add(NvrtcField::directory, getcwd(path.data(), path.size()));
  for (int i = 0; i < count; ++i) draft.add(NvrtcField::option, options[i]);
  draft.finish();
  return 0;
}

template <typename Function> uintptr_t divert(Function *&real, uintptr_t address, Function *ours) {
  real = reinterpret_cast<Function *>(address);
  return reinterpret_cast<uintptr_t>(ours);
}

template <size_t N = 0> uintptr_t bound(uintptr_t library, const char *name, uintptr_t address) {
  if constexpr (N < most_libraries) {
    if (library != N) return bound<N + 1>(library, name, address);
    if (std::strcmp(name, "nvrtcCreateProgram") == 0)
      return divert(libraries[N].create, address, create<N>);
    if (std::strcmp(name, "nvrtcAddNameExpression") == 0)
      return divert(libraries[N].add_name, address, add_name<N>);
    if (std::strcmp(name, "nvrtcCompileProgram") == 0)
      return divert(libraries[N].compile, address, compile<N>);
  }
  return address;
}

} // namespace

#define EXPORTED extern "C" [[gnu::visibility("default")]]

EXPORTED unsigned la_version(unsigned version) {
  folder = std::getenv(spillway::nvrtc_log_variable);
  return folder != nullptr ? version : 0;
}

EXPORTED unsigned la_objopen(link_map *module, Lmid_t, uintptr_t *cookie) {
  const char *name = basename(module->l_name);
  if (std::strncmp(name, "libnvrtc", 8) != 0 || std::strstr(name, "builtins") != nullptr)
    return LA_FLG_BINDFROM;
  for (size_t i = 0; i < most_libraries; ++i)
    if (const char *&file = libraries[i].file;
        file == nullptr || std::strcmp(file, module->l_name) == 0) {
      if (file == nullptr) file = strdup(module->l_name);
      *cookie = i;
      return LA_FLG_BINDTO;
    }
  return 0;
}

EXPORTED uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned, uintptr_t *, uintptr_t *library,
                                unsigned *, const char *name) {
  return bound(*library, name, symbol->st_value);
}
