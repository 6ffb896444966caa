#include "toolchain/cuda_layouts.h"

#include "support/text.h"
#include "toolchain/tools.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using Paths = std::vector<fs::path>;

bool has(const fs::path &folder, const char *part) {
  std::error_code ignored;
  return fs::exists(folder / part, ignored);
}

/// The latest version first.
Paths folders_named(const fs::path &parent, const char *expression) {
  Paths found;
  std::error_code absent;
  for (const fs::directory_entry &entry : fs::directory_iterator(parent, absent))
    if (!match(expression, entry.path().filename().string()).empty()) found.push_back(entry);
  std::ranges::sort(found, std::greater());
  return found;
}

/// `pip install --target` puts packages in the prefix itself.
Paths package_folders(const fs::path &prefix) {
  Paths folders{prefix};
  for (const char *libraries : {"lib", "lib64"})
    for (const fs::path &python : folders_named(prefix / libraries, "^python3"))
      append(folders, {python / "site-packages", python / "dist-packages"});
  return folders;
}

Paths toolkits_in(const fs::path &prefix) {
  Paths roots;
  if (has(prefix, "conda-meta")) roots.push_back(prefix);
  for (const fs::path &packages : package_folders(prefix))
    append(roots, folders_named(packages / "nvidia", "^cu([0-9]+|da_[a-z]+)$"));
  return roots;
}

bool has_compiler_headers(const fs::path &root) {
  return has(target_folder(root), "include/crt/host_defines.h");
}

/// Most wrappers are scripts that spell the path out.
std::optional<fs::path> root_named_in(const fs::path &wrapper) {
  const MappedFile script = map_file(wrapper);
  if (!script.bytes.starts_with("#!")) return std::nullopt;
  const auto named = match("[ \t\n\"'=](/[^ \t\n\"']*/bin)/nvcc[ \"']", script.bytes);
  if (named.empty() || !has(named[1], "nvcc.profile")) return std::nullopt;
  return fs::canonical(named[1]).parent_path();
}

/// Where ccache's link leads on to, and conda's script that reads `CUDA_HOME`. The wrapper is not
/// asked, since it would run outside the limits of a compile.
std::optional<fs::path> likeliest_root() {
  Paths roots;
  const std::string path = environment("PATH").value_or("");
  for (const llvm::StringRef folder : llvm::split(path, ':'))
    if (const fs::path nvcc = fs::path(folder.str()) / "nvcc"; has(folder.str(), "nvcc"))
      roots.push_back(fs::canonical(nvcc).parent_path().parent_path());
  append(roots, cuda_homes());
  const auto found = std::ranges::find_if(
      roots, [](const fs::path &root) { return has(root, "bin/nvcc.profile"); });
  return found == roots.end() ? std::nullopt : std::optional(*found);
}

} // namespace

Paths environment_toolkits() {
  Paths roots;
  for (const char *variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (const auto prefix = environment(variable)) append(roots, toolkits_in(*prefix));
  append(roots, toolkits_in(installation_root()));
  return roots;
}

Paths cuda_homes() {
  Paths roots;
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const auto home = environment(variable)) roots.emplace_back(*home);
  append(roots, environment_toolkits());
  append(roots, {"/usr/local/cuda", installed_part("deps/cuda")});
  return roots;
}

Paths cuda_toolkits() {
  Paths all = cuda_homes();
  if (const auto nvcc = find_nvcc().path) all.insert(all.begin(), cuda_root(*nvcc));
  return all;
}

fs::path target_folder(const fs::path &root) {
  const fs::path own = root / "targets/x86_64-linux";
  return has(own, "include") && !has(root, "include/cuda_runtime.h") ? own : root;
}

fs::path cuda_root(const fs::path &nvcc) {
  fs::path root = fs::canonical(nvcc).parent_path().parent_path();
  const bool may_wrap = nvcc.filename().string().find("nvcc") != std::string::npos &&
                        !has(root, "bin/nvcc.profile") && !has_compiler_headers(root);
  if (!may_wrap) return root;
  const auto named = root_named_in(nvcc);
  return named ? *named : likeliest_root().value_or(root);
}

CudaHeaders cuda_headers(const std::optional<fs::path> &nvcc) {
  const Paths roots = nvcc ? Paths{cuda_root(*nvcc)} : cuda_toolkits();
  const auto found = std::ranges::find_if(roots, has_compiler_headers);
  if (!nvcc && found == roots.end()) return cuda_headers(find_nvcc().require());
  const fs::path &root = nvcc ? roots[0] : *found;
  if (root.filename() == "cuda_nvcc")
    return {
        root,
        {root.parent_path() / "cuda_runtime/include", root.parent_path() / "cuda_cccl/include"}};
  return {root, {target_folder(root) / "include/cccl"}};
}

} // namespace spillway
