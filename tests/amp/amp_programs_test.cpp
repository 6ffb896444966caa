// C++ AMP programs that check their own results, on every back end.
#include "harness/amp_harness.h"

#include <fmt/format.h>

#include <random>

namespace spillway {
namespace {

struct Program {
  const char *file;
  const char *output;
};

const auto programs = testing::Values(
    Program{"containers.cpp", "33 checks\n"}, Program{"arithmetic.cpp", "4935 checks\n"},
    Program{"bounds.cpp", "45 checks\n"}, Program{"tiles.cpp", "19 checks\n"},
    Program{"short_vectors.cpp", "28 checks\n"}, Program{"syntax.cpp", "café 43 3 checks\n"});

std::string name_of_program(const testing::TestParamInfo<Program> &one) {
  return fs::path(one.param.file).stem();
}

class AmpProgram : public AmpFolder, public testing::WithParamInterface<Program> {};
class AmpProgramOnGpu : public AmpProgram {
  void SetUp() override {} // a program that was built elsewhere needs no Clang
};

TEST_P(AmpProgram, PassesOnEveryBackEnd) {
  for (const Accelerator where : build_everywhere(program_file(GetParam().file)))
    EXPECT_EQ(output_on(where), GetParam().output) << static_cast<int>(where);
}
INSTANTIATE_TEST_SUITE_P(Each, AmpProgram, programs, name_of_program);

TEST_P(AmpProgramOnGpu, Passes) {
  const auto kept = environment("SPILLWAY_KEPT_BUILDS");
  if (!kept) REQUIRE_GPU();
  const fs::path program = fs::path(kept.value_or(folder)) / fs::path(GetParam().file).stem();
  if (!fs::exists(program)) {
    REQUIRE_TOOL(find_amp_clang());
    must_build({program_file(GetParam().file), "-o", program});
  }
  REQUIRE_GPU();
  EXPECT_EQ(output_on(Accelerator::gpu, {program}), GetParam().output);
}
INSTANTIATE_TEST_SUITE_P(Each, AmpProgramOnGpu, programs, name_of_program);

using Amp = AmpFolder;

TEST_F(Amp, ATileIsSizedAtRunTimeAndThreadsReturnBeforeItsBarrier) {
  // Kernels without checks get their views in another layout, so one program runs that way.
  for (const Accelerator where :
       build_everywhere(program_file("runtime_tile.cpp"), {"--no-direct3d-bounds"}))
    for (const char *threads : {"1", "7", "64", "1024"})
      EXPECT_EQ(output_on(where, {"./program", threads}), "1000 7\n") << threads;
  EXPECT_THAT(output_on(Accelerator::all_cores, {"./program", "1025"}),
              HasSubstr("the limits are 1 and 1024"));
}

// Every build guards the same accesses, but only an optimised one takes guards away.
TEST_F(Amp, TheBoundsHoldWithNoOptimiserAndTheLastOptionWins) {
  must_build({program_file("bounds.cpp"), "--no-direct3d-bounds", "--direct3d-bounds",
              "--device-opt=0", "-DCASES=1", "--target", "cpu", "-o", "program"});
  EXPECT_EQ(output_on(Accelerator::all_cores), "45 checks\n");
}

// The simulator takes any address, so this looks at what the launches ask for and get.
TEST_F(Amp, AShortVectorIsOneAccessUnlessItsViewIsNotAligned) {
  REQUIRE_TOOL(find_ptxas());
  write("k.cpp", R"(#include <amp_short_vectors.h>
using namespace concurrency;
using namespace graphics;
int main(int, char **words) {
  array<float> all(9);
  const auto cells = all.section(std::atoi(words[1]), 8).reinterpret_as<float_4>();
  array_view<int_2> pairs(2);
  parallel_for_each(extent<1>(1), [=](index<1> i) restrict(amp) {
    float_4 cell = cells[i];
    cell.w += 2;
    cells[i + 1] = cell;
    pairs[i] += 1;
  });
  std::printf("%g", cells[1].w);
})");
  const auto widths = [](std::string_view ptx) {
    std::vector<int> bits;
    for (const std::string_view line : lines_of(ptx))
      if (const auto found = match(R"((ld|st)\.global(\.nc)?(\.v([24]))?\.[a-z]([0-9]+))", line);
          !found.empty())
        bits.push_back(parse_integer(found[4]).value_or(1) * *parse_integer(found[5]));
    return bits;
  };
  must_build({"k.cpp", "--target", "sm_80", "--offload-device-only", "-S"});
  EXPECT_THAT(widths(read_file("k.s")), ElementsAre(128, 128, 64, 64));

  must_build({"k.cpp", "--target", "sm_80", "-o", "program"});
  const std::string program = read_file("program"); // its first PTX is the second version
  EXPECT_EQ(widths(program.c_str() + program.find(".target sm_80")), std::vector(12, 32));
  for (const char *start : {"0", "1"}) {
    const std::string output = output_on(Accelerator::nvidia, {"./program", start}, true);
    EXPECT_EQ(output.find("not aligned") != output.npos, *start == '1') << output;
    EXPECT_THAT(output, testing::EndsWith("\n2"));
  }
}

TEST_F(Amp, StoringTheLowBitsOfAFloatDoesNotConvertIt) {
  REQUIRE_TOOL(find_ptxas());
  REQUIRE_TOOL(find_nvdisasm());
  write("k.cpp", R"(#include <amp.h>
using namespace concurrency;
template <class Low, class Wide> void store_low_bits() {
  array_view<int> words(9);
  parallel_for_each(words.extent, [=](index<1> i) restrict(amp) {
    const Wide value = i[0];
    __builtin_memcpy(&words[i], &value, sizeof(Low));
  });
}
int main() {
  store_low_bits<int, double>();
  store_low_bits<short, double>();
  store_low_bits<short, float>();
  store_low_bits<char, float>();
  store_low_bits<char, _Float16>();
})");
  must_build({"k.cpp", "-O2", "--target", "sm_90", "--offload-device-only", "-c", "-o", "k.cubin"});
  const std::string code = run({{find_nvdisasm().require(), "-c", "k.cubin"}}).output;
  EXPECT_THAT(code, testing::HasSubstr("I2F.F64"));
  EXPECT_THAT(code, testing::Not(testing::HasSubstr("F2I")));
}

TEST_F(Amp, OnlyWhatIsNeededIsCopied) {
  must_build({program_file("lazy.cpp"), "--target", "cpu", "-o", "program"});
  EXPECT_EQ(output_on(Accelerator::reference, {"./program"}, true),
            R"(amp: copy 4000 bytes from host to ref
amp: run main, line 10 on direct3d\ref
amp: run main, line 10 on direct3d\ref
amp: copy 40 bytes from ref to host
amp: copy 12 bytes from host to ref
amp: copy 12 bytes from host to ref
amp: run main, line 16 on direct3d\ref
amp: copy 12 bytes from ref to host
amp: copy 12 bytes from ref to host
1 checks
)");
  EXPECT_THAT(output_on(Accelerator::all_cores, {"./program"}, true), Not(HasSubstr("copy")));
}

/// Writes race-free tiled kernels with every kind of control flow around and between barriers.
class KernelWriter {
public:
  explicit KernelWriter(unsigned seed) : random_(seed) {}

  std::string kernel(int number) {
    may_return_ = number % 2 == 1;
    const char *shape = std::array{".tile<24>(), [=](tiled_index<24>",
                                   ".tile(extent<1>(24)), [=](dynamic_tiled_index<1>"}[pick(2)];
    return fmt::format(R"(
  parallel_for_each(out.extent{} at) restrict(amp) {{
    tile_static unsigned shared[24];
    const unsigned me = at.local[0], tile = at.tile[0];
    unsigned a = out[at], b = me * 7, u = tile + seed, own[4] = {{a, 1, 2, 3}};
    shared[me] = a;
    at.barrier.wait();
{}
    out[at] = a + b * 3 + u * 5 + own[0] + own[1] + own[2] + own[3];
  }});
  print(out);
)",
                       shape, block(3, true) + block(3, true));
  }

private:
  int pick(int count) { return std::uniform_int_distribution(0, count - 1)(random_); }
  std::string uniform() { return fmt::format("(u * {} >> 2) % 3", 1 + pick(9)); }
  std::string varying() {
    return fmt::format("(({} * {}) >> 1) % 3", std::array{"a", "b", "me"}[pick(3)], 1 + pick(9));
  }

  std::string block(int depth, bool together) {
    std::string text;
    for (int left = 1 + pick(3); left > 0; --left) text += statement(depth, together) + "\n";
    return text;
  }

  /// `together` says that all threads which have not returned come here alike.
  std::string statement(int depth, bool together) {
    const auto inner = [&](bool still) { return block(depth - 1, together && still); };
    const std::string i = fmt::format("i{}", depth);
    switch (pick(depth > 0 ? 15 : 6)) {
    case 0: return fmt::format("a = a * {} + b;", 3 + pick(5));
    case 1: return "own[a % 4] += b; b ^= own[u % 4];";
    case 2: return together ? "u = u * 5 + shared[u % 24];" : "b += u;";
    case 3:
      if (may_return_)
        return fmt::format("if ((a + b) % 13 == 0) {{ {} return; }}",
                           pick(2) == 0 ? "out[at] = ~a;" : "");
      return "{ const unsigned old = a; a = b; b = old + 1; }";
    case 4:
    case 5:
      return together ? "at.barrier.wait(); shared[me] = a; at.barrier.wait(); b += shared[(me + "
                        "u) % 24];"
                      : "a += shared[b % 24];";
    case 6:
      return fmt::format("if ({}) {{ {} }} else {{ {} }}", uniform(), inner(true), inner(true));
    case 7:
      return fmt::format("if ({}) {{ {} }} else {{ {} }}", varying(), inner(false), inner(false));
    case 8:
      return fmt::format("if ({} {} {}) {{ {} }}", uniform(), pick(2) == 0 ? "||" : "&&", varying(),
                         inner(false));
    case 9:
    case 10:
      return fmt::format(
          "for (unsigned {0} = 0; {0} < 1 + tile; ++{0}) {{ {1} if ({2} == 0) {3}; b += {0}; }}", i,
          inner(true), uniform(), pick(2) == 0 ? "break" : "continue");
    case 11:
      return fmt::format(
          "for (unsigned {0} = 0; {0} < 1 + tile; ++{0}) {{ {1} if ({2} == 0) {3}; a += {0}; }}", i,
          inner(false), varying(), pick(2) == 0 ? "break" : "continue");
    case 12:
      return fmt::format("{{ unsigned {0} = {1}; do {{ {2} }} while ({0}-- > 0); }}", i, varying(),
                         inner(false));
    case 13:
      return fmt::format("switch ({}) {{ case 0: {{ {} }} case 1: {{ {} }} break; default: ++a; }}",
                         uniform(), inner(true), inner(true));
    default:
      return fmt::format("switch ({}) {{ case 0: {{ {} }} case 1: {{ {} }} break; default: ++b; }}",
                         varying(), inner(false), inner(false));
    }
  }

  std::mt19937 random_;
  bool may_return_ = false;
};

// The reference runs the code as it was written, with no optimiser.
TEST_F(Amp, RandomKernelsGiveWhatTheFibersDo) {
  constexpr int kernels = 16;
  for (int seed = 0; seed < parse_integer(environment("SPILLWAY_SEEDS").value_or("1")); ++seed) {
    std::string text = R"(#include <amp.h>
using namespace concurrency;
void print(array_view<unsigned> out) {
  for (int i = 0; i < 72; ++i) std::printf("%u%c", out[i], i == 71 ? '\n' : ' ');
}
int main(int seed, char **) {
  array_view<unsigned> out(72);
)";
    KernelWriter writer(seed);
    for (int number = 0; number < kernels; ++number) text += writer.kernel(number);
    const auto everywhere =
        build_everywhere(write("random.cpp", text + "}\n"), {"-Wno-implicit-fallthrough"});
    const std::string wanted = output_on(Accelerator::reference);
    ASSERT_EQ(lines_of(wanted).size(), kernels) << wanted;
    for (const Accelerator where : everywhere)
      ASSERT_EQ(output_on(where), wanted) << "seed " << seed << " on " << static_cast<int>(where);
  }
}

} // namespace
} // namespace spillway
