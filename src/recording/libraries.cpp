#include "recording/libraries.h"

#include "machine/symbol.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

constexpr const char *own_names_file = "own-names";

struct Library {
  std::string_view name;
  const char *file;   ///< matches the name of what launches its kernels
  const char *symbol; ///< or else their symbols
  std::string_view advice;
};

// Other compilers come first, since PyTorch launches Triton's kernels too.
constexpr std::array libraries{
    Library{"Triton", "^(__|lib)triton", "^triton_",
            "`spillway explain ~/.triton/cache` shows the registers, spills and occupancy of each "
            "variant"},
    Library{"Numba", nullptr, "^_ZN6cudapy|^_ZN.*B[0-9]v[0-9]+B[0-9]+",
            "save the PTX that `kernel.inspect_asm()` gives, and `spillway explain FILE.ptx` shows "
            "its registers, spills and occupancy"},
    Library{"XLA", "xla_cuda_plugin|^libjax|^jax_cuda|^libtensorflow", nullptr,
            "XLA_FLAGS=--xla_dump_to=FOLDER saves its PTX, and `spillway explain FOLDER` shows the "
            "registers, spills and occupancy"},
    Library{"CuPy", nullptr, "^cupyx?_",
            "`spillway explain` reads the source that CUPY_CACHE_SAVE_CUDA_SOURCE=1 saves"},
    Library{"cuBLAS", "^libcublas"},
    Library{"cuDNN", "^libcudnn"},
    Library{"cuFFT", "^libcufft"},
    Library{"cuRAND", "^libcurand"},
    Library{"cuSOLVER", "^libcusolver"},
    Library{"cuSPARSE", "^libcusparse"},
    Library{"cuTENSOR", "^libcutensor"},
    Library{"NCCL", "^libnccl"},
    Library{"NPP", "^libnpp"},
    Library{"TensorRT", "^libnvinfer"},
    Library{"ONNX Runtime", "^libonnxruntime"},
    Library{"PyTorch", "^lib(torch|c10)_"},
};

bool fits(const char *expression, std::string_view text) {
  return expression != nullptr && !match(expression, text).empty();
}

/// The Python package that a file belongs to, or nothing.
std::string package_of(const fs::path &file) {
  const auto found = match("/(site|dist)-packages/([^/.]+)", file.native());
  return found.empty() ? "" : std::string(found[2]);
}

} // namespace

KernelChoice::KernelChoice(std::string kernel_pattern, const fs::path &folder)
    : pattern(std::move(kernel_pattern)) {
  if (!fs::exists(folder / own_names_file)) return;
  own_names_.emplace();
  for (const std::string text = read_file(folder / own_names_file);
       const std::string_view name : lines_of(text))
    own_names_->emplace(name);
}

void KernelChoice::leave_own_names(const fs::path &folder, const Strings &names) {
  write_file(folder / own_names_file, join(names, "\n"));
}

/// A library's template may run the user's lambda or functor.
bool KernelChoice::holds_users_code(const std::string &symbol) const {
  const std::string name = name_of(symbol);
  if (name.find("'lambda") != name.npos) return true;
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(name, words, "<>(),:*& ");
  return llvm::any_of(
      words, [&](llvm::StringRef word) { return own_names_->contains("struct " + word.str()); });
}

std::string KernelChoice::library_of(const fs::path &origin, const std::string &symbol) const {
  if (!pattern.empty()) return "";
  const std::string package = package_of(origin);
  // Triton builds its launchers in a cache, which may lie anywhere.
  const bool is_built_here = package.empty() && is_inside(origin, fs::current_path()) &&
                             !origin.filename().string().starts_with("__triton");
  for (const Library &one : libraries)
    if (!is_built_here && (fits(one.symbol, symbol) || fits(one.file, origin.filename().native())))
      return std::string(one.name);
  if (!own_names_) return "";
  if (!package.empty() && !own_names_->contains(identifier_of(symbol)) &&
      !(own_names_->contains(package) && holds_users_code(symbol)))
    return package.starts_with("cupy") ? "CuPy" : package;
  return fits("^(cub|thrust)::", name_of(symbol)) && !holds_users_code(symbol) ? "CUB or Thrust"
                                                                               : "";
}

std::string why_not_tuned(const std::string &library, const fs::path &origin) {
  const auto *const known = std::ranges::find(libraries, library, &Library::name);
  if (known != libraries.end() && !known->advice.empty())
    return fmt::format("{} generates it, and tune edits only CUDA C++ and OpenCL C; {}", library,
                       known->advice);
  return fmt::format(
      "it belongs to {}, and no source of it was found; `spillway explain {} --kernel "
      "NAME` shows its registers, spills and occupancy",
      library, display_path(origin));
}

} // namespace spillway
