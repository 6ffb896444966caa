#include "timeline/kernel_code.h"

#include "ir/ptx.h"
#include "machine/container.h"
#include "machine/symbol.h"
#include "project/source_finder.h"
#include "support/clock.h"
#include "support/progress.h"
#include "toolchain/tools.h"

namespace spillway {
namespace {

constexpr double most_compile_seconds = 30;
/// A larger file is a library, whose images would take long to unpack.
constexpr uint64_t largest_file = 256 << 20;

class CodeFinder {
public:
  explicit CodeFinder(const TracedRun &run) : run_(run) {}

  std::optional<KernelPtx> find(const LoggedKernel &kernel) {
    const auto [known, is_new] = kernels_.try_emplace({kernel.symbol, kernel.source});
    if (is_new) try {
        known->second = run_.device.is_cuda ? of_cuda(kernel.symbol) : of_opencl(kernel);
      } catch (const Error &) {
        return std::nullopt; // the findings that need it are not made
      }
    return known->second;
  }

private:
  struct DeviceCode {
    std::string file;
    bool is_ptx = false;
    std::string bytes;
  };

  void read_images(const std::string &file) {
    const MappedFile mapped = map_file(file);
    if (is_container(mapped.bytes))
      for (const Image &image : images_in(mapped.bytes))
        if (image.is_ptx ||
            image.target.starts_with(fmt::format("sm_{}", run_.device.capability / 10)))
          images_.push_back({file, image.is_ptx, image.unpack()});
  }

  void read_images() {
    if (std::exchange(has_read_images_, true)) return;
    for (const std::string &file : run_.modules)
      if (std::error_code gone; fs::file_size(file, gone) < largest_file &&
                                match("/lib(cu|nv|torch)[^/]*$", file).empty())
        read_images(file);
  }

  std::optional<KernelPtx> kernel_in(const std::string &ptx, const std::string &symbol) {
    auto &module = parsed_[std::hash<std::string>()(ptx)];
    if (module == nullptr) module = std::make_shared<Disassembly>(parse_ptx(ptx));
    if (module->contains(symbol)) return KernelPtx{module, symbol};
    for (const auto &[name, code] : *module)
      if (signature_of(name) == signature_of(symbol)) return KernelPtx{module, name};
    return std::nullopt;
  }

  std::optional<KernelPtx> of_cuda(const std::string &symbol) {
    read_images();
    for (const auto &[file, is_ptx, bytes] : images_)
      if (is_ptx && bytes.find(".entry " + symbol + "(") != bytes.npos)
        return kernel_in(bytes, symbol);
    for (const auto &[file, is_ptx, bytes] : images_)
      if (!is_ptx && bytes.find(".text." + symbol + '\0') != bytes.npos && may_compile(symbol)) {
        if (!sources_) sources_.emplace("", CompilerOptions{});
        return kernel_in(sources_->find(symbol, bytes, file).build.ir, symbol);
      }
    return std::nullopt;
  }

  std::optional<KernelPtx> of_opencl(const LoggedKernel &kernel) {
    const auto [known, is_new] = compiled_.try_emplace({kernel.source, kernel.options});
    if (is_new && !kernel.source.empty() && may_compile(kernel.symbol))
      known->second = opencl_as_ptx(kernel);
    return kernel_in(known->second, kernel.symbol);
  }

  static std::string opencl_as_ptx(const LoggedKernel &kernel) {
    const TempDir scratch;
    write_file(scratch / "kernel.cl", kernel.source);
    Command command{.arguments = {find_clang().require(), "-cl-std=CL1.2"},
                    .timeout_seconds = most_compile_seconds};
    const Strings given = split_arguments(kernel.options);
    for (size_t i = 0; i < given.size(); ++i)
      if (!match("^-([DIU]|cl-std=CL)", given[i]).empty() ||
          (i > 0 && !match("^-[DIU]$", given[i - 1]).empty()))
        command.arguments.push_back(given[i]);
    // For this target Clang keeps a kernel's body in a function that it would not inline.
    append(command.arguments,
           {"-mllvm", "-force-remove-attribute=noinline", "-mllvm", "-inline-threshold=100000"});
    append(command.arguments, {"--target=nvptx64-nvidia-nvcl", "-nogpulib", "-O2", "-S", "-include",
                               installed_part("share") / "opencl_indices.h", scratch / "kernel.cl",
                               "-o", scratch / "kernel.ptx"});
    return run(command).ok() ? read_file(scratch / "kernel.ptx") : "";
  }

  bool may_compile(const std::string &symbol) {
    if (!compiling_) compiling_.emplace();
    if (compiling_->seconds() > most_compile_seconds) return false;
    announce(fmt::format("{}: compiling it, to see what it reads and writes", name_of(symbol)));
    return true;
  }

  using Key = std::pair<std::string, std::string>;
  const TracedRun &run_;
  std::map<Key, std::optional<KernelPtx>> kernels_;
  bool has_read_images_ = false;
  std::vector<DeviceCode> images_;
  std::map<size_t, std::shared_ptr<const Disassembly>> parsed_;
  std::optional<SourceFinder> sources_;
  std::map<Key, std::string> compiled_;
  std::optional<Stopwatch> compiling_;
};

} // namespace

PtxFinder ptx_finder_for(const TracedRun &run) {
  return [finder = std::make_shared<CodeFinder>(run)](const LoggedKernel &kernel) {
    return finder->find(kernel);
  };
}

} // namespace spillway
