#include "verify/workspace.h"

#include "machine/container.h"
#include "runner/record_program.h"
#include "runner/runner.h"
#include "support/cache.h"
#include "support/hash.h"
#include "support/overwrite_guard.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "verify/build_watch_protocol.h"
#include "verify/file_hooks.h"

#include <llvm/ADT/StringExtras.h>

#include <ranges>
#include <unistd.h>

namespace spillway {
namespace {

constexpr const char *hooks_library = "libspillway-file-hooks.so";
constexpr const char *watch_library = "libspillway-build-watch.so";
constexpr const char *seeds_library = "libspillway-fixed-seeds.so";
constexpr std::array side_names{"original", "patched"};

/// Compilers that run inside a program keep their results here, which spares each run the wait.
/// Each side has its own, since not all of them notice a changed header.
constexpr std::array cache_variables{"POCL_CACHE_DIR",   "CUDA_CACHE_PATH",      "CUPY_CACHE_DIR",
                                     "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "CCACHE_DIR"};

std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> all;
  for (char **entry = environ; *entry != nullptr; ++entry)
    all.emplace(llvm::StringRef(*entry).split('='));
  return all;
}

/// Without what a shell changes between two commands.
std::string environment_key() {
  std::string key;
  for (const auto &[name, value] : own_environment())
    if (match("^(_|SHLVL|OLDPWD|COLUMNS|LINES|WINDOWID|(TERM|SSH_|TMUX).*)$", name).empty())
      key += fmt::format("{}={:?}\n", name, value);
  return key;
}

std::vector<fs::path> roots_for(const VerifyOptions &options, const Change &change,
                                const std::vector<BuildRecipe> &recipes) {
  fs::path common = fs::current_path();
  std::set<fs::path> folders;
  for (const auto &[file, texts] : change.files)
    if (!is_inside(file, change.folder))
      folders.insert(file.parent_path()); // a link leads there
    else
      while (!is_inside(file, common)) common = common.parent_path();
  folders.insert(common);
  for (const BuildRecipe &recipe : recipes)
    folders.insert(recipe.folders.begin(), recipe.folders.end());
  if (const fs::path program = program_file(options.program);
      !program.empty() && fs::path(options.program[0]).is_relative())
    folders.insert(program.parent_path());
  std::vector<fs::path> roots;
  for (const fs::path &folder : folders)
    if (fs::is_directory(folder) && (roots.empty() || !is_inside(folder, roots.back())))
      roots.push_back(folder);
  return roots;
}

/// A program that was built outside a mount namespace may hold the path of its copy, so the same
/// folders get the same one each time.
std::string scratch_name(const std::vector<fs::path> &roots) {
  return "spillway-" + hash_of(fmt::format("{} {}", getuid(), roots.at(0).string())).substr(0, 12);
}

std::string last_printed(const fs::path &folder) {
  std::string all;
  for (const char *stream : {"stdout", "stderr"})
    if (fs::exists(folder / stream))
      all += llvm::StringRef(map_file(folder / stream).bytes).take_back(8 << 10);
  return last_lines(all);
}

/// A file as standard input can be read again by each run. A pipe cannot.
fs::path standard_input() {
  std::error_code none;
  const fs::path file = fs::canonical("/proc/self/fd/0", none);
  return fs::is_regular_file(file, none) ? file : "/dev/null";
}

FileTree with(FileTree tree, const FileTree &more) {
  for (const auto &[path, entry] : more) tree[path] = entry;
  return tree;
}

void save_exit(const SandboxExit &ended, const fs::path &folder) {
  write_file(folder / "exit", fmt::format("{} {} {:d} {}", ended.exit.status, ended.exit.signal,
                                          ended.exit.timed_out, ended.seconds));
}

void keep_results(const SandboxJob &job, const fs::path &folder) {
  for (const char *own : {"tmp", "diverted", "layers"}) fs::remove_all(job.folder / own);
  fs::rename(job.folder, folder);
}

Run read_run(std::shared_ptr<const TempDir> home, size_t outputs) {
  const fs::path folder = home->path();
  Run run{.trace = read_trace(folder), .folder = std::move(home)};
  std::ifstream(folder / "exit") >> run.exit.status >> run.exit.signal >> run.exit.timed_out >>
      run.seconds;
  std::ifstream written(folder / "written");
  for (fs::path file; written >> file;) written >> run.written[file];
  run.exit.output = last_printed(folder);
  if (fs::exists(folder / "stdout"))
    run.printed = map_file(folder / "stdout").bytes.substr(0, 16 << 20);
  for (size_t i = 0; i < outputs; ++i) {
    const fs::path file = folder / fmt::format("output-{}", i);
    run.outputs.push_back(fs::exists(file) ? std::optional(map_file(file)) : std::nullopt);
  }
  return run;
}

} // namespace

Workspace::Workspace(const VerifyOptions &options, const Change &change, Confinement confinement)
    : options_(options), change_(change), confinement_(confinement),
      recipes_(find_recipes(options, change, confinement == Confinement::mounts)),
      roots_(roots_for(options, change, recipes_)),
      scratch_(fs::temp_directory_path(), scratch_name(roots_)),
      copy_(roots_, scratch_ / "copy",
            confinement == Confinement::mounts ? ScratchCopy::in_place : ScratchCopy::among_links),
      injection_(injection_environment().variables) {
  // LD_PRELOAD cannot name a path with a space in it, as the installation may have.
  for (const char *library : {hooks_library, watch_library, seeds_library})
    fs::create_symlink(installed_part(library), scratch_ / library);
  users_ = scan_tree(roots_, [&](const fs::path &path) {
    if (path == scratch_.path() || path == cache_home()) return true;
    return confinement != Confinement::mounts && is_tied_to_cmake_paths(path);
  });
}

FileTree Workspace::sources_of(Side side, const BuildRecipe &recipe) const {
  const auto now = fs::file_time_type::clock::now();
  FileTree tree = side == Side::patched && recipe.incremental ? this->tree(Side::original) : users_;
  if (!recipe.incremental && !recipe.commands.empty())
    for (auto &[path, entry] : tree)
      if (entry.is_file() && is_source(path) && !is_header(path)) entry.written = now;
  for (const auto &[path, texts] : change_.files) {
    const auto &text = side == Side::original ? texts.before : texts.after;
    if (!text) tree.erase(path);
    if (!text || (side == Side::original && recipe.incremental && tree.contains(path) &&
                  read_file(path) == *text))
      continue;
    FileEntry &entry = tree[path];
    entry = {.source = scratch_ / "texts" / hash_of(*text),
             .size = text->size(),
             .written = fs::file_time_type::clock::now(), // later than what is made from it

             .permissions = entry.permissions};
    fs::create_directories(entry.source.parent_path());
    write_file(entry.source, *text);
  }
  return tree;
}

// A source that no compiler read may yet matter: to a wildcard, or through an object that was
// fresh.
std::string Workspace::build_key(const BuildRecipe &recipe, const FileTree &sources) const {
  std::string key =
      fmt::format("verify {} {} {}\n{}", tool_identity("/proc/self/exe"),
                  copy_.seen(recipe.directory).string(), options_.program.at(0), environment_key());
  for (const Strings &command : recipe.commands) key += fmt::format("{:?}\n", join(command, "\n"));
  for (const auto &[path, entry] : sources)
    if (entry.is_file() && is_source(path))
      key += fmt::format("{} {}\n", path.string(), hash_of(map_file(entry.source).bytes));
    else if (recipe.incremental && is_inside(path, recipe.folders.back()))
      key += fmt::format("{} {}\n", path.string(), entry.written.time_since_epoch().count());
  return hash_of(key);
}

std::string Workspace::relocated(std::string text) const {
  if (confinement_ == Confinement::mounts) return text;
  const auto in_name = [](char letter) {
    return llvm::isAlnum(letter) || letter == '_' || letter == '.' || letter == '-';
  };
  for (size_t at = 0; at < text.size(); ++at)
    for (const fs::path &root : roots_)
      if (const std::string &from = root.native();
          text.compare(at, from.size(), from) == 0 && !in_name(text[at + from.size()]) &&
          (at == 0 || !in_name(text[at - 1]) || (at >= 2 && text[at - 2] == '-'))) {
        const std::string to = copy_.seen(root);
        text.replace(at, from.size(), to);
        at += to.size();
      }
  return text;
}

std::map<std::string, std::string>
Workspace::relocated_environment(const fs::path &directory) const {
  std::map<std::string, std::string> variables;
  for (const auto &[name, value] : own_environment())
    if (relocated(value) != value) variables[name] = relocated(value);
  variables["PWD"] = copy_.seen(directory);
  if (is_python(options_.program)) { // what pip installs must outlast the command that installs it
    const std::string packages = copy_.seen(fs::current_path() / ".spillway-packages");
    const auto others = environment("PYTHONPATH");
    variables["PYTHONPATH"] = packages + (others ? ":" + relocated(*others) : "");
    variables["PIP_TARGET"] = packages;
    variables["PIP_UPGRADE"] = variables["PIP_NO_DEPS"] = "1";
  }
  return variables;
}

SandboxJob Workspace::job_for(Side side, Strings arguments, const fs::path &directory,
                              const std::string &name) const {
  const fs::path folder = scratch_ / name;
  const fs::path caches = scratch_ / side_names.at(static_cast<size_t>(side)) / "caches";
  fs::remove_all(folder);
  for (const fs::path &made : {caches, folder / "tmp"}) fs::create_directories(made);
  SandboxJob job{.confinement = confinement_, .folder = folder, .directory = copy_.seen(directory)};
  for (const fs::path &root : roots_)
    job.writable.emplace_back(copy_.on_disk(root), copy_.seen(root));
  append(job.writable, {{folder, folder}, {caches, caches}});
  for (std::string &word : arguments) job.arguments.push_back(relocated(std::move(word)));
  job.environment = relocated_environment(directory);
  for (const char *variable : cache_variables) job.environment[variable] = caches / variable;
  for (const char *variable : {"TMPDIR", "XDG_CACHE_HOME"})
    job.environment[variable] = folder / "tmp";
  job.environment[file_log_variable] = folder / "files";
  job.environment[diverted_folder_variable] = folder / "diverted";
  preload(scratch_ / hooks_library, job.environment);
  allow_preloading_under_asan(job.environment);
  return job;
}

void Workspace::add_preload(SandboxJob &job, const char *library) const {
  std::map<std::string, std::string> own;
  preload(scratch_ / library, own); // it lies beside the hooks, so their search path serves
  job.environment["LD_PRELOAD"] =
      split_arguments(own.at("LD_PRELOAD")).at(0) + " " + job.environment["LD_PRELOAD"];
}

std::string Workspace::in_users_paths(const std::string &text) const {
  return replaced(text, (scratch_ / "copy").string() + "/", "/");
}

std::set<fs::path> Workspace::files_read(const fs::path &folder) const {
  if (!fs::exists(folder / "files")) return {};
  const std::string log = read_file(folder / "files");
  const auto names = llvm::split(log, '\0');
  std::set<fs::path> files;
  for (const llvm::StringRef name : std::set(names.begin(), names.end()))
    if (const fs::path file = copy_.users(name.str()); !is_inside(file, scratch_.path()) &&
                                                       file.is_absolute() &&
                                                       match("^/(proc|sys|dev)/", name).empty())
      files.insert(file);
  require_not_outputs({files.begin(), files.end()});
  return files;
}

std::optional<std::string> Workspace::try_build(Side side, const BuildRecipe &recipe,
                                                FileTree sources) {
  copy_.restore(sources);
  Made made;
  for (const Strings &command : recipe.commands) {
    const SandboxJob job = job_for(side, command, recipe.directory);
    const Exit exit = run_in_sandbox(job, std::numeric_limits<double>::infinity()).exit;
    if (!exit.ok())
      return fmt::format("`{}` {}:{}", recipe.description, exit.describe(),
                         last_printed(job.folder));
    made.read.merge(files_read(job.folder));
  }
  const fs::path store = scratch_ / side_names.at(static_cast<size_t>(side)) / "built";
  fs::remove_all(store);
  made.files = copy_.save_changes(sources, store);
  const fs::path program = program_file(options_.program);
  const bool may_keep_program =
      recipe.incremental || recipe.is_users || recipe.commands.empty() ||
      (sources.contains(program) && !is_container(map_file(program).bytes));
  if (copy_.holds(program) && !made.files.contains(program) &&
      !(may_keep_program && sources.contains(program)))
    return fmt::format("`{}` does not make {}", recipe.description, options_.program[0]);
  if (side == Side::original)
    store_made(state(side).key = build_key(recipe, sources), made, sources);
  state(side).tree = with(std::move(sources), made.files);
  state(side).built = std::move(made);
  return std::nullopt;
}

void Workspace::build_original() {
  State &own = state(Side::original);
  for (chosen_ = 0; chosen_ < recipes_.size(); ++chosen_) {
    const FileTree sources = sources_of(Side::original, recipe());
    own.key = build_key(recipe(), sources);
    // A recipe that compiles nothing is no reason to pass over those before it.
    if (recipe().commands.empty() && chosen_ > 0) break;
    if (auto made = load_made(own.key, sources, scratch_ / "original/built")) {
      own.tree = with(sources, made->files);
      own.built = std::move(*made);
      build_was_cached = true;
      return;
    }
  }
  std::optional<std::string> first_failure;
  for (chosen_ = 0; chosen_ < recipes_.size(); ++chosen_) {
    if (!recipe().commands.empty()) announce("building the original: " + recipe().description);
    const auto failure = try_build(Side::original, recipe(), sources_of(Side::original, recipe()));
    if (!failure) return;
    if (!first_failure) first_failure = failure;
  }
  throw InputError("the original does not build: {}{}", *first_failure,
                   options_.build.empty() ? "\nGive the command that builds it with --build." : "");
}

// Every makefile knows that an object depends on its own source.
bool Workspace::build_patched_from_objects() {
  const auto changed = std::views::keys(change_.files);
  if (recipe().incremental || recipe().is_guessed || recipe().commands.empty() ||
      !std::ranges::all_of(changed, [](auto &file) { return is_source(file) && !is_header(file); }))
    return false;
  for (const auto &[path, entry] : users_)
    if (entry.is_file() && is_source(path))
      for (const std::string text = read_file(entry.source); const fs::path &file : changed)
        for (const char closing : {'"', '>'})
          if (text.find(file.filename().string() + closing) != text.npos) return false;
  BuildRecipe again = recipe();
  again.incremental = true;
  return !try_build(Side::patched, again, sources_of(Side::patched, again)) &&
         std::ranges::all_of(changed,
                             [&](auto &file) { return built(Side::patched).read.contains(file); });
}

Strings Workspace::watch_build() {
  Strings calls;
  for (BuildRecipe recipe : recipes_) {
    if (!calls.empty() || recipe.is_guessed || recipe.commands.empty()) continue;
    announce("watching its build: " + recipe.description);
    recipe.incremental = false;
    copy_.restore(sources_of(Side::original, recipe));
    for (const Strings &command : recipe.commands) {
      SandboxJob job = job_for(Side::original, command, recipe.directory);
      add_preload(job, watch_library);
      fs::create_directory(job.environment[build_watch_variable] = job.folder / "calls");
      run_in_sandbox(job, std::numeric_limits<double>::infinity());
      for (const fs::path &call :
           std::set<fs::path>(fs::directory_iterator(job.folder / "calls"), {}))
        calls.push_back(read_file(call));
    }
  }
  return calls;
}

// PyTorch builds an extension when the program loads it, at times in a folder of the project.
void Workspace::keep_extension_builds(Side side) {
  if (!is_python(options_.program)) return;
  FileTree rest = tree(side);
  const FileTree changes = copy_.changes(rest);
  for (const auto &[path, entry] : changes)
    if (!fs::exists(copy_.on_disk(path.parent_path() / "build.ninja"))) rest[path] = entry;
  const fs::path store = scratch_ / "extensions" / std::to_string(kept_extensions_++);
  state(side).tree = with(tree(side), copy_.save_changes(rest, store));
}

void Workspace::build() {
  build_original();
  if (!recipe().commands.empty()) announce("building the patched program");
  if (build_patched_from_objects()) return;
  if (const auto failure = try_build(Side::patched, recipe(), sources_of(Side::patched, recipe())))
    throw PatchDoesNotBuild("the patched program does not build: {}", *failure);
}

std::map<std::string, std::string> Workspace::build_patched_alone() {
  state(Side::original).tree = users_;
  std::optional<std::string> first_failure;
  for (chosen_ = 0; chosen_ < recipes_.size(); ++chosen_) {
    if (!recipe().commands.empty())
      announce("building the patched program: " + recipe().description);
    const auto failure = try_build(Side::patched, recipe(), sources_of(Side::patched, recipe()));
    if (!failure) return relocated_environment(fs::current_path());
    if (!first_failure) first_failure = failure;
  }
  throw PatchDoesNotBuild("the patched program does not build: {}", *first_failure);
}

SandboxJob Workspace::job_for(Side side, const RunRequest &request, const std::string &name) const {
  Strings arguments;
  for (const std::string &word : request.tool)
    arguments.push_back(
        replaced(word, (scratch_ / "run/").string(), (scratch_ / name / "").string()));
  arguments.push_back(options_.program.at(0));
  append(arguments, request.arguments);
  SandboxJob job = job_for(side, arguments, fs::current_path(), name);
  job.input = standard_input();
  if (fixes_seeds) add_preload(job, seeds_library);
  for (const fs::path &output : options_.outputs) job.outputs.push_back(copy_.seen(output));
  if (request.orders.timed || !request.tool.empty()) job.environment.erase(file_log_variable);
  if (request.tool.empty()) {
    for (const auto &[variable, value] : injection_) job.environment[variable] = value;
    job.environment[observer_orders_variable] = job.folder / "orders";
    write_file(job.folder / "orders", encode_orders(request.orders));
  }
  return job;
}

void Workspace::run_anew(Side side, const RunRequest &request, const fs::path &folder) {
  copy_.restore(tree(side));
  for (const auto &[file, text] : request.replaced) replace_file(copy_.on_disk(file), text);
  const SandboxJob job = job_for(side, request, "run");
  std::vector<std::optional<FileLock>> turns;
  if (request.orders.timed)
    std::ranges::transform(list_devices().devices, std::back_inserter(turns), take_turn);
  save_exit(run_in_sandbox(job, request.timeout_seconds), job.folder);
  turns.clear();
  keep_extension_builds(side);
  std::ofstream written(job.folder / "written");
  if (!request.orders.timed && request.orders.variation.kind == DataVariation::none)
    for (const auto &[path, entry] : copy_.changes(tree(side)))
      if (entry.is_file()) written << path << ' ' << hash_of(map_file(entry.source).bytes) << '\n';
  keep_results(job, folder);
}

// Runs may get in each other's way, for memory or for a port. So one that went badly is not kept,
// and is then made again by itself.
void Workspace::run_ahead(Side side, const std::vector<RunRequest> &requests) {
  if (confinement_ == Confinement::none || is_python(options_.program) || requests.size() < 2)
    return;
  copy_.restore(tree(side));
  std::vector<std::shared_ptr<TempDir>> homes(requests.size());
  parallel_for(requests.size(), [&](size_t i) {
    const SandboxJob job = job_for(side, requests[i], fmt::format("ahead-{}", i));
    const SandboxExit ended = run_in_sandbox(job, requests[i].timeout_seconds);
    save_exit(ended, job.folder);
    const RunTrace trace = read_trace(job.folder);
    if (requests[i].tool.empty() ? trace.complete && trace.faults.empty() && !trace.kernels.empty()
                                 : ended.exit.ok() || ended.exit.timed_out)
      keep_results(job, (homes[i] = std::make_shared<TempDir>(scratch_.path()))->path());
  });
  if (!copy_.changes(tree(side)).empty()) return;
  for (const auto &[request, home] : llvm::zip(requests, homes))
    if (home != nullptr) ahead_[key_of(side, request)] = home;
}

std::string Workspace::key_of(Side side, const RunRequest &request) const {
  return fmt::format("{} {:?} {:?} {} {}", static_cast<int>(side), join(request.tool, "\n"),
                     join(request.arguments, "\n"), encode_orders(request.orders), fixes_seeds);
}

Run Workspace::run(Side side, const RunRequest &request) {
  const auto early = ahead_.extract(key_of(side, request));
  const auto home = early ? early.mapped() : std::make_shared<TempDir>(scratch_.path());
  const fs::path &folder = home->path();
  const bool cacheable = side == Side::original && request.number;
  std::string key = fmt::format("{} {} {:?} {} {}", state(side).key, request.number.value_or(0),
                                join(request.arguments, "\n"), encode_orders(request.orders),
                                fs::current_path().string());
  for (const fs::path &output : options_.outputs) key += "\n" + output.string();
  for (const DeviceInfo &device : list_devices().devices) key += "\n" + device.name + device.uuid;
  key += standard_input().string() + (fixes_seeds ? " seeded" : "");
  std::optional<Made> made =
      cacheable && !early ? load_made(key, tree(side), folder) : std::nullopt;
  cached_runs += made ? 1 : 0;
  if (!made && !early) run_anew(side, request, folder);
  Run run = read_run(home, options_.outputs.size());
  run.is_timed = request.orders.timed;
  run.read = made ? made->read : files_read(folder);
  if (!made && cacheable && run.exit.ok()) {
    made = {.read = run.read};
    made->read.insert(standard_input());
    for (const auto &[path, entry] : scan_tree({folder}, [](const fs::path &) { return false; }))
      made->files[path.lexically_relative(folder)] = entry;
    store_made(key, *made, tree(side));
  }
  return run;
}

} // namespace spillway
