#include "harness/restructured.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

/// So that small grids count as large ones.
constexpr int multiprocessors = 2;

Launch launch_from(const Strings &words, const std::vector<Parameter> &parameters) {
  const auto number = [](std::string_view text) { return parse_integer(text).value_or(0); };
  Launch launch{.shared_bytes = static_cast<int>(number(words.at(8)))};
  for (int d = 0; d < 3; ++d) {
    launch.geometry.grid.at(d) = number(words.at(2 + d));
    launch.geometry.block.at(d) = number(words.at(5 + d));
  }
  for (const std::string &word : std::span(words).subspan(9)) {
    const llvm::StringRef rest = llvm::StringRef(word).drop_front();
    if (word[0] == 'a') {
      Region &region = launch.regions.emplace_back();
      region.address = number(rest.split('+').first);
      region.contents.size = number(rest.split('+').second);
      continue;
    }
    const Parameter &parameter = parameters.at(launch.arguments.size());
    Argument &argument = launch.arguments.emplace_back();
    argument.bytes = word[0] == 'b'       ? llvm::fromHex(rest)
                     : parameter.is_float ? encode_float(std::stod(rest.str()), parameter.bytes)
                                          : encode_integer(number(rest), parameter.bytes);
    for (const Region &region : launch.regions)
      if (const uint64_t offset =
              decode_integer(argument.bytes.substr(0, 8), false) - region.address;
          parameter.kind == Parameter::pointer && offset < region.contents.size) {
        argument.region = static_cast<int>(&region - launch.regions.data());
        argument.offset = offset;
      }
  }
  return launch;
}

/// Equal words, but for numbers on the lines of the kernels that `reordered` names.
bool agree(const std::string &found, const std::string &expected,
           const std::set<std::string> &reordered) {
  const auto a = lines_of(found);
  const auto b = lines_of(expected);
  return std::ranges::equal(a, b, [&](std::string_view one, std::string_view other) {
    if (one == other) return true;
    const Strings words = split_arguments(one);
    return !words.empty() && reordered.contains(words[0]) &&
           std::ranges::equal(
               words, split_arguments(other), [](const std::string &x, const std::string &y) {
                 const double size = std::abs(std::strtod(y.c_str(), nullptr));
                 return x == y ||
                        (size > 0 && std::abs(std::strtod(x.c_str(), nullptr) -
                                              std::strtod(y.c_str(), nullptr)) <= 1e-4 * size);
               });
  });
}

} // namespace

std::map<std::string, Restructured::Tuned> Restructured::tune(const std::string &program) {
  read(program);
  const OnCpu::Run built = cpu_.run(program);
  if (!built.output.ends_with("status 0")) throw Error("the original fails: {}", built.output);
  std::map<std::string, Tuned> kernels;
  for (const std::string output = cpu_.run_again({}, true);
       const std::string_view line : lines_of(output)) {
    const Strings words = line.starts_with("launch ") ? split_arguments(line) : Strings{};
    if (words.empty() || kernels.contains(words[1])) continue;
    const std::string symbol = start(words[1]);
    job.evidence.multiprocessors = multiprocessors;
    add_samples(job, {.samples = {launch_from(words, job.evidence.source.parameters)}},
                {.symbol = symbol});
    const AllProposals all = propose_moves(job.evidence);
    Tuned &own = kernels[words[1]] = {job.evidence, {}, all.refused};
    std::ranges::copy_if(all.schedules, std::back_inserter(own.proposals),
                         [](const Schedule &one) { return one[0].restructures(); });
  }
  return kernels;
}

Schedule Restructured::with_others(const Evidence &evidence, Schedule schedule) {
  constexpr size_t attempts = 3;
  std::vector<Schedule> others = propose_moves(evidence).schedules;
  std::ranges::shuffle(others, random);
  others.resize(random() % 2 == 0 ? 0 : std::min(others.size(), attempts));
  for (const Schedule &other : others)
    if (const Schedule both = combine(schedule, other);
        both.size() == schedule.size() + other.size() && class_of(other) <= MoveClass::reordered &&
        refusal_of(evidence, both).empty())
      schedule = both;
  return schedule;
}

void Restructured::expect_same_results(const std::string &program,
                                       std::map<std::string, Tuned> kernels,
                                       const std::vector<Trial> &trials, size_t most_rounds) {
  const auto outputs_of = [&](const std::string &text, const Trial &trial) {
    Strings outputs{cpu_.run(text, trial.options, trial.arguments.at(0)).output};
    for (const Strings &arguments : std::span(trial.arguments).subspan(1))
      outputs.push_back(cpu_.run_again(arguments));
    return outputs;
  };
  std::vector<Strings> expected;
  for (const Trial &trial : trials)
    for (const std::string &output : expected.emplace_back(outputs_of(program, trial)))
      ASSERT_THAT(output, testing::EndsWith("status 0")) << program;
  for (size_t round = 0; round < most_rounds; ++round) {
    Edits edits;
    std::string moves;
    std::set<std::string> reordered;
    for (auto &[name, kernel] : kernels) {
      if (kernel.proposals.empty()) continue;
      // Of the move that has had the fewest turns, so that a few rounds meet all.
      std::ranges::shuffle(kernel.proposals, random);
      const auto next = std::ranges::min_element(
          kernel.proposals, {}, [&](const Schedule &one) { return applied[one[0].move->name]; });
      const Schedule schedule = with_others(kernel.evidence, *next);
      kernel.proposals.erase(next);
      if (!refusal_of(kernel.evidence, schedule).empty()) continue;
      const Edits own = apply_schedule(kernel.evidence, schedule).edits;
      if (conflict(edits, own)) continue;
      append_new(edits, own);
      if (reorders(schedule)) reordered.insert(name);
      for (const Step &step : schedule) {
        ++applied[step.move->name];
        moves += fmt::format("{}: {}\n", name, step.description);
      }
    }
    if (edits.empty()) break;
    const std::string patched =
        apply_edits(job.evidence.texts(), edits).at(fs::canonical("main.cu"));
    for (const auto &[trial, outputs] : llvm::zip(trials, expected)) {
      for (const auto &[found, output, arguments] :
           llvm::zip(outputs_of(patched, trial), outputs, trial.arguments))
        ASSERT_TRUE(agree(found, output, reordered))
            << "with " << join(trial.options, " ") << " " << join(arguments, " ") << "\n"
            << moves << "expected:\n"
            << output << "\nfound:\n"
            << found << "\n"
            << patched;
      if (&trial == trials.data())
        special_launches +=
            static_cast<int>(llvm::StringRef(cpu_.run_again({}, true)).count("_tuned"));
    }
  }
}

} // namespace spillway
