// Each program of tests/data/restructure/, or of the folder that SPILLWAY_PROGRAMS names, keeps its
// results under every restructuring that is proposed for it. Its first lines may say:
//
//   // run: ARGUMENTS            it is also run so
//   // build: OPTIONS            and built so
//   // gets: KERNEL MOVE...      these are proposed
//   // refuses: KERNEL MOVE      that is not
//   // never: KERNEL WORDS       nor is a lone step with these words
//   // only: KERNEL WORDS        one with these is, and no other is tried
#include "harness/restructured.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

TEST_F(Restructured, ProgramsGetTheirMovesAndKeepTheirResults) {
  const auto given = environment("SPILLWAY_PROGRAMS");
  const size_t rounds = given ? 12 : 2;
  copy(project_file("tests/data/restructure/results.h"));
  for (const fs::path &file :
       fs::directory_iterator(given ? fs::path(*given) : project_file("tests/data/restructure"))) {
    if (file.extension() != ".cu") continue;
    SCOPED_TRACE(file.string());
    const std::string program = read_file(file);
    random.seed(program.size());
    auto kernels = tune(program);
    std::vector<Trial> trials{{{}, {{}}}};
    for (const std::string_view line : lines_of(program)) {
      const auto mark = match("^// (run|build|gets|refuses|never|only): (.*)$", line);
      if (mark.empty()) continue;
      const Strings words = split_arguments(mark[2]);
      if (mark[1] == "run") trials[0].arguments.push_back(words);
      if (mark[1] == "build") trials.push_back({words, {{}}});
      if (mark[1] == "run" || mark[1] == "build") continue;
      Tuned &kernel = kernels.at(words.at(0));
      if (mark[1] == "never" || mark[1] == "only") {
        const auto has_words = [&](const Schedule &one) {
          return one.size() == 1 &&
                 one[0].description.find(mark[2].substr(words[0].size() + 1)) != std::string::npos;
        };
        EXPECT_EQ(std::ranges::any_of(kernel.proposals, has_words), mark[1] == "only") << line;
        if (mark[1] == "only") std::erase_if(kernel.proposals, std::not_fn(has_words));
        continue;
      }
      for (const std::string &move : std::span(words).subspan(1)) {
        std::string reasons;
        for (const RefusedMove &one : kernel.refused)
          if (one.move->name == move) reasons += "\n" + one.reason;
        EXPECT_EQ(
            std::ranges::any_of(kernel.proposals,
                                [&](const Schedule &one) { return one[0].move->name == move; }),
            mark[1] == "gets")
            << line << reasons;
      }
    }
    if (given)
      for (const auto &[name, kernel] : kernels) {
        std::set<std::string_view> moves;
        for (const Schedule &one : kernel.proposals) moves.insert(one[0].move->name);
        fmt::print("{} {}: {}\n", file.filename().string(), name, fmt::join(moves, " "));
      }
    expect_same_results(program, kernels, trials, rounds);
  }
  EXPECT_GT(special_launches, 0);
}

TEST_F(Restructured, TwinThreadsThatReadBackTheirSumsGetNoTeams) {
  const auto is_spread = [&](const std::string &name, int64_t twins) {
    select(name, {{2, 1, 1}, {32, twins, 1}}, {4096});
    return !propose(moves::spread, job.evidence).schedules.empty();
  };
  read(R"(
__global__ void adds(const int *a, int *y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < n; ++j) y[i] += a[i * n + j];
}
__global__ void sets(const int *a, int *y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 0;
  for (int j = 0; j < n; ++j) y[i] += a[i * n + j];
}
void go(dim3 b, int *a, int *y, int n) {
  adds<<<2, b>>>(a, y, n);
  sets<<<2, b>>>(a, y, n);
})");
  EXPECT_TRUE(is_spread("adds", 1));
  EXPECT_FALSE(is_spread("adds", 8));
  EXPECT_TRUE(is_spread("sets", 8));
}

TEST_F(Restructured, AHelperThatClangCannotParseIsNotFollowed) {
  load(R"(__device__ int first(int *v) {
#if __CUDA_ARCH__ && defined(__clang__)
  return unknown_to_clang(v);
#else
  return *v;
#endif
}
__global__ void k(int *v, int n) { v[1] = first(v) / n; }
void go(int *v, int n) { k<<<100, 256>>>(v, n); })");
  EXPECT_THAT(propose(moves::host_division, job.evidence).refusals,
              ElementsAre("Clang could not parse `first`"));
}

TEST_F(Restructured, ABlockThatIsACooperativeGroupGetsASmallerTeam) {
  read(R"(#include <cooperative_groups.h>
__global__ void k(const int *a, int *out) {
  const auto block = cooperative_groups::this_thread_block();
  __shared__ int part[128];
  const int t = block.thread_rank();
  part[t] = a[blockIdx.x * block.size() + t];
  for (int half = 64; half > 0; half /= 2) {
    block.sync();
    if (t < half) part[t] += part[t + half];
  }
  if (t == 0) out[blockIdx.x] = part[0];
}
void go(int *a, int *out) { k<<<5000, 128>>>(a, out); })");
  select("k", {{5000, 1, 1}, {128, 1, 1}}, {});
  EXPECT_THAT(
      patched_with(job.evidence, propose(moves::shuffle_trees, job.evidence).schedules.at(0)),
      HasSubstr("t[e] = (Tuned ? tx[e] : block.thread_rank());"));
}

TEST_F(Restructured, TheCpuFindsARaceAndAStrayAccess) {
  const OnCpu cpu(OnCpu::Races::fail);
  cpu.run(R"(__global__ void k(int *v, int fault) {
  v[threadIdx.x + (fault == 2)] = 1;
  if (fault != 1) __syncthreads();
  if (threadIdx.x == 0) v[0] += v[1];
}
int main(int count, char **) {
  int *v;
  cudaMalloc(&v, 64 * sizeof(int));
  k<<<1, 64>>>(v, count - 1);
})");
  EXPECT_THAT(cpu.run_again({}), HasSubstr("status 0"));
  EXPECT_THAT(cpu.run_again({"a"}), HasSubstr("two threads race"));
  EXPECT_THAT(cpu.run_again({"a", "b"}), HasSubstr("past a buffer's end"));
}

/// `$[a$ b$]` is one of the two. Those with the same letter, as in `$x[`, take the same place.
std::string with_choices_made(std::string text, std::mt19937 &random) {
  std::map<char, size_t> linked;
  for (size_t end = 0; (end = text.find("$]")) != std::string::npos;) {
    size_t start = text.rfind('$', end - 1);
    while (text[start + 1] == ' ') start = text.rfind('$', start - 1);
    const size_t first = text.find('[', start) + 1;
    const auto choices =
        llvm::to_vector(llvm::split(llvm::StringRef(text).slice(first, end), "$ "));
    size_t chosen = random();
    if (text[start + 1] != '[') chosen = linked.try_emplace(text[start + 1], chosen).first->second;
    text.replace(start, end + 2 - start, choices[chosen % choices.size()].str());
  }
  return text;
}

// SPILLWAY_SEEDS gives the number of programs.
TEST_F(Restructured, RandomProgramsKeepTheirResultsAtAwkwardSizes) {
  copy(project_file("tests/data/restructure/results.h"));
  const int seeds = parse_integer(environment("SPILLWAY_SEEDS").value_or("")).value_or(2);
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    random.seed(seed);
    const std::string program = with_choices_made(
        read_file(project_file("tests/data/restructure/random.template")), random);
    Trial trial{.arguments = {{}, {"1", "1"}, {"33", "0"}}};
    for (const unsigned longest : {40, 400})
      trial.arguments.push_back(
          {std::to_string(1 + (random() % 70)), std::to_string(1 + (random() % longest))});
    expect_same_results(program, tune(program), {trial}, 3);
  }
  for (const Move *move : all_moves())
    if (move->phase == Phase::restructure || move->phase == Phase::promotion)
      EXPECT_GT(applied[move->name], 0) << move->name;
  EXPECT_GT(special_launches, 0);
}

} // namespace
} // namespace spillway
