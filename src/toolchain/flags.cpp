#include "toolchain/flags.h"

#include "support/error.h"
#include "support/overwrite_guard.h"
#include "target/target.h"
#include "toolchain/forwarded.h"

#include <llvm/ADT/StringExtras.h>

#include <deque>

namespace spillway {
namespace {

using Names = std::initializer_list<std::string_view>;

// The lists follow `nvcc --help`, with a few of Clang's.
// clang-format off
/// These have a value, and say nothing of device code.
const Names dropped_with_value{
    "-o", "--output-file", "-odir", "--output-directory", "-keep-dir", "--keep-dir",
    "-MF", "--dependency-output", "-MT", "--dependency-target-name", "-MQ", "-MJ",
    "-L", "--library-path", "-l", "--library", "-Xlinker", "--linker-options",
    "-cudart", "--cudart", "-cudadevrt", "--cudadevrt", "-hls", "--host-linker-script",
    "-Xarchive", "--archive-options", "-arbin", "--archiver-binary", "-run-args", "--run-args",
    "-time", "--time", "-fdevice-time-trace", "--fdevice-time-trace",
    "-idp", "--input-drive-prefix", "-ddp", "--dependency-drive-prefix", "-dp", "--drive-prefix",
    "-Xfatbin", "-compress-mode", "--compress-mode", "-t", "--threads", "-target"};

/// These choose what is written, which is for Spillway to say.
const Names dropped{
    "-c", "--compile", "-S", "-E", "--preprocess", "-cuda", "--cuda", "-cubin", "--cubin",
    "-ptx", "--ptx", "-fatbin", "--fatbin", "-optix-ir", "--optix-ir", "--ltoir",
    "-dw", "--device-w", "-dlink", "--device-link", "--link", "--lib", "-shared", "--shared",
    "-r", "--relocatable-link", "--host-relocatable-link", "-run", "--run", "--hip-link",
    "-M", "--generate-dependencies", "-MM", "--generate-nonsystem-dependencies",
    "-MD", "--generate-dependencies-with-compile",
    "-MMD", "--generate-nonsystem-dependencies-with-compile", "-MP", "--generate-dependency-targets",
    "-keep", "--keep", "-save-temps", "--save-temps", "-objtemp", "--objdir-as-tempdir",
    "-clean", "--clean-targets", "-dryrun", "--dryrun", "-lineinfo", "--generate-line-info", "--"};

/// Their value is free text, which may look like an input or an option.
const Names kept_with_value{
    "-ccbin", "--compiler-bindir", "-ldir", "--libdevice-directory", "-target-dir",
    "--target-directory", "-frandom-seed", "--frandom-seed", "-iquote", "-idirafter", "-imacros",
    "-mllvm"};

const Names forwarding{
    "-Xcompiler", "--compiler-options", "-Xptxas", "--ptxas-options", "-Xnvlink",
    "--nvlink-options", "-Xcudafe", "--cudafe-options", "-Xcicc", "--cicc-options"};
// clang-format on

Strings listed_names(const std::string &list, const fs::path &directory) {
  if (fs::exists(directory / list)) return {list};
  Strings names{""};
  for (bool quoted = false; const char letter : list)
    if (letter == '"')
      quoted = !quoted;
    else if (letter == ',' && !quoted)
      names.emplace_back();
    else
      names.back() += letter;
  std::erase(names, "");
  return names;
}

class FlagReader {
public:
  FlagReader(Flags &flags, const Strings &arguments, fs::path directory)
      : flags_(flags), rest_(arguments.begin(), arguments.end()), directory_(std::move(directory)) {
  }

  void read() {
    while (!rest_.empty())
      if (!read_preprocessor_option() && !read_target_option() && !read_options_file() && !drop() &&
          !read_quoted_options())
        keep();
  }

private:
  std::string next() {
    std::string word = std::move(rest_.front());
    rest_.pop_front();
    return word;
  }

  /// Takes `-name value`, `-name=value` or, for a name of one letter, `-Nvalue`.
  std::optional<std::string> value_of(Names names) {
    for (std::string_view name : names) {
      const std::string &word = rest_.front();
      if (word == name) {
        if (rest_.size() < 2) throw InputError("the compiler option {} needs a value", name);
        next();
        return next();
      }
      if (!word.starts_with(name)) continue;
      if (word[name.size()] == '=') return next().substr(name.size() + 1);
      if (contains(Names{"-I", "-D", "-U", "-L", "-isystem", "-x"}, name))
        return next().substr(name.size());
    }
    return std::nullopt;
  }

  fs::path absolute(const std::string &path) const {
    return fs::weakly_canonical(directory_ / path);
  }

  /// One that is not here is left for the compiler to search for.
  void add_forced_includes(const std::string &list) {
    for (const std::string &file : listed_names(list, directory_))
      flags_.forced_includes.push_back(fs::exists(absolute(file)) ? absolute(file)
                                                                  : fs::path(file));
  }

  bool read_preprocessor_option() {
    if (const auto folder = value_of({"-I", "--include-path"}))
      append(flags_.include_folders, listed_paths(*folder, directory_));
    else if (const auto system = value_of({"-isystem", "--system-include"}))
      append(flags_.system_folders, listed_paths(*system, directory_));
    else if (const auto files = value_of({"-include", "--pre-include"}))
      add_forced_includes(*files);
    else if (const auto defined = value_of({"-D", "--define-macro"}))
      flags_.macros.push_back("-D" + *defined);
    else if (const auto undefined = value_of({"-U", "--undefine-macro"}))
      flags_.macros.push_back("-U" + *undefined);
    else
      return false;
    return true;
  }

  bool read_target_option() {
    if (const auto pair = value_of({"-gencode", "--generate-code"}))
      add_architectures(*pair);
    else if (const auto architecture =
                 value_of({"-arch", "--gpu-architecture", "--offload-arch", "--cuda-gpu-arch",
                           "--amdgpu-target", "-mcpu", "--target"}))
      add_architectures(*architecture);
    else if (const auto code = value_of({"-code", "--gpu-code"}))
      add_architectures(
          (flags_.architectures.empty() ? "" : flags_.architectures.back().second + ",") + *code);
    else if (const auto language = value_of({"-x", "--x"}))
      flags_.language = language_of("file." + *language);
    else
      return false;
    return true;
  }

  /// Takes `sm_90`, `gfx942`, `compute_80` or `arch=compute_80,code=[sm_80,sm_86]`.
  void add_architectures(std::string_view text) {
    const auto ptx = match("compute_[0-9]+[af]?", text);
    bool any = false;
    if (const auto named = std::ranges::find(known_targets(), text, &Target::name);
        named != known_targets().end()) {
      flags_.architectures.emplace_back(text, "");
      return;
    }
    for (auto rest = text;;) {
      const auto real =
          match("sm_[0-9]+[af]?|gfx[0-9a-f]+((-[0-9]+)?-generic)?(:[a-z]+[+-])*", rest);
      if (real.empty()) break;
      flags_.architectures.emplace_back(real[0], ptx.empty() ? "" : ptx[0]);
      rest = rest.substr(real[0].data() + real[0].size() - rest.data());
      any = true;
    }
    if (!any && !ptx.empty())
      flags_.architectures.emplace_back("sm_" + std::string(ptx[0].substr(8)), ptx[0]);
  }

  bool read_options_file() {
    constexpr int most_files = 64; // ends a file that names itself
    const auto file =
        rest_.front().starts_with('@') ? next().substr(1) : value_of({"--options-file", "-optf"});
    if (!file) return false;
    if (++files_read_ > most_files) throw InputError("{}: too many nested options files", *file);
    Strings more;
    for (const fs::path &one : listed_paths(*file, directory_)) {
      require_not_output(one);
      append(more, split_arguments(unmarked(read_file(one))));
    }
    rest_.insert(rest_.begin(), more.begin(), more.end());
    return true;
  }

  bool drop() {
    if (value_of(dropped_with_value)) return true;
    const std::string &word = rest_.front();
    const bool library =
        word.starts_with("-l") && !contains(Names{"-lineinfo", "-lto", "-ldir"}, word);
    const bool input =
        !match(R"(^[^-].*\.(cu|cl|hip|amp|c|cc|cpp|cxx|o|a|so)$)", lower_case(word)).empty();
    if (!library && !contains(dropped, word) && !input && !word.starts_with("-Wl,")) return false;
    next();
    return true;
  }

  /// Those for another tool become one option a word, without the quotes that they do not need.
  bool read_quoted_options() {
    const auto [name, joined] = llvm::StringRef(rest_.front()).split('=');
    const std::string tool = name.str();
    const std::string value = tool == rest_.front() && rest_.size() > 1 ? rest_[1] : joined.str();
    const auto words = contains(forwarding, tool) && !is_plain(value, true) ? forwarded_words(value)
                                                                            : std::nullopt;
    if (!words) return false;
    value_of({tool});
    const bool preprocesses = tool == "-Xcompiler" || tool == "--compiler-options";
    for (const std::string &word : *words)
      if (preprocesses && word.starts_with("-D") && forwarded_value(word) != word &&
          word.find(',') == word.npos)
        flags_.macros.push_back(word);
      else
        append(flags_.others, {preprocesses ? "-Xcompiler" : tool, forwarded_value(word)});
    return true;
  }

  void keep() {
    if (const auto standard = value_of({"-std", "--std"})) { // as one word, which Clang takes too
      flags_.others.push_back("-std=" + *standard);
      return;
    }
    const std::string word = next();
    flags_.others.push_back(word == "-dc" || word == "--device-c" ? "-rdc=true" : word);
    // What follows these must not be taken for an option of ours, or for an input.
    const bool forwards =
        word.find('=') == std::string::npos &&
        (word.starts_with("-X") || word.ends_with("-options") || contains(kept_with_value, word));
    if (forwards && !rest_.empty()) flags_.others.push_back(next());
  }

  Flags &flags_;
  std::deque<std::string> rest_;
  fs::path directory_;
  int files_read_ = 0;
};

} // namespace

std::vector<fs::path> listed_paths(const std::string &list, const fs::path &directory) {
  std::vector<fs::path> paths;
  for (const std::string &name : listed_names(list, directory))
    paths.push_back(fs::weakly_canonical(directory / name));
  return paths;
}

void add_flags(Flags &flags, const Strings &arguments, const fs::path &directory) {
  FlagReader(flags, arguments, directory).read();
}

Strings preprocessor_arguments(const Flags &flags) {
  Strings arguments = flags.macros;
  for (const fs::path &folder : flags.include_folders) append(arguments, {"-I", folder});
  for (const fs::path &folder : flags.system_folders) append(arguments, {"-isystem", folder});
  for (const fs::path &file : flags.forced_includes) append(arguments, {"-include", file});
  return arguments;
}

std::optional<Language> language_of(const fs::path &source) {
  const std::string extension = extension_of(source);
  if (contains(Names{".cu", ".cuh", ".cuda"}, extension)) return Language::cuda;
  if (extension == ".amp") return Language::amp;
  if (extension == ".hip") return Language::hip;
  if (contains(Names{".cl", ".ocl", ".opencl"}, extension)) return Language::opencl;
  if (contains(Names{".hlsl", ".compute"}, extension)) return Language::hlsl;
  if (contains(Names{".comp", ".glsl"}, extension)) return Language::glsl;
  if (contains(Names{".spv", ".spirv"}, extension)) return Language::spirv;
  return std::nullopt;
}

} // namespace spillway
