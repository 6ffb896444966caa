#include "evaluate/builder.h"

#include "analysis/fusion.h"
#include "evaluate/clones.h"
#include "machine/symbol.h"
#include "source/kernel_lambda.h"
#include "support/hash.h"
#include "toolchain/link.h"

namespace spillway {
namespace {

/// A special kernel may have further parameters before those of the baseline's `symbol`.
const Kernel &find_renamed(const Binary &binary, const std::string &symbol,
                           const std::string &name) {
  const std::string signature = signature_of(symbol);
  const std::string parameters =
      signature.substr(std::min(name_of(symbol).size() + 1, signature.size()));
  const Kernel *found = nullptr;
  for (const Kernel &kernel : binary.kernels)
    if (name_of(kernel.symbol) == name &&
        (found == nullptr ||
         signature_of(kernel.symbol) == fmt::format("{}({}", name, parameters) ||
         (signature_of(kernel.symbol).ends_with(parameters) &&
          !signature_of(found->symbol).ends_with(parameters))))
      found = &kernel;
  if (found == nullptr) throw CompileError("the build has no kernel {}", name);
  return *found;
}

BuiltCandidate::Versions versions_in(const Binary &binary, const std::string &symbol,
                                     const LaunchPlan &launch) {
  BuiltCandidate::Versions versions{
      {Version::general, find_renamed(binary, symbol, name_of(symbol))}};
  if (launch.special.empty()) return versions;
  versions[Version::special] = find_renamed(
      binary, symbol, renamed_instance(symbol, launch.special, launch.pins ? "true" : ""));
  if (launch.pins)
    versions[Version::unpinned] =
        find_renamed(binary, symbol, renamed_instance(symbol, launch.special, "false"));
  return versions;
}

Build build_and_link(const Job &job, const Strings &more_options, const BuildOptions &options) {
  Unit unit = job.baseline.unit;
  append(unit.flags.others, more_options);
  Build built = build(unit, job.baseline.build.target, job.baseline.masked(options));
  if (const Strings &objects = job.baseline.objects; !objects.empty())
    built = link_device_code(unit, std::move(built), std::span(objects).subspan(1));
  return built;
}

/// `options` must keep the line numbers, by which the two are compared.
std::string other_rounding_of(const Job &job, const Candidate &candidate,
                              const BuildOptions &options, const Sample &sample) try {
  if (!may_fuse(job.baseline.unit) ||
      match(R"((mul|fma|div)(\.[a-z]+)*\.b?f(16|32|64))", job.baseline.build.ir).empty())
    return "";
  const Build built = build_and_link(job, candidate.build_options, options);
  const Fusion before =
      read_fusion(job.baseline.build, *job.baseline.build.binary.find(sample.symbol));
  for (const auto &[version, kernel] : versions_in(built.binary, sample.symbol, candidate.launch))
    if (std::string other = other_rounding(before, read_fusion(built, kernel)); !other.empty())
      return other;
  return "";
} catch (const MissingTool &missing) {
  return fmt::format("that cannot be ruled out: {}", missing.what());
}

/// A lambda's captures lie in the order of their first use, which a move may change. The recorded
/// arguments fit only the old order, so a candidate that is to be replayed names them first.
Candidate with_recorded_layout(const SourceKernel &kernel, Candidate candidate) {
  if (!kernel.is_lambda || kernel.lambda->implicit_captures.empty()) return candidate;
  const Span &body = kernel.body;
  candidate.edits.push_back(
      {{body.file, body.begin, body.begin + 1, body.line},
       fmt::format("{{ (void){};", join(kernel.lambda->implicit_captures, "; (void)"))});
  return candidate;
}

} // namespace

const Kernel &BuiltCandidate::kernel_for(const Sample &sample) const {
  return versions.at(sample.symbol).at(candidate.launch.version_for(sample.known));
}

Executable BuiltCandidate::executable_for(const Sample &sample) const {
  Executable executable = executable_for(sample, candidate.launch.version_for(sample.known));
  if (const LaunchPlan &launch = candidate.launch;
      launch.special.empty() && launch.takes(sample.known))
    executable.geometry = launch.geometry_for(sample.known);
  return executable;
}

Executable BuiltCandidate::executable_for(const Sample &sample, Version version) const {
  const Geometry &geometry = sample.known.geometry;
  const std::string &symbol = versions.at(sample.symbol).at(version).symbol;
  const std::optional<Relaunch> &relaunch = candidate.launch.relaunch;
  if (version == Version::general || !relaunch) return {file, options, symbol, geometry};
  return {file, options, symbol, relaunch->geometry_for(sample.known),
          relaunch->arguments_for(sample.known)};
}

std::string BuiltCandidate::fingerprint(const Job &job) const {
  std::string all = assumption + (candidate.launch.pins ? "tiers" : "");
  for (const Sample &sample : job.samples) {
    const Kernel &kernel = kernel_for(sample);
    const Geometry geometry = executable_for(sample).geometry;
    all += fmt::format(" {0} {1} {2} {3} {0}", kernel.code_hash, kernel.resources.registers,
                       kernel.resources.shared_bytes, describe(geometry.block));
    if (geometry.grid != sample.known.geometry.grid) all += " in " + describe(geometry.grid);
  }
  return hash_of(all);
}

CandidateBuilder::CandidateBuilder(const Job &job, const FileTexts &originals,
                                   const Edits &accepted)
    : job_(job), originals_(originals), accepted_(accepted) {}

BuildOptions CandidateBuilder::options_with(FileTexts edited, Limits limits) const {
  constexpr double most_slowdown = 6;
  limits.seconds = std::max(limits.seconds, most_slowdown * job_.baseline.build_seconds);
  return {.edited = std::move(edited), .low_priority = true, .limits = limits};
}

FileTexts CandidateBuilder::texts_with(const Candidate &candidate, LineNumbers numbers) const {
  const Baseline &baseline = job_.baseline;
  for (const Edit &edit : candidate.edits) {
    if (!baseline.can_edit(edit.span, originals_))
      throw CompileError("the edit lies outside the text that holds the kernel");
    if (edit.span.file == baseline.unit.source) baseline.embedding.require_quotable(edit.text);
  }
  Edits edits = accepted_; // but for those of the file's other strings
  std::erase_if(edits, [&](const Edit &edit) { return !baseline.can_edit(edit.span, originals_); });
  append_new(edits, candidate.edits);
  if (conflict(accepted_, candidate.edits))
    throw CompileError("it edits what the patch of an earlier kernel edits");
  return apply_edits(originals_, edits, numbers);
}

BuiltCandidate CandidateBuilder::baseline() {
  if (job_.evidence.language == Language::opencl) return build({}, LineNumbers::keep);
  BuiltCandidate built{.file = scratch_ / "baseline"};
  write_file(built.file, job_.baseline.build.bytes);
  for (const std::string &symbol : job_.instances)
    built.versions[symbol][Version::general] = *job_.baseline.build.binary.find(symbol);
  return built;
}

BuiltCandidate CandidateBuilder::build(const Schedule &schedule, LineNumbers numbers,
                                       const Limits &limits) {
  BuiltCandidate built = build_whole(apply_schedule(job_.evidence, schedule), numbers, limits);
  if (built.assumption.empty() || !can_fit_large_blocks(job_.evidence)) return built;
  return build_whole(apply_schedule(job_.evidence, schedule, General::fits_large_blocks), numbers,
                     limits);
}

BuiltCandidate CandidateBuilder::build_whole(Candidate candidate, LineNumbers numbers,
                                             const Limits &limits) {
  BuiltCandidate built{.candidate = std::move(candidate),
                       .file = scratch_ / std::to_string(files_++)};
  if (job_.evidence.language == Language::opencl) {
    build_opencl(built, options_with(texts_with(built.candidate, LineNumbers::shift), limits));
  } else {
    const Candidate replayed = with_recorded_layout(job_.evidence.source, built.candidate);
    build_cuda(built, options_with(texts_with(replayed, numbers), limits));
    built.other_rounding = [&job = job_, own = built.candidate,
                            options = options_with(texts_with(replayed, LineNumbers::keep),
                                                   {limits.seconds})](const Sample &sample) {
      return other_rounding_of(job, own, options, sample);
    };
  }
  read_back(built);
  return built;
}

std::vector<BuiltCandidate> CandidateBuilder::build_clones(std::span<const Candidate> candidates,
                                                           const Limits &limits) {
  const Clones clones = with_clones(job_, candidates);
  const Build batch = build_and_link(job_, clones.options, options_with(clones.texts, limits));
  const fs::path file = scratch_ / std::to_string(files_++);
  write_file(file, batch.bytes);
  std::vector<BuiltCandidate> all;
  for (size_t clone = 0; clone < candidates.size(); ++clone) {
    BuiltCandidate &built = all.emplace_back(BuiltCandidate{candidates[clone], file});
    for (const Sample &sample : job_.samples) {
      const Version version = built.candidate.launch.version_for(sample.known);
      built.versions[sample.symbol][version] = find_renamed(
          batch.binary, sample.symbol,
          renamed_instance(sample.symbol, identifier_in(job_, built.candidate, version, clone)));
    }
  }
  return all;
}

void CandidateBuilder::build_cuda(BuiltCandidate &built, const BuildOptions &options) const {
  const Build whole = build_and_link(job_, built.candidate.build_options, options);
  require_sound(job_.evidence, built.candidate, whole.binary);
  write_file(built.file, whole.bytes);
  for (const std::string &symbol : job_.instances)
    built.versions[symbol] = versions_in(whole.binary, symbol, built.candidate.launch);
}

void CandidateBuilder::build_opencl(BuiltCandidate &built, const BuildOptions &options) const {
  const Unit &unit = job_.baseline.unit;
  const std::string &symbol = job_.instances.front();
  const FileTexts &texts = options.edited.contains(unit.source) ? options.edited : originals_;
  built.options = opencl_options(unit) + " " + join(built.candidate.build_options, " ");
  built.versions[symbol][Version::general] =
      build_on_device(job_.baseline, job_.device, {built.file, built.options, symbol},
                      texts.at(unit.source), options.limits.seconds);
}

// More registers can make a launch with a large block fail where it used to work.
void CandidateBuilder::read_back(BuiltCandidate &built) const {
  const Evidence &evidence = job_.evidence;
  const Candidate &candidate = built.candidate;
  built.assumption = candidate.assumption;
  if (candidate.register_cap && !evidence.source.bound &&
      built.kernel_for(job_.samples.front()).resources.registers > *candidate.register_cap)
    throw CompileError("the compiler ignored the cap");
  for (const auto &[symbol, versions] : built.versions) {
    const Kernel *original = job_.baseline.build.binary.find(symbol);
    const int before =
        largest_launch(original != nullptr ? *original : evidence.baseline, evidence.target);
    for (const auto &[version, kernel] : versions)
      if (const int possible = largest_launch(kernel, evidence.target);
          possible < (version == Version::general
                          ? before
                          : std::min(before, candidate.launch.special_threads)))
        built.assumption =
            fmt::format("it is never launched with more than {} threads a block", possible);
  }
}

void CandidateBuilder::check_whole_file(const Candidate &candidate, const Limits &limits) const {
  constexpr double for_host_code = 4;
  if (job_.evidence.language == Language::opencl || !job_.baseline.has_host_code()) return;
  BuildOptions options = options_with(texts_with(candidate, LineNumbers::shift), limits);
  options.limits.seconds *= for_host_code;
  check_host_build(job_.baseline.unit, job_.baseline.build.target, options);
}

} // namespace spillway
