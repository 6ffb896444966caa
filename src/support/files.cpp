#include "support/files.h"

#include "support/error.h"
#include "support/text.h"

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include <cstring>
#include <fstream>
#include <sys/stat.h>
#include <unistd.h>

namespace spillway {

std::string read_file(const fs::path &file) { return std::string(map_file(file).bytes); }

MappedFile map_file(const fs::path &file) {
  auto buffer = llvm::MemoryBuffer::getFile(file.string(), false, false);
  if (!buffer) throw InputError("cannot read {}: {}", file.string(), buffer.getError().message());
  return {(*buffer)->getBuffer(), std::move(*buffer)};
}

void write_file(const fs::path &file, std::string_view contents) {
  std::ofstream out(file, std::ios::binary);
  if (!(out << contents << std::flush))
    throw InputError("cannot write {}: {}", file.string(), std::strerror(errno));
}

void replace_file(const fs::path &file, std::string_view contents) {
  const TempDir beside(fs::absolute(file).parent_path());
  write_file(beside / "new", contents);
  if (fs::exists(file)) fs::permissions(beside / "new", fs::status(file).permissions());
  fs::rename(beside / "new", file);
}

void require_writable(const fs::path &file) {
  std::error_code absent;
  if (fs::is_directory(file, absent))
    throw InputError("cannot write {}: it is a folder", file.string());
  const bool is_new = !fs::exists(file, absent) && !absent;
  const fs::path checked = is_new ? fs::absolute(file).parent_path() / "" : file;
  if (access(checked.c_str(), W_OK) != 0)
    throw InputError("cannot write {}: {}", file.string(), std::strerror(errno));
}

std::string extension_of(const fs::path &file) { return lower_case(file.extension().string()); }

bool is_source(const fs::path &file) {
  return is_header(file) ||
         contains(std::array{".cu", ".hip", ".amp", ".cl", ".c", ".cc", ".cpp", ".cxx"},
                  extension_of(file));
}

bool is_header(const fs::path &file) {
  return contains(std::array{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".tpp"},
                  extension_of(file));
}

bool is_inside(const fs::path &file, const fs::path &folder) {
  const fs::path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

std::string display_path(const fs::path &file) {
  const fs::path here = fs::current_path();
  return is_inside(file, here) ? file.lexically_relative(here) : file;
}

std::optional<fs::path> find_on_path(std::string_view program) {
  const auto found = llvm::sys::findProgramByName(program);
  if (!found || access(found->c_str(), X_OK) != 0) return std::nullopt;
  return fs::absolute(*found);
}

std::optional<std::string> environment(const char *name) {
  const char *value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

fs::path installation_root() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

fs::path installed_part(std::string_view name) {
  // The wheel has them under libexec, since `pip install --target` drops a wheel's lib.
  const fs::path root = installation_root();
  return root / (fs::exists(root / "libexec/spillway/share") ? "libexec" : "lib") / "spillway" /
         name;
}

TempDir::TempDir(const fs::path &parent, std::string_view wanted) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(parent));
  path_ = folder / wanted;
  if (!wanted.empty() && mkdir(path_.c_str(), S_IRWXU) == 0) return;
  std::string name = folder / "spillway-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw InputError("cannot make a folder in {}: {}", parent.string(), std::strerror(errno));
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

} // namespace spillway
