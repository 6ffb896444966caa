#include "evaluate/job.h"

#include "evaluate/own_launches.h"
#include "ir/ptx.h"
#include "launch_file/element_type.h"
#include "machine/symbol.h"
#include "source/kernel_lambda.h"
#include "source/tokens.h"
#include "support/error.h"

#include <llvm/ADT/STLExtras.h>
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
    const double size =
        std::abs(decode_float(argument.bytes.substr(parameter.offset, parameter.bytes)));
    return size >= FLT_MIN && size <= FLT_MAX
               ? std::optional(
                     decode_integer(argument.bytes.substr(parameter.offset, parameter.bytes), true))
               : std::nullopt;
  }
  const int64_t value = decode_integer(argument.bytes.substr(parameter.offset, parameter.bytes),
                                       parameter.scalar.is_signed);
  // These have no plain decimal literal, or do not survive the cast to `int` in a guard.
  const bool awkward = value == INT64_MIN || (value < 0 && !parameter.scalar.is_signed) ||
                       (parameter.kind == Parameter::enumeration && value > INT32_MAX);
  return awkward ? std::nullopt : std::optional(value);
}

/// The parts of one arena count as the first of them.
int allocation_of(const Launch &launch, size_t region) {
  const uint64_t arena = launch.regions[region].arena;
  return static_cast<int>(arena == 0 ? region
                                     : std::ranges::find(launch.regions, arena, &Region::arena) -
                                           launch.regions.begin());
}

std::map<std::pair<int, int>, int> allocations_of(const Launch &launch) {
  constexpr int word = sizeof(uint64_t);
  std::map<std::pair<int, int>, int> allocations;
  for (const auto &[position, argument] : llvm::enumerate(launch.arguments)) {
    if (argument.region >= 0) allocations[{position, 0}] = allocation_of(launch, argument.region);
    for (int offset = 0; offset + word <= std::ssize(argument.bytes); offset += word)
      for (const auto &[number, region] : llvm::enumerate(launch.regions))
        if (region.address != 0 &&
            decode_integer(argument.bytes.substr(offset, word), false) - region.address <
                region.contents.size)
          allocations.try_emplace({position, offset}, allocation_of(launch, number));
  }
  return allocations;
}

KnownLaunch known_values(const Launch &launch, const std::vector<Parameter> &parameters) {
  KnownLaunch known{.geometry = launch.geometry};
  for (int i = 0; i < std::min(std::ssize(parameters), std::ssize(launch.arguments)); ++i) {
    const Argument &argument = launch.arguments[i];
    // nvcc and Clang might lay a struct out in two ways. To a lambda, which is unnamed, nvcc may
    // add.
    const bool agrees =
        std::ssize(argument.bytes) == parameters[i].bytes || parameters[i].name.empty();
    const auto members = agrees ? std::ssize(parameters[i].members) : 0;
    for (int member = -1; member < members; ++member)
      if (const auto value =
              steady_integer(member < 0 ? parameters[i] : parameters[i].members[member], argument))
        known.integers[{i, member}] = *value;
    if (argument.region >= 0 && launch.regions.at(argument.region).variable.empty() &&
        !argument.varying_bytes.contains(0) && // then most of those launches are not aligned
        (launch.regions[argument.region].address + argument.offset) % widest_access == 0)
      known.aligned.insert(i);
  }
  for (const Argument &argument : launch.arguments) known.arguments.push_back(argument.bytes);
  known.allocations = allocations_of(launch);
  for (std::set<int> regions; const Argument &argument : launch.arguments)
    known.buffers_apart &=
        argument.region < 0 || regions.insert(allocation_of(launch, argument.region)).second;
  for (int d = 0; d < 3; ++d) {
    if (!launch.block_varies[d]) known.steady_sizes.insert({LaunchSize::block, d});
    if (!launch.grid_varies[d]) known.steady_sizes.insert({LaunchSize::grid, d});
    if (!launch.block_varies[d] && !launch.grid_varies[d])
      known.steady_sizes.insert({LaunchSize::threads, d});
  }
  return known;
}

std::set<int> indirect_regions(const Launch &launch) {
  constexpr size_t most = 16;
  std::set<int> regions;
  for (int i = 0; i < std::ssize(launch.regions) && regions.size() < most; ++i)
    if (launch.regions[i].variable.empty() &&
        std::ranges::count(launch.arguments, i, &Argument::region) == 0)
      regions.insert(i);
  return regions;
}

std::set<int> writable_regions(const Launch &launch, const std::vector<Parameter> &parameters) {
  std::set<int> regions;
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    if (launch.arguments[i].region >= 0 &&
        (i >= parameters.size() || !parameters[i].points_to_const))
      regions.insert(launch.arguments[i].region);
  return regions;
}

std::string why_launches_are_foreign(Job &job, const Project &project) {
  const SourceKernel &source = job.evidence.source;
  if (!source.can_move_body) return "its body cannot become a function of its own";
  return judge_uses(job, project);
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
  std::erase_if(job.evidence.loops, [&](const OwnLoop &loop) {
    if (loop.keyword->file == unit.source) return false;
    if (!job.baseline.can_edit(*loop.keyword, job.evidence.texts())) return true;
    return unit.language == Language::opencl ||
           (loop.in_helper &&
            !project.includers_outside(loop.keyword->file, job.evidence.texts()).empty());
  });
}

/// CUB and Thrust bring variables that the PTX only declares.
bool uses_variables(const Build &build) {
  return std::ranges::any_of(build.binary.variables, [&](const Variable &variable) {
    return llvm::StringRef(build.ir).count(variable.symbol) != 1;
  });
}

void add_cuda_facts(Job &job, const SourceModel &model, const std::string &symbol,
                    const Project &project) {
  Evidence &evidence = job.evidence;
  const Build &build = job.baseline.build;
  evidence.target = build.target;
  evidence.baseline = *build.binary.find(symbol);
  add_reach(evidence, build);
  evidence.foreign_launches = why_launches_are_foreign(job, project);
  evidence.owns_launches = evidence.foreign_launches.empty();
  evidence.by_nvcc = uses_nvcc(job.baseline.unit);
  evidence.has_other_pointers = uses_variables(build);
  add_pressure(evidence, build);
  const Disassembly ptx = parse_ptx(build.ir);
  for (const Kernel &kernel : build.binary.kernels) {
    if (identifier_of(kernel.symbol) != evidence.source.identifier ||
        kernel_to_tune(model, kernel.symbol).name != evidence.source.name)
      continue;
    job.instances.push_back(kernel.symbol);
    evidence.dependence.merge(launch_dependence(ptx, kernel.symbol));
    // Another instantiation may take a struct that holds a pointer.
    evidence.has_other_pointers |=
        std::ranges::any_of(model.kernel(kernel.symbol).parameters,
                            [](const Parameter &one) { return one.scalar.kind == Scalar::mixed; });
  }
}

} // namespace

FileTexts Job::files() const {
  FileTexts texts = evidence.texts();
  std::string &source = texts.at(baseline.unit.source);
  source = baseline.embedding.with_host_code(source);
  return texts;
}

bool is_lost_in_errors(const SourceModel &model, const std::string &symbol) {
  return model.find(symbol) == nullptr && !model.first_error.empty();
}

SourceKernel kernel_to_tune(const SourceModel &model, const std::string &symbol) {
  const SourceKernel kernel = model.kernel(symbol);
  return shares_its_template(model, kernel) ? as_lambda(kernel) : kernel;
}

Job start_job(const Baseline &baseline, const Program &program, const std::string &symbol,
              const Project &project) {
  const Unit &unit = baseline.unit;
  const SourceModel &model = *program.parse();
  Job job{.baseline = baseline,
          .evidence = {.language = unit.language,
                       .source = kernel_to_tune(model, symbol),
                       .program = program}};
  const SourceKernel &source = job.evidence.source;
  if (!source.name && is_lost_in_errors(model, symbol))
    throw Refusal("Clang cannot parse the file that defines it: {}", model.first_error);
  if (!source.name) throw Refusal("its definition cannot be edited: a macro or a library makes it");
  if (!baseline.can_edit(*source.name, program.texts()))
    throw Refusal(
        "the text that the program gave to NVRTC is in no file as it stands. Keep the "
        "kernel in a file, a raw string or triple quotes, and give it values by -D options "
        "or by lines in front of it");
  if (const size_t start = baseline.embedding.front.size(); baseline.embedding.is_in_string())
    job.evidence.string_start = {
        unit.source, start, start,
        1 + static_cast<int>(std::ranges::count(baseline.embedding.front, '\n'))};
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
    add_routines(job.evidence);
    job.evidence.baseline.symbol = symbol;
    add_reach(job.evidence, baseline.build);
    job.evidence.dependence = {.sizes_read = source.launch_sizes, .regroupable = {}};
    job.evidence.dependence.cooperates =
        source.cooperates ||
        std::ranges::count(source.parameters, Parameter::local_pointer, &Parameter::kind) > 0;
  } else {
    add_cuda_facts(job, model, symbol, project);
  }
  if (source.is_lambda) job.evidence.dependence.sizes_read.clear();
  drop_unreachable_loops(job, project);
  return job;
}

Job start_job(const KernelSource &source, const Project &project) {
  Job job = start_job(source.baseline, source.program, source.kernel.symbol, project);
  job.evidence.baseline = source.kernel;
  job.evidence.target = source.target;
  return job;
}

void add_samples(Job &job, const RecordedKernel &kernel, const Sample &like) {
  const SourceKernel source = kernel_to_tune(*job.evidence.program.parse(), like.symbol);
  const OtherMemory others = other_memory(*job.evidence.program.parse(), source);
  for (size_t i = 0; i < kernel.samples.size(); ++i) {
    const Launch &launch = kernel.samples[i];
    Sample &sample = job.samples.emplace_back(like);
    sample.index = static_cast<int>(i);
    sample.known = known_values(launch, source.parameters);
    sample.float_bytes = float_regions(launch, source.parameters);
    sample.float_members = struct_regions(launch, source.parameters);
    add_other_regions(launch, others, sample.float_bytes, sample.float_members);
    sample.writable_regions = writable_regions(launch, source.parameters);
    sample.indirect_regions = indirect_regions(launch);
    sample.count = std::max<int64_t>(launch.count, 1);
    sample.weight = like.weight * std::max<double>(launch.gpu_ns, 1);
    sample.memory_bytes = launch.memory_bytes();
    if (sample.known.geometry_is_steady())
      sample.recorded_us =
          static_cast<double>(launch.gpu_ns) / 1e3 / static_cast<double>(sample.count);
    keep_comparable(sample.known, source, job.evidence.source);
    job.evidence.has_dynamic_shared |= launch.shared_bytes > 0;
    judge_recorded(job.evidence, source, launch);
  }
  std::ranges::stable_sort(job.samples, std::greater(), &Sample::weight);
  const auto main = std::ranges::find(job.samples, true, &Sample::is_main_run);
  if (main != job.samples.end()) std::rotate(job.samples.begin(), main, main + 1);
  job.evidence.launches.clear();
  for (const Sample &sample : job.samples) job.evidence.launches.push_back(sample.known);
}

} // namespace spillway
