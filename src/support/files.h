#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace spillway {

namespace fs = std::filesystem;

std::string read_file(const fs::path &file);
/// A file's bytes without a copy of them. They last as long as `owner`.
struct MappedFile {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};
MappedFile map_file(const fs::path &file);

void write_file(const fs::path &file, std::string_view contents);

/// Writes beside the file and renames, so that a failure leaves the old contents in place.
void replace_file(const fs::path &file, std::string_view contents);

/// Fails now if `file` could not be written later, so that no long job ends with nowhere to go.
void require_writable(const fs::path &file);

/// The extension in lower case, with its dot.
std::string extension_of(const fs::path &file);

/// By the name: C, C++ or a GPU language.
bool is_source(const fs::path &file);
bool is_header(const fs::path &file);
bool is_inside(const fs::path &file, const fs::path &folder);

/// The path as people should see it: relative when it lies under the current folder.
std::string display_path(const fs::path &file);

std::optional<fs::path> find_on_path(std::string_view program);
std::optional<std::string> environment(const char *name);

/// The folder that holds Spillway's `bin` and `lib`.
fs::path installation_root();
/// A file or folder under `lib/spillway`.
fs::path installed_part(std::string_view name);

/// A fresh folder that is removed with this object.
class TempDir {
public:
  /// It has the `wanted` name if that is free.
  explicit TempDir(const fs::path &parent = fs::temp_directory_path(),
                   std::string_view wanted = {});
  TempDir(const TempDir &) = delete;
  TempDir &operator=(const TempDir &) = delete;
  ~TempDir();

  const fs::path &path() const { return path_; }
  fs::path operator/(const fs::path &name) const { return path_ / name; }

private:
  fs::path path_;
};

} // namespace spillway
