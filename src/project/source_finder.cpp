#include "project/source_finder.h"

#include "machine/relocatable.h"
#include "machine/symbol.h"
#include "project/flag_guesses.h"
#include "project/nvrtc_source.h"
#include "source/tokens.h"
#include "support/hash.h"
#include "toolchain/link.h"
#include "toolchain/tools.h"

#include <utility>

namespace spillway {
namespace {

constexpr size_t most_sources = 12;

bool holds_cuda(const fs::path &file) {
  if (is_header(file) || extension_of(file) == ".cl" || extension_of(file) == ".hip") return false;
  const std::string text = read_file(file);
  return extension_of(file) == ".cu" || is_amp_source(file) || mentions(text, "__global__") ||
         text.find("<<<") != std::string::npos;
}

/// The function that a lambda in the kernel's name is written in.
std::string function_of_lambda(const std::string &symbol) {
  const std::string name = name_of(symbol);
  const auto found = match(R"(([A-Za-z0-9_]+)(<[^()]*>)?(\([^']*\)[ a-z]*)?::'lambda)", name);
  return found.empty() ? "" : std::string(found[1]);
}

std::string options_of(const Unit &unit) {
  Strings words = unit.flags.macros;
  append(words, unit.flags.others);
  return join(words, " ");
}

} // namespace

SourceFinder::SourceFinder(fs::path source, CompilerOptions options, BuildWatcher watcher)
    : source_(std::move(source)), options_(std::move(options)), watcher_(std::move(watcher)) {
  project_.add_folder(fs::current_path());
  if (options_.database.empty())
    builds_.look_in(fs::current_path());
  else
    builds_.read(options_.database);
  take_in_builds();
  if (source_.empty()) return;
  if (!fs::is_regular_file(source_)) throw InputError("{}: no such file", source_.string());
  source_ = fs::canonical(source_);
  project_.add_folder(source_.parent_path());
}

void SourceFinder::take_in_builds() {
  for (const CompileCommand &command : builds_.entries()) project_.add_file(command.unit.source);
}

std::vector<fs::path> SourceFinder::likely_sources(const Wanted &wanted) {
  if (!source_.empty() && !is_header(source_)) return {source_};
  std::vector<fs::path> named;
  for (const fs::path &file : files_in_line_table(wanted.bytes))
    if (fs::is_regular_file(file) && !is_system_path(file)) {
      named.push_back(fs::canonical(file));
      project_.add_folder(named.back().parent_path());
    }
  const std::string function = function_of_lambda(wanted.symbol);
  const std::vector<fs::path> mentioning =
      project_.files_mentioning(function.empty() ? wanted.identifier : function);
  const bool in_header = std::ranges::any_of(mentioning, is_header);
  const auto is_known = [&](const fs::path &file) {
    return std::ranges::any_of(builds_.entries(),
                               [&](const CompileCommand &one) { return one.unit.source == file; });
  };
  std::vector<fs::path> sources;
  for (const fs::path &file : project_.files())
    if ((in_header || contains(mentioning, file)) && (is_known(file) || holds_cuda(file)))
      sources.push_back(file);
  std::ranges::stable_sort(sources, {}, [&](const fs::path &file) {
    return std::tuple(!contains(named, file), !contains(mentioning, file), !is_known(file),
                      std::distance(file.begin(), file.end()));
  });
  sources.resize(std::min(sources.size(), most_sources));
  return sources;
}

std::vector<SourceFinder::Home> SourceFinder::known_homes(const Wanted &wanted) {
  std::vector<KnownBuilds::Entry> entries;
  if (source_.empty() || is_header(source_)) entries = builds_.making(wanted.symbol, wanted.module);
  if (entries.empty())
    for (const fs::path &source : likely_sources(wanted))
      std::ranges::copy_if(builds_.entries(), std::back_inserter(entries),
                           [&](const CompileCommand &one) { return one.unit.source == source; });
  std::vector<Home> homes;
  for (const KnownBuilds::Entry &entry : entries)
    if (homes.size() < most_sources && fs::is_regular_file(entry.unit.source))
      homes.push_back({{with_options(entry.unit, options_)}, "the options in " + entry.record});
  return homes;
}

// NVRTC shares nvcc's compiler, so nvcc may rebuild a string whose compile was not seen.
std::vector<SourceFinder::Home> SourceFinder::guessed_homes(const Wanted &wanted) {
  std::vector<Home> homes;
  const auto add = [&](const fs::path &source, const Embedding &embedding) {
    if (!options_.arguments.empty())
      homes.push_back(
          {{.unit = unit_for(source, {options_.arguments, options_.compiler}, Language::cuda),
            .embedding = embedding},
           "your options"});
    else if (embedding.is_in_string() ||
             std::ranges::none_of(builds_.entries(), [&](const CompileCommand &one) {
               return one.unit.source == source && !one.object.empty();
             }))
      for (const Unit &unit : guess_units(source, project_))
        homes.push_back({{.unit = with_options(unit, options_), .embedding = embedding},
                         "a guess at the options"});
  };
  for (const fs::path &source : likely_sources(wanted)) add(source, {});
  for (const fs::path &file : source_.empty() ? project_.files() : std::set{source_})
    if (const std::string text = read_file(file); text.find(wanted.identifier) != std::string::npos)
      for (const Embedding &embedding : strings_defining(file, text, wanted.identifier))
        add(file, embedding);
  return homes;
}

std::vector<SourceFinder::Home> SourceFinder::nvrtc_homes(const Wanted &wanted) {
  std::set<fs::path> files = project_.files();
  files.insert(project_.scripts().begin(), project_.scripts().end());
  if (!source_.empty()) files = {source_};
  std::vector<Home> homes;
  for (const std::string &program : wanted.nvrtc_programs) {
    const auto [known, is_new] = nvrtc_homes_.try_emplace({hash_of(program), wanted.identifier});
    if (is_new) known->second = homes_in(NvrtcProgram::from(program), wanted.identifier, files);
    for (const Baseline &home : known->second)
      homes.push_back({home, "the program's own NVRTC and options"});
  }
  return homes;
}

std::vector<SourceFinder::Home> SourceFinder::homes_by(Lead lead, const Wanted &wanted) {
  const std::scoped_lock lock(mutex_);
  if (lead == Lead::nvrtc) return nvrtc_homes(wanted);
  if (lead == Lead::build_records) return known_homes(wanted);
  if (lead == Lead::watched_build) {
    if (watcher_.watch)
      builds_.add(std::exchange(watcher_.watch, nullptr)(), "its build's command");
    take_in_builds();
    return known_homes(wanted);
  }
  std::vector<Home> homes = guessed_homes(wanted);
  if (lead == Lead::first_guess)
    homes.resize(watcher_.comes_before_guesses ? 0 : std::min<size_t>(homes.size(), 1));
  return homes;
}

/// A file that no build is known for is taken to be compiled as its user is.
std::optional<std::string> SourceFinder::object_defining(const std::string &symbol,
                                                         const Baseline &user) {
  const std::scoped_lock lock(mutex_);
  const std::vector<KnownBuilds::Entry> &entries = builds_.entries();
  for (const fs::path &file : project_.files_mentioning(identifier_of(symbol))) {
    const auto known = std::ranges::find(entries, file, [](auto &one) { return one.unit.source; });
    if (file == user.unit.source || (known == entries.end() && !holds_cuda(file))) continue;
    Unit unit = known != entries.end() ? with_options(known->unit, options_) : user.unit;
    unit.source = file;
    unit.flags.architectures = user.unit.flags.architectures;
    if (unit.language != Language::cuda) continue;
    try {
      const Build built = build(unit, user.build.target);
      if (needs_linking(built) && linkage_of(built.bytes).defined.contains(symbol))
        return built.bytes;
    } catch (const CompileError &) {
      continue; // it may be no part of the program, and the linker will name what is missing
    }
  }
  return std::nullopt;
}

void SourceFinder::link(Baseline &baseline) {
  Strings objects{baseline.build.bytes};
  std::set<std::string> defined = linkage_of(objects[0]).defined;
  for (size_t i = 0; i < objects.size(); ++i) // NOLINT(modernize-loop-convert): it grows
    for (const std::string &symbol : linkage_of(objects[i]).wanted) {
      if (defined.contains(symbol)) continue;
      if (const auto object = object_defining(symbol, baseline))
        defined.merge(linkage_of(objects.emplace_back(*object)).defined);
    }
  baseline.build = link_device_code(baseline.unit, std::exchange(baseline.build, {}),
                                    std::span(objects).subspan(1));
  baseline.objects = std::move(objects);
}

const SourceFinder::Attempt &SourceFinder::attempt(const Home &home) {
  std::unique_lock lock(mutex_);
  const auto known = std::ranges::find_if(attempts_, [&](const Attempt &one) {
    return one.home.baseline.unit == home.baseline.unit &&
           one.home.baseline.embedding.front == home.baseline.embedding.front;
  });
  Attempt &made = known != attempts_.end() ? *known : attempts_.emplace_back(home);
  lock.unlock();
  std::call_once(made.built, [&, &baseline = made.home.baseline] {
    try {
      baseline.build =
          build(baseline.unit, find_target(baseline.unit.flags.architectures.front().first),
                baseline.masked({.with_ir = true, .with_remarks = true}));
      baseline.build_seconds = baseline.build.seconds;
      if (needs_linking(baseline.build)) link(baseline);
    } catch (const CompileError &error) {
      made.compile_error = error.what();
    }
  });
  return made;
}

const Program &SourceFinder::program_for(const Baseline &baseline) {
  std::unique_lock lock(mutex_);
  Attempt &made = *std::ranges::find(attempts_, &baseline,
                                     [](const Attempt &one) { return &one.home.baseline; });
  lock.unlock();
  std::call_once(made.parsed, [&] { made.program = program_of(baseline, baseline.build.target); });
  return made.program;
}

void SourceFinder::give_up(const Wanted &wanted, const std::vector<const Attempt *> &tried) const {
  constexpr size_t most_shown = 6;
  const Kernel &recorded = *wanted.module.find(wanted.symbol);
  std::string cause;
  std::string compile_error;
  Strings lines = builds_.failures;
  for (const Attempt *one : tried) {
    const Unit &unit = one->home.baseline.unit;
    const Kernel *rebuilt = one->home.baseline.build.binary.find(wanted.symbol);
    if (compile_error.empty()) compile_error = one->compile_error;
    if (rebuilt != nullptr && cause.empty())
      cause = fmt::format("{} rebuilds to other code than was recorded, which has {} registers and "
                          "{} instructions",
                          display_path(unit.source), recorded.resources.registers,
                          recorded.instructions);
    if (rebuilt == nullptr && one->compile_error.empty()) continue;
    lines.push_back(fmt::format(
        "{} with {} ({}{}): {}", display_path(unit.source), one->home.options_from,
        unit.compiler.empty() ? "nvcc" : unit.compiler,
        options_of(unit).empty() ? "" : " " + options_of(unit),
        rebuilt == nullptr ? "it does not compile"
                           : fmt::format("{} registers and {} instructions",
                                         rebuilt->resources.registers, rebuilt->instructions)));
  }
  if (lines.size() > most_shown + 1) {
    lines[most_shown] = fmt::format("and {} more", lines.size() - most_shown);
    lines.resize(most_shown + 1);
  }
  if (!cause.empty() || !compile_error.empty())
    throw InputError(
        "{}\nSpillway tried:\n  {}\nGive the command that builds the program with "
        "--build, or its options with --flags or -p, and use the compiler that built it.",
        cause.empty() ? compile_error : cause, join(lines, "\n  "));
  if (!source_.empty()) throw InputError("{} does not define it", display_path(source_));
  throw SourceNotFound(
      "no source in the current folder defines it. If it is yours and not a library's, name the "
      "file with --source, or build with -lineinfo");
}

const Baseline &SourceFinder::find(const std::string &symbol, std::string_view module,
                                   const fs::path &origin, const Strings &nvrtc_programs) {
  const auto amp = amp_place_of(symbol);
  const Wanted wanted{symbol, amp ? amp->function : identifier_of(symbol), module,
                      read_binary(module), nvrtc_programs};
  if (wanted.module.find(symbol) == nullptr)
    throw InputError("the recording is damaged: its module lacks the kernel");
  if (const std::scoped_lock lock(mutex_); !origin.empty()) {
    if (options_.database.empty()) builds_.look_around(origin);
    if (const auto folder = project_folder_of(origin)) project_.add_folder(*folder);
    take_in_builds();
  }
  std::vector<const Attempt *> tried;
  for (const Lead lead :
       {Lead::nvrtc, Lead::build_records, Lead::first_guess, Lead::watched_build, Lead::guesses})
    for (Home &home : homes_by(lead, wanted)) {
      home.baseline.unit = with_recorded_options(home.baseline.unit, wanted.module);
      const Attempt &made = attempt(home);
      if (made.home.baseline.rebuilds(*wanted.module.find(symbol), module))
        return made.home.baseline;
      if (!contains(tried, &made)) tried.push_back(&made);
    }
  const std::scoped_lock lock(mutex_);
  give_up(wanted, tried);
}

const Baseline &SourceFinder::find(const RecordingFile &file, const RecordedKernel &kernel) {
  Strings programs;
  for (const Blob &program : kernel.nvrtc_programs) programs.push_back(file.read(program));
  return find(kernel.symbol, file.read(file.recording().modules.at(kernel.module)), kernel.origin,
              programs);
}

} // namespace spillway
