#include "search/job.h"

#include "analysis/study.h"
#include "ir/ptx.h"
#include "machine/symbol.h"
#include "replay/element_type.h"
#include "source/tokens.h"
#include "support/error.h"

#include <llvm/ADT/StringRef.h>

#include <cfloat>

namespace spillway {
namespace {

std::optional<int64_t> steady_integer(const Parameter &parameter, const Argument &argument) {
  const bool integral = parameter.kind == Parameter::integer ||
                        parameter.kind == Parameter::boolean ||
                        (parameter.kind == Parameter::enumeration && parameter.bytes <= 4);
  if ((!integral && !parameter.is_float) || argument.region >= 0 || parameter.bytes > 8 ||
      parameter.offset + parameter.bytes > std::ssize(argument.bytes) ||
      argument.varies_in(parameter.offset, parameter.bytes))
    return std::nullopt;
  if (parameter.is_float) { // `==` takes -0 for 0, and a GPU may take a subnormal for it too
    const double size = std::abs(decode_float(argument.bytes.substr(0, parameter.bytes)));
    return size >= FLT_MIN && size <= FLT_MAX
               ? std::optional(decode_integer(argument.bytes.substr(0, parameter.bytes), true))
               : std::nullopt;
  }
  const int64_t value = decode_integer(argument.bytes.substr(parameter.offset, parameter.bytes),
                                       parameter.scalar.is_signed);
  // These have no plain decimal literal, or do not survive the cast to `int` in a guard.
  const bool awkward = value == INT64_MIN || (value < 0 && !parameter.scalar.is_signed) ||
                       (parameter.kind == Parameter::enumeration && value > INT32_MAX);
  return awkward ? std::nullopt : std::optional(value);
}

KnownLaunch known_values(const Launch &launch, const std::vector<Parameter> &parameters) {
  KnownLaunch known{.geometry = launch.geometry};
  for (int i = 0; i < std::min(std::ssize(parameters), std::ssize(launch.arguments)); ++i) {
    const Argument &argument = launch.arguments[i];
    // nvcc and Clang might lay a struct out in two ways.
    const auto members =
        std::ssize(argument.bytes) == parameters[i].bytes ? std::ssize(parameters[i].members) : 0;
    for (int member = -1; member < members; ++member)
      if (const auto value =
              steady_integer(member < 0 ? parameters[i] : parameters[i].members[member], argument))
        known.integers[{i, member}] = *value;
    if (argument.region >= 0 && launch.regions.at(argument.region).variable.empty() &&
        (launch.regions[argument.region].address + argument.offset) % widest_access == 0)
      known.aligned.insert(i);
  }
  for (std::set<int> regions; const Argument &argument : launch.arguments)
    known.buffers_apart &= argument.region < 0 || regions.insert(argument.region).second;
  for (int d = 0; d < 3; ++d) {
    if (!launch.block_varies[d]) known.steady_sizes.insert({LaunchSize::block, d});
    if (!launch.grid_varies[d]) known.steady_sizes.insert({LaunchSize::grid, d});
    if (!launch.block_varies[d] && !launch.grid_varies[d])
      known.steady_sizes.insert({LaunchSize::threads, d});
  }
  return known;
}

std::set<int> writable_regions(const Launch &launch, const std::vector<Parameter> &parameters) {
  std::set<int> regions;
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    if (launch.arguments[i].region >= 0 &&
        (i >= parameters.size() || !parameters[i].points_to_const))
      regions.insert(launch.arguments[i].region);
  return regions;
}

bool is_program(const std::string &text) { return mentions(text, "main"); }

/// Whether a file that is not part of this translation unit might launch or declare the kernel.
/// Such a launch would stay right, but it might be the one that was recorded.
bool is_used_elsewhere(const Job &job, const Project &project) {
  const Subject &subject = job.subject;
  const fs::path &home = subject.source.name->file;
  if (!project.complete() || project.is_included_outside(home, subject.texts)) return true;
  // Two programs in one folder may each have a kernel of this name. If they are one program after
  // all, a limit on shared memory that the other file raises would not reach a second kernel.
  const bool whole_program =
      is_program(subject.texts.at(job.baseline.unit.source)) && !subject.has_dynamic_shared;
  return std::ranges::any_of(
      project.files_mentioning(subject.source.identifier), [&](const fs::path &file) {
        return !subject.texts.contains(file) && extension_of(file) != ".cl" &&
               !(whole_program && is_program(read_file(file)));
      });
}

/// A graph's node can be given other arguments after a guard has chosen its kernel.
bool may_edit_graph_nodes(const Subject &subject, const Project &project) {
  constexpr const char *getter = "cudaGraphKernelNodeGetParams";
  return !project.files_mentioning(getter).empty() ||
         std::ranges::any_of(subject.texts,
                             [&](const auto &file) { return mentions(file.second, getter); });
}

/// The number after `marker` in the PTX.
int number_after(std::string_view ptx, std::string_view marker) {
  const size_t at = ptx.find(marker);
  if (at == ptx.npos) return 0;
  const auto digits = match("^[0-9]+", ptx.substr(at + marker.size(), 4));
  return digits.empty() ? 0 : static_cast<int>(parse_integer(digits[0]).value_or(0));
}

/// A library may declare it where the user's files do not show that.
bool names_dynamic_shared(const std::string &ptx, const std::string &symbol) {
  if (ptx.find(".extern .shared") == ptx.npos) return false;
  const Disassembly functions = parse_ptx(ptx);
  for (const std::string_view line : lines_of(ptx)) {
    if (!line.starts_with(".extern .shared")) continue;
    const auto name = match(R"(([A-Za-z0-9_$]+)\[)", line);
    if (name.empty() || !functions.contains(symbol) ||
        std::ranges::any_of(functions.at(symbol), [&](const Instruction &one) {
          return one.text.find(name[1]) != std::string::npos;
        }))
      return true;
  }
  return false;
}

/// An edit of a template serves all its instantiations, and a guard tests one type.
void keep_comparable(KnownLaunch &known, const SourceKernel &instance, const SourceKernel &edited) {
  const auto exists = [&](const IntegerInput &input) {
    return input.position < std::ssize(edited.parameters) &&
           input.member < std::ssize(edited.parameters[input.position].members);
  };
  std::erase_if(known.integers, [&](const auto &entry) {
    const IntegerInput &input = entry.first;
    return !exists(input) || input.in(instance).name != input.in(edited).name ||
           input.in(instance).builtin != input.in(edited).builtin;
  });
}

void drop_unreachable_loops(Job &job, const Project &project) {
  const Unit &unit = job.baseline.unit;
  std::erase_if(job.subject.source.loops, [&](const Loop &loop) {
    if (loop.keyword.file == unit.source) return false;
    return unit.language == Language::opencl ||
           (loop.in_helper && project.is_included_outside(loop.keyword.file, job.subject.texts));
  });
}

void add_reached(const SourceModel &model, int routine, std::set<int> &reached) {
  if (!reached.insert(routine).second) return;
  for (int callee : model.outline[routine].callees) add_reached(model, callee, reached);
}

/// An edit of a template must suit each of its instantiations.
void keep_common_respellings(Routine &routine, const SourceModel &model) {
  for (const Routine &other : model.outline)
    if (other.file == routine.file && other.at == routine.at) {
      std::erase_if(routine.respellings,
                    [&](const Respelling &one) { return !contains(other.respellings, one); });
      std::erase_if(routine.locksteps,
                    [&](const Lockstep &one) { return !contains(other.locksteps, one); });
    }
}

void add_routines(Subject &subject, const SourceModel &model) {
  if (!subject.source.routine) return;
  std::set<int> others;
  bool others_unknown = false;
  for (const SourceKernel &other : model.kernels) {
    if (other.name == subject.source.name) continue;
    others_unknown |= !other.routine;
    if (other.routine) add_reached(model, *other.routine, others);
  }
  std::set<int> own;
  add_reached(model, *subject.source.routine, own);
  subject.routines = {model.outline[*subject.source.routine]};
  // An edit of a helper that others call would change kernels that were not looked at.
  for (int number : own)
    if (const Routine &helper = model.outline[number];
        !others_unknown && helper.file == subject.routines[0].file &&
        std::ranges::count(subject.routines, helper.at, &Routine::at) == 0 &&
        std::ranges::none_of(others,
                             [&](int other) { return model.outline[other].at == helper.at; }))
      subject.routines.push_back(helper);
  for (Routine &routine : subject.routines) keep_common_respellings(routine, model);
}

/// CUB and Thrust bring variables that the PTX only declares.
bool uses_variables(const Build &build) {
  return std::ranges::any_of(build.binary.variables, [&](const Variable &variable) {
    return llvm::StringRef(build.ir).count(variable.symbol) != 1;
  });
}

void add_cuda_facts(Job &job, const SourceModel &model, const std::string &symbol,
                    const Project &project) {
  Subject &subject = job.subject;
  const Build &build = job.baseline.build;
  subject.target = build.target;
  subject.baseline = *build.binary.find(symbol);
  add_reach(subject, build);
  subject.owns_launches = subject.source.only_launched && subject.source.can_move_body &&
                          !is_used_elsewhere(job, project) &&
                          !may_edit_graph_nodes(subject, project);
  subject.by_nvcc = uses_nvcc(job.baseline.unit);
  subject.has_other_pointers = uses_variables(build);
  add_pressure_facts(subject, build, model);
  const Disassembly ptx = parse_ptx(build.ir);
  for (const Kernel &kernel : build.binary.kernels) {
    if (identifier_of(kernel.symbol) != subject.source.identifier ||
        kernel_in(model, kernel.symbol).name != subject.source.name)
      continue;
    job.instances.push_back(kernel.symbol);
    subject.dependence.merge(launch_dependence(ptx, kernel.symbol));
    // Another instantiation may take a struct that holds a pointer.
    subject.has_other_pointers |=
        std::ranges::any_of(kernel_in(model, kernel.symbol).parameters,
                            [](const Parameter &one) { return one.scalar.kind == Scalar::mixed; });
  }
}

} // namespace

SourceKernel kernel_in(const SourceModel &model, const std::string &symbol) {
  if (const SourceKernel *known = model.find(symbol)) return *known;
  return find_unparsed_kernel(model.texts, symbol,
                              model.first_error.empty() ? "Clang's preprocessor leaves it out"
                                                        : model.first_error);
}

void add_reach(Subject &subject, const Build &build) {
  const SourceKernel &source = subject.source;
  subject.reach = reach_of(subject.texts, source);
  subject.cuda_arch = 10 * number_after(build.ir, ".target sm_");
  if (subject.cuda_arch == 0) subject.cuda_arch = 10 * number_after(build.target.name, "sm_");
  subject.has_dynamic_shared =
      subject.reach.has_dynamic_shared ||
      std::ranges::any_of(source.sites, &LaunchSite::asks_for_shared) ||
      std::ranges::count(source.parameters, Parameter::local_pointer, &Parameter::kind) > 0 ||
      names_dynamic_shared(build.ir, subject.baseline.symbol);
}

void add_pressure_facts(Subject &subject, const Build &build, const SourceModel &model) try {
  if (!subject.source.routine) return;
  add_routines(subject, model);
  const BuildStudy shared(build, model);
  subject.crowding = find_crowding(KernelStudy(shared, subject.baseline));
} catch (const MissingTool &error) {
  subject.unstudied = error.what();
}

Job start_job(const Baseline &baseline, const SourceModel &model, const std::string &symbol,
              const Project &project) {
  const Unit &unit = baseline.unit;
  Job job{.baseline = baseline,
          .model = model,
          .subject = {
              .language = unit.language, .source = kernel_in(model, symbol), .texts = model.texts}};
  const SourceKernel &source = job.subject.source;
  if (!source.name) throw Refusal("its definition cannot be edited: a macro or a library makes it");
  if (!source.parse_error.empty())
    job.notes.push_back(
        fmt::format("Clang could not parse it ({}), so only the moves that need no model of "
                    "the source were tried: register caps, block sizes and ptxas levels",
                    source.parse_error));
  if (unit.language == Language::opencl) {
    if (source.name->file != unit.source)
      throw Refusal("it is defined in {}, and only the source that the driver is given is edited",
                    display_path(source.name->file));
    job.instances = {symbol};
    add_routines(job.subject, model);
    job.subject.baseline.symbol = symbol;
    add_reach(job.subject, baseline.build);
    job.subject.dependence = {.sizes_read = source.launch_sizes, .regroupable = {}};
    job.subject.dependence.cooperates =
        source.cooperates ||
        std::ranges::count(source.parameters, Parameter::local_pointer, &Parameter::kind) > 0;
  } else {
    add_cuda_facts(job, model, symbol, project);
  }
  drop_unreachable_loops(job, project);
  for (const Routine &routine : job.subject.routines) append(job.notes, routine.refusals);
  return job;
}

void add_samples(Job &job, const RecordedKernel &kernel, int index, const SourceKernel &source,
                 const std::string &symbol) {
  for (size_t i = 0; i < kernel.samples.size(); ++i) {
    const Launch &launch = kernel.samples[i];
    job.samples.push_back({.kernel = index,
                           .index = static_cast<int>(i),
                           .symbol = symbol,
                           .known = known_values(launch, source.parameters),
                           .float_bytes = float_regions(launch, source.parameters),
                           .float_members = struct_regions(launch, source.parameters),
                           .writable_regions = writable_regions(launch, source.parameters),
                           .count = std::max<int64_t>(launch.count, 1),
                           .weight = std::max<double>(launch.gpu_ns, 1),
                           .memory_bytes = launch.memory_bytes()});
    keep_comparable(job.samples.back().known, source, job.subject.source);
    job.subject.has_dynamic_shared |= launch.shared_bytes > 0;
  }
  // A longer row would take from the room of a launch that asks for all there is.
  for (Routine &routine : job.subject.routines)
    std::erase_if(routine.respellings, [&](const Respelling &one) {
      return one.kind == Respelling::padding && job.subject.has_dynamic_shared;
    });
  std::ranges::stable_sort(job.samples, std::greater(), &Sample::weight);
  job.subject.launches.clear();
  for (const Sample &sample : job.samples) job.subject.launches.push_back(sample.known);
}

} // namespace spillway
