// The part of build.h that makes Clang see a source as the user's compiler does.
#include "source/preamble.h"
#include "support/error.h"
#include "support/overwrite_guard.h"
#include "toolchain/build.h"
#include "toolchain/compile_environment.h"
#include "toolchain/driver.h"
#include "toolchain/tools.h"

#include <llvm/ADT/StringExtras.h>

#include <mutex>

namespace spillway {
namespace {

bool is_for_the_parser(const std::string &option) {
  return option.starts_with("-std=") || option.starts_with("--no-system-header-prefix=") ||
         (option.starts_with("-cl-") && !option.starts_with("-cl-nv"));
}

/// The macros and folders that reach the preprocessor through `-Xcompiler` and `-iquote`.
Strings forwarded_options(const Unit &unit) {
  llvm::SmallVector<llvm::StringRef> words;
  const Strings &others = unit.flags.others;
  for (size_t i = 0; i < others.size(); ++i) {
    auto [option, value] = llvm::StringRef(others[i]).split('=');
    if (option != "-Xcompiler" && option != "--compiler-options")
      words.push_back(others[i]);
    else
      llvm::SplitString(value.empty() && i + 1 < others.size() ? llvm::StringRef(others[++i])
                                                               : value,
                        words, ", \"");
  }
  Strings options;
  for (size_t i = 0; i < words.size(); ++i) {
    const auto parts = match("^(-D|-U|-I|-iquote|-isystem|-idirafter)(.*)", words[i]);
    if (parts.empty()) continue;
    const std::string value(parts[2].empty() && i + 1 < words.size() ? std::string_view(words[++i])
                                                                     : parts[2]);
    const bool is_macro = parts[1] == "-D" || parts[1] == "-U";
    append(options,
           {std::string(parts[1]), is_macro ? value : (directory_of(unit) / value).string()});
  }
  return options;
}

Strings nvcc_disguise(const Unit &unit) {
  Strings arguments{"-include", installed_part("share/nvcc_prelude.h")};
  const auto given = [&](std::string_view part) {
    return std::ranges::any_of(unit.flags.others,
                               [&](const std::string &o) { return o.find(part) != o.npos; });
  };
  if (given("extended-lambda")) arguments.emplace_back("-D__CUDACC_EXTENDED_LAMBDA__");
  if (given("relaxed-constexpr")) arguments.emplace_back("-D__CUDACC_RELAXED_CONSTEXPR__");
  return arguments;
}

/// PyTorch and CuPy pass their own headers, and the toolkit's, with `-I`. Those are not the user's
/// to edit, and to take them for that would cost seconds in each step.
void set_packages_apart(Unit &unit) {
  std::vector<fs::path> &folders = unit.flags.include_folders;
  const auto packages = std::ranges::stable_partition(folders, [&](const fs::path &folder) {
    const auto package =
        match("^.*/(site|dist)-packages/[^/]+|^.*/include/python3", folder.native());
    return package.empty() ? !is_system_path(folder) || is_inside(unit.source, folder)
                           : is_inside(unit.source, package[0]);
  });
  unit.flags.system_folders.insert(unit.flags.system_folders.begin(), packages.begin(),
                                   packages.end());
  folders.erase(packages.begin(), packages.end());
}

Strings parser_arguments(const Unit &given, const std::optional<Target> &target) {
  Unit unit = with_environment_flags(given);
  if (uses_nvcc(unit)) unit.flags.macros = nvcc_macros(unit.flags.macros);
  if (unit.language == Language::cuda) set_packages_apart(unit);
  const bool portable =
      unit.language == Language::opencl &&
      (!target || target->vendor() == Vendor::nvidia || target->vendor() == Vendor::intel);
  Strings arguments = portable ? Strings{"-x", "cl", "--target=spir64"}
                               : clang_language_arguments(unit, target.value());
  append(arguments, {"-resource-dir", installed_part("clang"), "-nogpulib", "-ferror-limit=0", "-w",
                     "-Wno-c++11-narrowing", "-Wno-register"});
  if (unit.language != Language::opencl) arguments.emplace_back("--offload-device-only");
  // -nogpulib also keeps the toolkit's version from Clang, which would then look for the launch
  // functions of CUDA 8.
  if (unit.language == Language::cuda) append(arguments, {"-Xclang", "-target-sdk-version=12.0"});
  if (uses_nvcc(unit)) append(arguments, nvcc_disguise(unit));
  for (const std::string &option : unit.flags.others)
    if (is_for_the_parser(option)) arguments.push_back(option);
  append(arguments, preprocessor_arguments(unit.flags));
  append(arguments, forwarded_options(unit));
  return arguments;
}

/// Parses one unit again and again.
class Reparser {
public:
  Reparser(Unit unit, Strings arguments, std::string text, std::function<std::string()> sequel)
      : unit_(std::move(unit)), arguments_(std::move(arguments)), text_(std::move(text)),
        sequel_(std::move(sequel)) {}

  SourceModel first() {
    SourceModel model = parse(text_, {});
    includes_ = model.opening_includes;
    return model;
  }

  SourceModel again(const FileTexts &edited) {
    std::call_once(precompiled_, [&] {
      if (unit_.language == Language::cuda)
        preamble_ = precompile(includes_, arguments_, scratch_ / "preamble.pch");
    });
    const TempDir copies;
    Strings more = preamble_;
    for (const auto &[file, text] : edited) {
      if (file == unit_.source) continue;
      const fs::path copy = copies / std::to_string(more.size());
      write_file(copy, text);
      append(more, {"-Xclang", "-remap-file", "-Xclang", file.string() + ";" + copy.string()});
    }
    SourceModel model =
        parse(edited.contains(unit_.source) ? edited.at(unit_.source) : text_, more);
    for (const auto &[file, text] : edited)
      if (!model.texts.contains(file) || model.texts.at(file) != text)
        throw Refusal("Clang could not read the edited {}", display_path(file));
    return model;
  }

private:
  SourceModel parse(const std::string &text, const Strings &more) const {
    Strings arguments = arguments_;
    append(arguments, more);
    SourceModel model = parse_source(unit_.source, sequel_ ? text + sequel_() : text, arguments,
                                     Detail::outline_and_syntax);
    model.texts[unit_.source] = text;
    return model;
  }

  Unit unit_;
  Strings arguments_;
  std::string text_;
  std::function<std::string()> sequel_;
  std::string includes_;
  TempDir scratch_;
  std::once_flag precompiled_;
  Strings preamble_;
};

} // namespace

SourceModel read_source_model(const Unit &unit, const std::optional<Target> &target,
                              Detail detail) {
  if (is_shader(unit.language)) return {};
  Strings arguments = parser_arguments(unit, target);
  if (detail == Detail::outline_and_pragmas)
    append(arguments, {"-Xclang", "-detailed-preprocessing-record"});
  SourceModel model = parse_source(unit.source, read_file(unit.source), arguments, detail);
  for (const auto &[file, text] : model.texts) require_not_output(file);
  return model;
}

Program read_program(const Unit &unit, const std::optional<Target> &target,
                     std::optional<std::string> text, std::function<std::string()> sequel) {
  const auto parser = std::make_shared<Reparser>(unit, parser_arguments(unit, target),
                                                 text ? std::move(*text) : read_file(unit.source),
                                                 std::move(sequel));
  auto model = std::make_shared<const SourceModel>(parser->first());
  for (const auto &[file, contents] : model->texts) require_not_output(file);
  return Program(std::move(model),
                 [parser](const FileTexts &edited) { return parser->again(edited); });
}

} // namespace spillway
