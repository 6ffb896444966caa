#include "project/source_finder.h"

#include "machine/relocatable.h"
#include "machine/symbol.h"
#include "project/flag_guesses.h"
#include "source/tokens.h"
#include "support/error.h"
#include "toolchain/link.h"
#include "toolchain/tools.h"

#include <utility>

namespace spillway {
namespace {

constexpr size_t most_sources = 12;

std::vector<Unit> nearby_database() {
  for (const char *place : {"compile_commands.json", "build/compile_commands.json"})
    if (fs::is_regular_file(place)) return read_compile_database(place);
  return {};
}

bool holds_cuda(const fs::path &file) {
  if (is_header(file) || extension_of(file) == ".cl" || extension_of(file) == ".hip") return false;
  const std::string text = read_file(file);
  return extension_of(file) == ".cu" || is_amp_source(file) || mentions(text, "__global__") ||
         text.find("<<<") != std::string::npos;
}

} // namespace

SourceFinder::SourceFinder(fs::path source, CompilerOptions options)
    : source_(std::move(source)), options_(std::move(options)),
      database_(options_.database.empty() ? nearby_database()
                                          : read_compile_database(options_.database)) {
  project_.add_folder(fs::current_path());
  for (const Unit &unit : database_) project_.add_file(unit.source);
  if (source_.empty()) return;
  if (!fs::is_regular_file(source_)) throw InputError("{}: no such file", source_.string());
  source_ = fs::canonical(source_);
  project_.add_folder(source_.parent_path());
}

std::vector<fs::path> SourceFinder::likely_sources(const std::string &identifier,
                                                   std::string_view module) {
  if (!source_.empty() && !is_header(source_)) return {source_};
  std::vector<fs::path> named;
  for (const fs::path &file : files_in_line_table(module))
    if (fs::is_regular_file(file) && !is_system_path(file)) {
      named.push_back(fs::canonical(file));
      project_.add_folder(named.back().parent_path());
    }
  const std::vector<fs::path> mentioning = project_.files_mentioning(identifier);
  const bool in_header = std::ranges::any_of(mentioning, is_header);

  std::vector<fs::path> sources;
  for (const fs::path &file : project_.files())
    if ((in_header || contains(mentioning, file)) && holds_cuda(file)) sources.push_back(file);
  std::ranges::stable_sort(sources, {}, [&](const fs::path &file) {
    const bool known = std::ranges::count(database_, file, &Unit::source) > 0;
    return std::tuple(!contains(named, file), !contains(mentioning, file), !known,
                      std::distance(file.begin(), file.end()));
  });
  sources.resize(std::min(sources.size(), most_sources));
  return sources;
}

std::vector<Unit> SourceFinder::units_for(const fs::path &source) const {
  std::vector<Unit> units;
  for (const Unit &unit : database_)
    if (unit.source == source) units.push_back(with_options(unit, options_));
  if (!options_.arguments.empty())
    units.push_back(unit_for(source, {options_.arguments, options_.compiler}, Language::cuda));
  if (units.empty())
    for (const Unit &unit : guess_units(source, project_))
      units.push_back(with_options(unit, options_));
  return units;
}

bool Baseline::rebuilds(const Kernel &recorded, std::string_view module) const {
  const Kernel *rebuilt = build.binary.find(recorded.symbol);
  if (rebuilt == nullptr) return false;
  return objects.empty()
             ? rebuilt->same_code(recorded)
             : rebuilt->resources == recorded.resources && are_linked_into(objects, module);
}

BuildOptions Baseline::masked(BuildOptions options) const {
  if (!embedding.is_in_string()) return options;
  std::string &text = options.edited.try_emplace(unit.source, read_file(unit.source)).first->second;
  text = embedding.kernel_code_of(text);
  return options;
}

Unit Baseline::with_text_before(const TempDir &scratch) const {
  Unit whole = unit;
  if (embedding.before.empty()) return whole; // and its builds are found in the cache
  write_file(scratch / "before.h", embedding.before);
  whole.flags.forced_includes.push_back(scratch / "before.h");
  return whole;
}

Program program_of(const Baseline &baseline, const std::optional<Target> &target) {
  const auto scratch = std::make_shared<TempDir>(); // each parse reads it
  return read_program(baseline.with_text_before(*scratch), target,
                      [scratch, embedding = baseline.embedding](const std::string &text) {
                        return embedding.kernel_code_of(text);
                      });
}

const Program &SourceFinder::program_for(const Baseline &baseline) {
  if (!programs_.contains(&baseline))
    programs_.emplace(&baseline, program_of(baseline, baseline.build.target));
  return programs_.at(&baseline);
}

// NVRTC shares nvcc's compiler, so nvcc rebuilds a kernel in a string, as the match then shows.
std::vector<Baseline> SourceFinder::homes_for(const std::string &identifier,
                                              std::string_view module) {
  std::vector<Baseline> homes;
  for (const fs::path &source : likely_sources(identifier, module))
    for (const Unit &unit : units_for(source)) homes.push_back({unit});
  for (const fs::path &file : source_.empty() ? project_.files() : std::set{source_})
    if (const std::string text = read_file(file); text.find(identifier) != std::string::npos)
      for (const Embedding &embedding : strings_defining(text, identifier))
        for (const Unit &unit : units_for(file))
          homes.push_back({.unit = unit, .embedding = embedding});
  return homes;
}

/// A file that no database has is taken to be compiled as its user is.
std::optional<std::string> SourceFinder::object_defining(const std::string &symbol,
                                                         const Baseline &user) const {
  for (const fs::path &file : project_.files_mentioning(identifier_of(symbol))) {
    const auto known = std::ranges::find(database_, file, &Unit::source);
    if (file == user.unit.source || (known == database_.end() && !holds_cuda(file))) continue;
    Unit unit = known != database_.end() ? with_options(*known, options_) : user.unit;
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

void SourceFinder::link(Baseline &baseline) const {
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

const SourceFinder::Attempt &SourceFinder::attempt(const Baseline &home) {
  const Unit &unit = home.unit;
  for (const Attempt &known : attempts_)
    if (known.baseline.unit == unit && known.baseline.embedding.front == home.embedding.front)
      return known;
  Attempt made{.baseline = home};
  try {
    made.baseline.build = build(unit, find_target(unit.flags.architectures.front().first),
                                home.masked({.with_ir = true, .with_remarks = true}));
    made.baseline.build_seconds = made.baseline.build.seconds;
    if (needs_linking(made.baseline.build)) link(made.baseline);
  } catch (const CompileError &error) {
    made.compile_error = error.what();
  }
  return attempts_.emplace_back(std::move(made));
}

const Baseline &SourceFinder::find(const std::string &symbol, std::string_view module) {
  const Binary recorded = read_binary(module);
  if (recorded.find(symbol) == nullptr)
    throw InputError("the recording is damaged: its module lacks the kernel");
  const Kernel &wanted = *recorded.find(symbol);
  std::string mismatch;
  std::string compile_error;
  const auto amp = amp_place_of(symbol);
  for (Baseline &home : homes_for(amp ? amp->function : identifier_of(symbol), module)) {
    home.unit = with_recorded_options(home.unit, recorded);
    const Attempt &tried = attempt(home);
    if (tried.baseline.rebuilds(wanted, module)) return tried.baseline;
    const Kernel *rebuilt = tried.baseline.build.binary.find(symbol);
    if (compile_error.empty()) compile_error = tried.compile_error;
    if (rebuilt != nullptr && mismatch.empty())
      mismatch =
          fmt::format("{} rebuilds to other code than was recorded ({} registers and {} "
                      "instructions, not {} and {}). "
                      "Pass the program's own options with --flags or -p, and use the compiler "
                      "that built it",
                      display_path(home.unit.source), rebuilt->resources.registers,
                      rebuilt->instructions, wanted.resources.registers, wanted.instructions);
  }
  if (!mismatch.empty()) throw InputError("{}", mismatch);
  if (!compile_error.empty())
    throw InputError("{}\nPass the program's own options with --flags or -p.", compile_error);
  if (!source_.empty()) throw InputError("{} does not define it", display_path(source_));
  throw SourceNotFound(
      "no source in the current folder defines it. If it is yours and not a library's, name the "
      "file with --source, or build with -lineinfo");
}

} // namespace spillway
