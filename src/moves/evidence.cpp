#include "moves/evidence.h"

#include "analysis/study.h"
#include "ir/ptx.h"
#include "source/kernel_lambda.h"
#include "support/error.h"

#include <bit>

namespace spillway {
namespace {

bool all_steady(const KnownLaunch &launch, LaunchSize::Kind kind) {
  return std::ranges::count(launch.steady_sizes, kind, &LaunchSize::kind) == 3;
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

void add_reached(const SourceModel &model, int routine, std::set<int> &reached) {
  if (!reached.insert(routine).second) return;
  for (int callee : model.outline[routine].callees) add_reached(model, callee, reached);
}

/// The functions that the kernel calls and no other does, in any file.
std::set<int> called_alone(const SourceModel &model, const SourceKernel &kernel) {
  std::set<int> others;
  for (const SourceKernel &other : model.kernels) {
    if (kernel.is_lambda ? other.lambda != nullptr && other.lambda->place == kernel.name
                         : other.name == kernel.name)
      continue;
    if (!other.routine) return {};
    add_reached(model, *other.routine, others);
  }
  std::set<int> own;
  add_reached(model, *kernel.routine, own);
  std::erase_if(own, [&](int helper) {
    return std::ranges::any_of(
        others, [&](int other) { return model.outline[other].at == model.outline[helper].at; });
  });
  return own;
}

class LoopCollector {
public:
  LoopCollector(const SourceModel &model, const SourceKernel &kernel)
      : model_(model), own_(called_alone(model, kernel)) {
    visit(*kernel.routine, 0);
  }

  std::vector<OwnLoop> loops;

private:
  /// The user's functions that are called within `extent`, each with the place of the call.
  static std::vector<std::pair<Location, int>> calls_in(const Routine &routine,
                                                        const Extent &extent) {
    std::vector<std::pair<Location, int>> calls;
    for (const Statement &statement : routine.statements)
      for (const Term &term : statement.terms)
        if (term.routine && extent.holds(term.at)) calls.emplace_back(term.at, *term.routine);
    return calls;
  }

  static int loops_around(const Routine &routine, const Location &at) {
    return static_cast<int>(std::ranges::count_if(
        routine.loops, [&](const SourceLoop &loop) { return loop.extent.holds(at); }));
  }

  bool is_innermost(const Routine &routine, const SourceLoop &loop) const {
    std::set<int> called;
    for (const auto &[at, callee] : calls_in(routine, loop.extent))
      add_reached(model_, callee, called);
    return std::ranges::all_of(called,
                               [&](int one) { return model_.outline[one].loops.empty(); }) &&
           std::ranges::none_of(routine.loops, [&](const SourceLoop &other) {
             return &other != &loop && loop.extent.holds(other.extent.begin);
           });
  }

  void visit(int number, int depth) {
    const Routine &routine = model_.outline[number];
    const bool in_helper = !seen_.empty();
    // A host compiler would warn of an unroll pragma.
    if ((in_helper && (routine.is_for_host || !own_.contains(number))) ||
        !seen_.insert(number).second)
      return;
    for (const SourceLoop &loop : routine.loops)
      if (loop.takes_pragma && std::ranges::count(loops, loop.keyword, &OwnLoop::keyword) == 0)
        loops.push_back({loop, depth + loops_around(routine, loop.extent.begin) - 1,
                         is_innermost(routine, loop), in_helper});
    for (const auto &[at, callee] : calls_in(routine, routine.extent))
      visit(callee, depth + loops_around(routine, at));
  }

  const SourceModel &model_;
  std::set<int> own_;
  std::set<int> seen_;
};

} // namespace

const Parameter &IntegerInput::in(const SourceKernel &kernel) const {
  const Parameter &whole = kernel.parameters.at(position);
  return member < 0 ? whole : whole.members.at(member);
}

bool KnownLaunch::block_is_steady() const { return all_steady(*this, LaunchSize::block); }

bool KnownLaunch::geometry_is_steady() const {
  return block_is_steady() && all_steady(*this, LaunchSize::grid);
}

bool Evidence::block_is_fixed() const {
  const Dim3 &block = main_launch().geometry.block;
  return main_launch().block_is_steady() &&
         (std::ranges::count(source.sites, block, &LaunchSite::block) > 0 ||
          (std::has_single_bit<uint64_t>(volume(block)) &&
           std::ranges::all_of(launches, [&](auto &one) { return one.geometry.block == block; })));
}

bool Evidence::is_sparse() const {
  constexpr double threads_with_128_registers = 512;
  return !launches.empty() &&
         main_launch().geometry.all_threads() <= threads_with_128_registers * multiprocessors;
}

bool Evidence::has_hidden_bounds() const {
  if (source.is_lambda) return !source.lambda->bounding || !by_nvcc || baseline.max_threads;
  if (!target || target->vendor() != Vendor::nvidia || language != Language::cuda) return false;
  return (baseline.max_threads && !(source.bound && source.bound->threads())) ||
         (reach.hides_bounds && !for_one_build);
}

std::vector<Routine> own_routines(const SourceModel &model, const SourceKernel &kernel) {
  if (!kernel.routine) return {};
  std::vector routines{model.outline[*kernel.routine]};
  for (const int number : called_alone(model, kernel))
    if (const Routine &helper = model.outline[number];
        helper.file == routines[0].file &&
        std::ranges::count(routines, helper.at, &Routine::at) == 0)
      routines.push_back(helper);
  return routines;
}

int largest_launch(const Kernel &kernel, const std::optional<Target> &target) {
  const int declared = kernel.max_threads.value_or(max_block_threads);
  const int registers = kernel.resources.registers;
  return target && registers > 0 ? std::min(declared, largest_block(*target, registers)) : declared;
}

void add_reach(Evidence &evidence, const Build &build) {
  const SourceKernel &source = evidence.source;
  // Nothing is proved of the template around a lambda.
  evidence.reach = source.is_lambda ? Reach{true, true, true, true, true, true, {}, {}}
                                    : reach_of(evidence.texts(), source);
  evidence.cuda_arch = 10 * number_after(build.ir, ".target sm_");
  if (evidence.cuda_arch == 0) evidence.cuda_arch = 10 * number_after(build.target.name, "sm_");
  if (const auto release =
          match(R"(release ([0-9]+)\.([0-9]+))", std::string_view(build.ir).substr(0, 400));
      !release.empty())
    evidence.toolkit =
        static_cast<int>((1000 * *parse_integer(release[1])) + (10 * *parse_integer(release[2])));
  evidence.has_dynamic_shared =
      evidence.reach.has_dynamic_shared ||
      std::ranges::any_of(source.sites, &LaunchSite::asks_for_shared) ||
      std::ranges::count(source.parameters, Parameter::local_pointer, &Parameter::kind) > 0 ||
      names_dynamic_shared(build.ir, evidence.baseline.symbol);
}

void add_routines(Evidence &evidence) {
  if (!evidence.source.routine) return;
  const auto model = evidence.program.parse();
  evidence.routines = own_routines(*model, evidence.source);
  evidence.loops = LoopCollector(*model, evidence.source).loops;
}

void add_pressure(Evidence &evidence, const Build &build) try {
  add_routines(evidence);
  if (evidence.routines.empty()) return;
  const auto model = evidence.program.parse();
  const BuildStudy shared(build, *model);
  evidence.pressure = find_pressure_points(KernelStudy(shared, evidence.baseline));
} catch (const MissingTool &error) {
  evidence.unstudied = error.what();
}

} // namespace spillway
