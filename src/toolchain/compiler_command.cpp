#include "toolchain/compiler_command.h"

#include "support/error.h"
#include "toolchain/compile_environment.h"
#include "toolchain/cuda_layouts.h"
#include "toolchain/includes.h"
#include "toolchain/tools.h"

#include <set>
#include <span>

namespace spillway {
namespace {

using Names = std::initializer_list<std::string_view>;
using Words = std::span<const std::string>;

/// The last one given. Clang also takes it joined to the option, where nvcc has other options.
std::string value_of(Words words, Names names, bool joined = false) {
  for (size_t i = words.size(); i-- > 1;)
    for (std::string_view name : names) {
      if (words[i - 1] == name) return words[i];
      if (!words[i].starts_with(name) || words[i] == name) continue;
      if (words[i][name.size()] == '=') return words[i].substr(name.size() + 1);
      if (joined) return words[i].substr(name.size());
    }
  return "";
}

bool has_any(Words words, Names names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return contains(words, name); });
}

std::string name_of_program(const std::string &word) { return fs::path(word).filename(); }

std::optional<size_t> find_compiler(const Strings &words) {
  for (size_t i = 0; i < words.size(); ++i)
    if (const std::string name = name_of_program(words[i]);
        !match("nvcc|clang|hipcc", name).empty() && match("clang-(tidy|scan)", name).empty() &&
        (i == 0 || (!is_source(name) && find_on_path(words[i]))))
      return i;
  return std::nullopt;
}

bool compiles_elsewhere(const std::string &launcher) {
  return contains(Names{"sccache", "buildcache", "distcc", "icecc"}, name_of_program(launcher));
}

/// Caches and distributors leave a compile as it is, and would only be filled with candidates.
Strings launcher_for_trials(Words before) {
  Strings launcher(before.begin(), before.end());
  std::erase_if(launcher, [](const std::string &word) {
    return compiles_elsewhere(word) || name_of_program(word) == "ccache";
  });
  return launcher;
}

bool is_code(const fs::path &file) {
  const MappedFile text = map_file(file);
  const auto has = [&](std::string_view part) { return text.bytes.find(part) != text.bytes.npos; };
  return !has(std::string_view("\0", 1)) &&
         (has("#include") || has("__global__") || has("kernel void"));
}

bool asks_for_lto(const std::string &word) {
  return !match("^(-dlto|-lto|--lto|--dlink-time-opt|-fgpu-rdc|-foffload-lto.*)$|[=,[]lto_[0-9]",
                word)
              .empty();
}

class CommandReader {
public:
  explicit CommandReader(CompilerCommand &command)
      : command_(command), words_(Words(command.arguments).subspan(command.compiler)),
        hipcc_(name_of_program(words_[0]).find("hipcc") != std::string::npos),
        nvcc_(name_of_program(words_[0]).find("nvcc") != std::string::npos) {}

  void read() {
    if (has_any(words_, {"-E", "--preprocess", "-M", "-MM", "-fsyntax-only", "--dryrun", "-dryrun",
                         "-###"}))
      return;
    shared_ = {.language = nvcc_ ? Language::cuda : Language::hip,
               .compiler = words_[0],
               .directory = fs::current_path(),
               .launcher = launcher_for_trials(Words(command_.arguments).first(command_.compiler))};
    add_flags(shared_.flags, {words_.begin() + 1, words_.end()}, shared_.directory);
    shared_ = with_environment_flags(shared_);
    for (size_t i = 1; i < words_.size(); ++i)
      if (const auto language = language_at(i)) {
        if (words_[i] == "-") command_.obstacle = "for a source on standard input";
        if (names_source(i)) add_unit(words_[i], *language);
      }
    add_outputs();
    if (!command_.units.empty() && std::ranges::any_of(words_, asks_for_lto))
      command_.obstacle = "with link-time optimisation, which assigns the registers later";
  }

private:
  /// nvcc's `-x` is for all sources, and Clang's for those after it.
  std::string named_language(size_t i) const {
    const std::string named = value_of(nvcc_ ? words_ : words_.first(i), {"-x", "--x"}, !nvcc_);
    if (nvcc_ && named.empty() && shared_.flags.language) return "cu";
    return named == "none" ? "" : named;
  }

  std::optional<Language> language_at(size_t i) const {
    if (const std::string named = named_language(i); !named.empty())
      return language_of("file." + named);
    return hipcc_ ? Language::hip : language_of(words_[i]);
  }

  bool names_source(size_t i) const {
    const std::string &word = words_[i];
    std::error_code absent;
    if (contains(Names{"-o", "--output-file", "-MF", "-MT", "-MQ", "-include", "--pre-include"},
                 words_[i - 1]) ||
        !fs::is_regular_file(word, absent))
      return false;
    return language_of(word) || (is_source(word) && !is_header(word)) ||
           (!named_language(i).empty() && is_code(word));
  }

  void add_unit(const fs::path &source, Language language) {
    Unit &unit = command_.units.emplace_back(shared_);
    // A link keeps its own place, since its `#include "x.h"` is looked for there.
    unit.source = fs::canonical(fs::absolute(source).parent_path()) / source.filename();
    unit.language = language;
    // Spillway's builds default to -O3, as hipcc does. Clang itself does not.
    if (!hipcc_ && !nvcc_)
      unit.flags.others.insert(unit.flags.others.begin(),
                               language == Language::opencl ? "-O2" : "-O0");
  }

  /// Of the file that each source gives. Empty where that holds no machine code, or has a name that
  /// depends on the target. Nothing if the command links.
  std::optional<std::string_view> extension_of_outputs() const {
    if (has_any(words_, {"-S", "-ptx", "--ptx", "-cuda", "--cuda", "-optix-ir", "--optix-ir",
                         "--cuda-device-only", "--offload-device-only", "--genco"}))
      return "";
    if (has_any(words_, {"-cubin", "--cubin"})) return ".cubin";
    if (has_any(words_, {"-fatbin", "--fatbin"})) return ".fatbin";
    if (has_any(words_, {"-c", "--compile", "-dc", "--device-c", "-dw", "--device-w"})) return ".o";
    return std::nullopt;
  }

  void add_outputs() {
    const fs::path folder = nvcc_ ? value_of(words_, {"-odir", "--output-directory"}) : "";
    const fs::path named = value_of(words_, {"-o", "--output-file"}, !nvcc_);
    const auto extension = extension_of_outputs();
    command_.links = !extension;
    if (!named.empty() || command_.links)
      command_.outputs.push_back(named.empty() ? folder / "a.out" : named);
    else if (!extension->empty())
      for (const Unit &unit : command_.units)
        command_.outputs.push_back((folder / unit.source.filename()).replace_extension(*extension));
  }

  CompilerCommand &command_;
  Words words_; ///< from the compiler on
  bool hipcc_;
  bool nvcc_;
  Unit shared_;
};

/// Another compiler, or a shell that is handed a whole command, must not pass for one with no GPU
/// code.
void read_unknown_command(CompilerCommand &command) {
  Strings words;
  for (const std::string &argument : command.arguments) {
    std::error_code absent;
    append(words, fs::exists(argument, absent) ? Strings{argument} : split_arguments(argument));
  }
  if (words.empty()) return;
  CompilerCommand guess{words};
  try {
    CommandReader(guess).read();
  } catch (const InputError &) {
    return; // its options are no compiler's
  }
  command.units = std::move(guess.units);
  if (!command.units.empty())
    command.obstacle = fmt::format("through {}: it works with nvcc, Clang and hipcc",
                                   name_of_program(command.arguments[0]));
}

/// The standard's headers, and a toolkit's, have no budgets and include none of the user's.
bool is_toolchain_header(const std::string &name, const Unit &unit) {
  const auto in = [&](const std::optional<fs::path> &root, const char *folder) {
    return root && fs::exists(*root / folder / name);
  };
  const auto toolkit = uses_nvcc(unit) ? find_on_path(unit.compiler) : find_nvcc().path;
  const auto root = toolkit ? std::optional(target_folder(cuda_root(*toolkit))) : std::nullopt;
  return !match("^([a-z_]+|(sys|hip)/[a-z_0-9]+\\.h|"
                "(assert|ctype|errno|float|limits|math|omp|std[a-z]+|string|time|unistd)\\.h)$",
                name)
              .empty() ||
         (root != "/usr" && in(root, "include")) || in(root, "include/cccl");
}

/// Nothing if the compiler does not tell.
std::optional<std::vector<fs::path>> ask_for_inputs(const CompilerCommand &command) {
  const Unit &unit = command.units[0];
  Strings arguments = unit.launcher;
  for (size_t i = command.compiler; i < command.arguments.size(); ++i) {
    const std::string &word = command.arguments[i];
    if (contains(Names{"-o", "--output-file", "-MF", "--dependency-output"}, word))
      ++i;
    else if (match("^(-MM?D$|-MF|-Wp,-M|--generate-.*dependencies|--output-file=|-o=)", word)
                 .empty() &&
             (uses_nvcc(unit) || !word.starts_with("-o")))
      arguments.push_back(word);
  }
  arguments.emplace_back("-M");
  const Exit exit = run({.arguments = arguments});
  std::vector<fs::path> inputs = read_dependencies(exit.output, unit.directory);
  std::erase_if(inputs, [](const fs::path &file) {
    std::error_code absent; // a word of a warning
    return !fs::is_regular_file(file, absent);
  });
  return exit.ok() && !inputs.empty() ? std::optional(inputs) : std::nullopt;
}

bool any_mentions_pragma(const std::vector<fs::path> &files) {
  return std::ranges::any_of(
      files, [](const fs::path &file) { return mentions_budget_pragma(map_file(file).bytes); });
}

Strings expand_response_files(const Strings &arguments, int depth) {
  Strings all;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool named_next =
        contains(Names{"--options-file", "-optf"}, arguments[i]) && i + 1 < arguments.size();
    const auto joined = match("^(@|--options-file=|-optf=)(.+)", arguments[i]);
    std::vector<fs::path> files;
    if (depth > 0 && (named_next || !joined.empty()))
      files =
          listed_paths(named_next ? arguments[i + 1] : std::string(joined[2]), fs::current_path());
    if (files.empty() || !std::ranges::all_of(files, [](const fs::path &file) {
          return fs::is_regular_file(file);
        })) {
      all.push_back(arguments[i]);
      continue;
    }
    for (const fs::path &file : files)
      append(all, expand_response_files(split_arguments(unmarked(read_file(file))), depth - 1));
    if (named_next) ++i;
  }
  return all;
}

} // namespace

Strings with_response_files(const Strings &arguments) {
  constexpr int deepest = 8; // ends a file that names itself
  return expand_response_files(arguments, deepest);
}

Strings without_remote_launchers(Strings arguments) {
  const auto compiler = arguments.begin() + find_compiler(arguments).value_or(0);
  arguments.erase(std::remove_if(arguments.begin(), compiler, compiles_elsewhere), compiler);
  return arguments;
}

Strings take_assignments(Strings arguments) {
  const auto compiler = arguments.begin() + find_compiler(arguments).value_or(0);
  const auto env = std::ranges::find(arguments.begin(), compiler, "env", name_of_program);
  if (env == compiler) return arguments;
  arguments[0] = find_on_path(arguments[0]).value_or(arguments[0]); // PATH may be among them
  auto word = env + 1;
  for (; word != compiler && !match("^[A-Za-z_][A-Za-z_0-9]*=", *word).empty(); ++word)
    setenv(word->substr(0, word->find('=')).c_str(), word->c_str() + word->find('=') + 1, 1);
  arguments.erase(env + 1, word);
  return arguments;
}

CompilerCommand read_compiler_command(const Strings &arguments) {
  CompilerCommand command{with_response_files(arguments)};
  if (const auto compiler = find_compiler(command.arguments)) {
    command.compiler = *compiler;
    CommandReader(command).read();
  } else {
    read_unknown_command(command);
  }
  return command;
}

std::vector<Target> targets_of(const Unit &unit, const CompilerCommand &command) {
  std::vector<Target> targets;
  std::set<std::string> tests;
  for (const auto &[real, ptx] : unit.flags.architectures)
    if (const Target target = find_target(real); tests.insert(test_for_target(unit, target)).second)
      targets.push_back(target);
  if (!targets.empty()) return targets;
  Strings options = command.arguments;
  for (const char *variable : flag_variables)
    append(options, split_arguments(environment(variable).value_or("")));
  if (uses_nvcc(unit) && value_of(options, {"-arch", "--gpu-architecture"}).empty())
    return {find_target("sm_75")};
  throw InputError("a budget needs its GPU named, as in -arch=sm_90 or --offload-arch=gfx942, and "
                   "the command for {} names none",
                   display_path(unit.source));
}

std::string test_for_target(const Unit &unit, const Target &target) {
  if (target.vendor() != Vendor::nvidia) return fmt::format("defined({})", macro_of(target));
  std::string seen = target.name;
  for (const auto &[real, ptx] : unit.flags.architectures)
    if (real == target.name && !ptx.empty()) seen = ptx;
  return fmt::format("defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {}0", match("[0-9]+", seen).at(0));
}

bool may_have_budget_pragma(const CompilerCommand &command) {
  bool is_open = false;
  for (const Unit &unit : command.units) {
    const IncludedFiles included = follow_includes(unit);
    if (any_mentions_pragma(included.files)) return true;
    is_open |= !unit.launcher.empty() || is_system_path(unit.source) ||
               !std::ranges::all_of(included.not_found, [&](const std::string &name) {
                 return is_toolchain_header(name, unit);
               });
  }
  if (!is_open || !command.obstacle.empty()) return false;
  const auto inputs = ask_for_inputs(command);
  return !inputs || any_mentions_pragma(*inputs);
}

} // namespace spillway
