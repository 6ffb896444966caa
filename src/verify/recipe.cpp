#include "verify/recipe.h"

#include "machine/container.h"
#include "machine/elf.h"
#include "source/tokens.h"
#include "support/error.h"
#include "support/parallel.h"
#include "toolchain/tools.h"
#include "verify/file_tree.h"

#include <unistd.h>

namespace spillway {
namespace {

bool is_compiled(const fs::path &file) {
  return is_source(file) && !is_header(file) && extension_of(file) != ".cl";
}

/// What the user's own build of the program shows, if there is one.
struct Built {
  Strings architectures;
  Strings libraries;
};

Built built_at(const fs::path &program) try {
  constexpr uint64_t needed_library = 1; // DT_NEEDED
  Built built;
  const MappedFile file = map_file(program);
  for (const Image &image : images_in(file.bytes))
    if (!image.is_ptx && !contains(built.architectures, image.target))
      built.architectures.push_back(image.target);
  const Elf elf(file.bytes);
  const std::string_view entries = elf.section(".dynamic").bytes;
  const llvm::StringRef names = elf.section(".dynstr").bytes;
  for (size_t at = 0; at + 16 <= entries.size(); at += 16)
    if (read_integer(entries, at, 8) == needed_library)
      built.libraries.emplace_back(
          names.substr(read_integer(entries, at + 8, 8)).split('\0').first);
  return built;
} catch (const InputError &) {
  return {}; // it was never built, or is a script
}

std::optional<BuildRecipe> with_cmake(const fs::path &program, bool in_place, bool changes_data) {
  fs::path build = program.parent_path();
  while (build.has_relative_path() && !is_cmake_build_folder(build)) build = build.parent_path();
  if (!is_cmake_build_folder(build)) return std::nullopt;
  Strings configure{"cmake", "-B", build};
  fs::path source;
  for (const std::string cache = read_file(build / "CMakeCache.txt");
       std::string_view line : lines_of(cache)) {
    const auto entry = match("^([^#/:][^:]*):([A-Z]+)=(.*)$", line);
    if (entry.empty()) continue;
    if (entry[1] == "CMAKE_HOME_DIRECTORY") source = entry[3];
    if (entry[1] == "CMAKE_GENERATOR") append(configure, {"-G", std::string(entry[3])});
    if (entry[2] != "INTERNAL" && entry[2] != "STATIC")
      configure.push_back(fmt::format("-D{}", line));
  }
  if (!fs::is_directory(source)) return std::nullopt;
  append(configure, {"-S", source});
  BuildRecipe recipe{
      .description = "cmake --build " + display_path(build),
      .commands = {{"cmake", "--build", build, "--parallel", std::to_string(core_count())}},
      .incremental = true,
      .folders = {fs::canonical(source), build}};
  // A build folder holds absolute paths, so in another place it is configured anew. Configuring
  // also copies what a program reads when it runs.
  if (!in_place)
    recipe.commands.insert(recipe.commands.begin(), configure);
  else if (changes_data)
    recipe.commands.insert(recipe.commands.begin(), {"cmake", build});
  return recipe;
}

/// `ARCH=sm_90` for a makefile that sets `ARCH = sm_60` or `-arch=sm_60`, if that is what the
/// program was built for.
Strings architecture_settings(const fs::path &makefile, const Built &built) {
  Strings settings;
  for (const std::string text = read_file(makefile); std::string_view line : lines_of(text))
    if (const auto set =
            match("^([A-Za-z_]+)[ \t]*[:?]?=[ \t]*(-arch[= ])?(sm_[0-9]+[af]?)[ \t]*(#.*)?$", line);
        !set.empty() && built.architectures.size() == 1 && set[3] != built.architectures[0])
      settings.push_back(fmt::format("{}={}{}", set[1], set[2], built.architectures[0]));
  return settings;
}

std::vector<BuildRecipe> with_make(const fs::path &program, const Change &change,
                                   const Built &built) {
  std::vector<fs::path> folders{fs::current_path()};
  if (!program.empty()) folders.insert(folders.begin(), program.parent_path());
  for (fs::path folder = fs::current_path();
       is_inside(folder.parent_path(), change.folder) && folder.has_relative_path();)
    folders.push_back(folder = folder.parent_path());
  for (const fs::path &folder : folders)
    for (const char *name : {"GNUmakefile", "makefile", "Makefile"}) {
      if (!fs::is_regular_file(folder / name)) continue;
      Strings words{"make"};
      append(words, architecture_settings(folder / name, built));
      std::vector<BuildRecipe> recipes;
      for (int goal = 0; goal < (program.empty() ? 1 : 2); ++goal) {
        if (goal > 0) words.push_back(program.lexically_relative(folder));
        recipes.push_back({join(words, " "), {words}, folder, false, {folder}});
        recipes.back().commands[0].push_back(fmt::format("-j{}", core_count()));
      }
      return recipes;
    }
  return {};
}

/// An extension that lies among the sources is built there again. Any other is installed, and the
/// workspace has pip put it into the copy.
std::optional<BuildRecipe> with_setup(const Strings &program, const Change &change) {
  const std::string python = extension_of(program[0]) == ".py" ? "python3" : program[0];
  const auto says = [](const fs::path &file, const char *words) {
    return fs::is_regular_file(file) && !match(words, read_file(file)).empty();
  };
  for (fs::path folder = change.files.empty() ? fs::current_path()
                                              : change.files.begin()->first.parent_path();
       is_inside(folder, change.folder) && folder.has_relative_path();
       folder = folder.parent_path()) {
    const bool has_setup = says(folder / "setup.py", "ext_modules");
    if (!has_setup && !says(folder / "pyproject.toml", "scikit.build|meson")) continue;
    const bool is_in_place =
        has_setup &&
        std::ranges::any_of(scan_tree({folder},
                                      [](const fs::path &path) {
                                        return contains(std::array{"build", "site-packages"},
                                                        path.filename());
                                      }),
                            [](const auto &file) { return file.first.extension() == ".so"; });
    const Strings words =
        is_in_place ? Strings{python, "setup.py", "build_ext", "--inplace"}
                    : Strings{python, "-m", "pip", "install", "--no-build-isolation", "."};
    BuildRecipe recipe{join(words, " "), {words}, folder, false, {folder}};
    if (python.find('/') != python.npos) recipe.commands[0][0] = fs::absolute(python);
    return recipe;
  }
  return std::nullopt;
}

std::set<fs::path> files_in(const fs::path &folder) {
  std::error_code missing;
  return {fs::directory_iterator(folder, missing), {}};
}

bool has_main(const fs::path &file) {
  return is_compiled(file) && fs::is_regular_file(file) && mentions(read_file(file), "main");
}

std::optional<fs::path> main_source(const fs::path &program, const Change &change) {
  std::set<fs::path> near = files_in(program.parent_path());
  near.merge(files_in(fs::current_path()));
  for (const auto &[file, texts] : change.files) near.insert(file);
  std::erase_if(near, [](const fs::path &file) { return !has_main(file); });
  const std::array<std::function<bool(const fs::path &)>, 3> signs{
      [&](const fs::path &file) { return file.stem() == program.stem(); },
      [&](const fs::path &file) { return change.files.contains(file); },
      [](const fs::path &) { return true; }};
  for (const auto &sign : signs)
    if (std::ranges::count_if(near, sign) == 1) return *std::ranges::find_if(near, sign);
  return std::nullopt;
}

Strings libraries_for(const fs::path &source, const Built &built) {
  constexpr std::array<std::pair<const char *, const char *>, 9> by_header{
      {{"CL/", "OpenCL"},
       {"<cuda.h>", "cuda"},
       {"cublas", "cublas"},
       {"cufft", "cufft"},
       {"curand.h", "curand"},
       {"cusolver", "cusolver"},
       {"cusparse", "cusparse"},
       {"nvrtc", "nvrtc"},
       {"omp.h", "gomp"}}};
  Strings options{"-lm"};
  for (const std::string &library : built.libraries)
    if (match("^(ld-|lib(c|m|gcc_s)\\.)", library).empty()) options.push_back("-l:" + library);
  if (!built.libraries.empty()) return options;
  std::string text = read_file(source);
  for (const fs::path &file : files_in(source.parent_path()))
    if (is_header(file) && text.find(file.filename()) != text.npos) text += read_file(file);
  for (const auto &[header, library] : by_header)
    if (text.find(header) != text.npos) options.push_back(fmt::format("-l{}", library));
  return options;
}

/// Host debug data gives the report its lines, and leaves the code as it is.
Strings compiler_for(const fs::path &source, const VerifyOptions &options, const Built &built) {
  Unit unit = options.unit.value_or(unit_for(source, options.compiler, Language::cuda));
  const bool is_amp = is_amp_source(source);
  const bool is_cuda = !is_amp && (options.unit || extension_of(source) == ".cu");
  if (unit.compiler.empty())
    unit.compiler = is_amp    ? (installation_root() / "bin/spillway-amp++").string()
                    : is_cuda ? find_nvcc().require().string()
                    : extension_of(source) == ".c" ? "cc"
                                                   : "c++";
  Strings words{unit.compiler, is_cuda ? "-O3" : "-O2", "-g"};
  if (is_cuda && fs::path(unit.compiler).filename().string().starts_with("nvcc")) {
    if (unit.flags.architectures.empty())
      for (const std::string &real : built.architectures)
        unit.flags.architectures.emplace_back(real, "");
    for (const auto &[real, ptx] : unit.flags.architectures)
      words.push_back(fmt::format("-gencode=arch={0},code=[{0},{1}]",
                                  ptx.empty() ? "compute_" + real.substr(3) : ptx, real));
    if (unit.flags.architectures.empty()) words.emplace_back("-arch=native");
    if (extension_of(source) != ".cu") append(words, {"-x", "cu"});
  }
  append(words, preprocessor_arguments(unit.flags));
  append(words, unit.flags.others);
  return words;
}

/// The source with `main` alone, and then with the others in its folder.
std::vector<BuildRecipe> with_compiler(const fs::path &program, const VerifyOptions &options,
                                       const Change &change, const Built &built) {
  const auto source = options.unit && has_main(options.unit->source) ? options.unit->source
                                                                     : main_source(program, change);
  if (!source) return {};
  // A name is relative, since nvcc hands it to a shell and the folders above may be called
  // anything.
  const auto name_of = [](const fs::path &file) {
    return "./" + file.lexically_relative(fs::current_path()).string();
  };
  std::vector<Strings> source_lists{{name_of(*source)}, {name_of(*source)}};
  for (const fs::path &file : files_in(source->parent_path()))
    if (is_compiled(file) && !has_main(file)) source_lists[1].push_back(name_of(file));
  if (source_lists[0] == source_lists[1]) source_lists.pop_back();
  std::vector<BuildRecipe> recipes;
  for (const Strings &sources : source_lists) {
    Strings words = compiler_for(*source, options, built);
    append(words, sources);
    append(words, {"-o", name_of(program)});
    append(words, libraries_for(*source, built));
    const std::string description =
        fs::path(words[0]).filename().string() + " " + join({words.begin() + 1, words.end()}, " ");
    recipes.push_back({.description = description, .commands = {words}, .is_guessed = true});
  }
  return recipes;
}

} // namespace

bool is_code(const fs::path &file) {
  return is_source(file) || contains(std::array{".py", ".ptx"}, extension_of(file));
}

bool is_python(const Strings &program) {
  return !match(R"((^|/)(python[0-9.]*|[^/]*\.py)$)", program.at(0)).empty();
}

fs::path program_file(const Strings &program) {
  if (program.at(0).find('/') == std::string::npos || is_python(program)) return {};
  const fs::path file = fs::absolute(program[0]);
  return fs::weakly_canonical(file.parent_path()) / file.filename();
}

std::vector<BuildRecipe> find_recipes(const VerifyOptions &options, const Change &change,
                                      bool in_place) {
  const fs::path program = program_file(options.program);
  const auto changes = [&](const auto &test) {
    return std::ranges::any_of(change.files, [&](const auto &file) { return test(file.first); });
  };
  const auto cmake = with_cmake(program, in_place, changes([](const fs::path &file) {
                                  return !is_compiled(file) && !is_header(file);
                                }));
  if (!options.build.empty()) {
    BuildRecipe own = cmake.value_or(BuildRecipe{.commands = {{}}});
    own.description = options.build;
    own.commands.back() = {"sh", "-c", options.build};
    own.is_users = true;
    return {own};
  }
  if (cmake) return {*cmake};
  const Built built = built_at(program);
  std::vector<BuildRecipe> recipes = with_make(program, change, built);
  if (is_python(options.program) &&
      (change.files.empty() || changes([](const fs::path &file) { return is_source(file); })))
    if (const auto setup = with_setup(options.program, change))
      recipes.insert(recipes.begin(), *setup);
  const bool runs_as_it_is = program.empty() || access(program.c_str(), X_OK) == 0;
  const BuildRecipe as_it_is{.description = "none"};
  // The user's own build is nearer the truth than a guess at it.
  const bool needs_no_compiler = runs_as_it_is && !changes([](const fs::path &file) {
                                   return is_compiled(file) || is_header(file);
                                 });
  if (!program.empty() && !needs_no_compiler)
    append(recipes, with_compiler(program, options, change, built));
  if (runs_as_it_is && (!changes(is_compiled) || program.empty())) recipes.push_back(as_it_is);
  if (recipes.empty())
    throw InputError("{} has no makefile, CMake build folder or lone source here; give the command "
                     "that builds it with --build",
                     options.program[0]);
  return recipes;
}

} // namespace spillway
