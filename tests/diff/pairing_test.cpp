#include "harness/gate_fixture.h"

namespace spillway {
namespace {

using namespace gate_fixture;
using testing::UnorderedElementsAre;

/// Each pair as "old > new".
Strings pairs(const Kernels &before, const Kernels &after) {
  const auto title = [](const Explanation &one) {
    return one.kernel.name + (one.origin.empty() ? "" : " in " + one.origin);
  };
  Strings all;
  for (const KernelPair &pair : pair_kernels(before, after))
    all.push_back(title(before[pair.before]) + " > " + title(after[pair.after]));
  return all;
}

TEST(Pairing, FollowsAnAddedTemplateParameterWhereverItStands) {
  EXPECT_THAT(
      pairs({kernel("_Z1kIfEvv"), kernel("_Z1kIdEvv"), kernel("_Z1pv")},
            {kernel("_Z1kILi4EdEvv"), kernel("_Z1kILi4EfEvv"), kernel("_Z1pILb1EEvv")}),
      UnorderedElementsAre("k<float> > k<4, float>", "k<double> > k<4, double>", "p > p<true>"));
  EXPECT_THAT(pairs({kernel("_Z1kILi1EEvv"), kernel("_Z1kILi2EEvv")},
                    {kernel("_Z1kILi2ELi2EEvv"), kernel("_Z1kILi1ELi2EEvv")}),
              UnorderedElementsAre("k<1> > k<1, 2>", "k<2> > k<2, 2>"));
  EXPECT_THAT(pairs({kernel("_Z1kILi1EEvv"), kernel("_Z1kILi2EEvv")},
                    {kernel("_Z1kILi2ELi2EEvv"), kernel("_Z1kILi2ELi1EEvv")}),
              UnorderedElementsAre("k<1> > k<2, 1>", "k<2> > k<2, 2>"));
}

TEST(Pairing, OfTwoHeirsTakesTheOneWithTheSameCode) {
  EXPECT_THAT(pairs({kernel("_Z1kIfEvv", {.code = "a"})},
                    {kernel("_Z1kIfLb1EEvv"), kernel("_Z1kIfLb0EEvv", {.code = "a"})}),
              ElementsAre("k<float> > k<float, false>"));
}

TEST(Pairing, FollowsAChangedValueButNotAChangedType) {
  EXPECT_THAT(pairs({kernel("_Z1kIfLi16EEvv"), kernel("_Z1kIdLi16EEvv")},
                    {kernel("_Z1kIdLi32EEvv"), kernel("_Z1kIfLi32EEvv")}),
              UnorderedElementsAre("k<float, 16> > k<float, 32>", "k<double, 16> > k<double, 32>"));
  EXPECT_THAT(pairs({kernel("_Z1kIfEvv")}, {kernel("_Z1kIdEvv")}), IsEmpty());
  EXPECT_THAT(pairs({kernel("_Z1kILi16EEvv", {.registers = 40})},
                    {kernel("_Z1kILi8EEvv"), kernel("_Z1kILi64EEvv", {.registers = 128})}),
              ElementsAre("k<16> > k<8>"))
      << "of two heirs, the nearer in size";
}

TEST(Pairing, FollowsAKernelThatBecomesATemplateToTheTypeThatItHad) {
  EXPECT_THAT(
      pairs({kernel("_Z1kPf")}, {kernel("_Z1kIdEvPT_"), kernel("_Z1kIfEvPT_", {.registers = 128})}),
      ElementsAre("k > k<float>"));
}

TEST(Pairing, FollowsAClassArgumentThatMovesChangesOrIsRenamed) {
  EXPECT_THAT(pairs({kernel("_Z1kI4BlurEvv"), kernel("_Z1kI4TileILi8EEEvv")},
                    {kernel("_Z1kI4TileILi64EEEvv"), kernel("_Z1kIN3img4BlurEEvv")}),
              UnorderedElementsAre("k<Blur> > k<img::Blur>", "k<Tile<8>> > k<Tile<64>>"));
  const auto with = [](const char *symbol) { return kernel(symbol, {.parameters = {8}}); };
  EXPECT_THAT(pairs({with("_Z1kI4BlurEvPf")}, {with("_Z1kI6BlurOpEvPf")}),
              ElementsAre("k<Blur> > k<BlurOp>"));
  EXPECT_THAT(pairs({with("_Z1kI6float2EvPf")}, {with("_Z1kI6__halfEvPf")}), IsEmpty());
}

TEST(Pairing, FollowsNewParametersNamespacesAndNames) {
  EXPECT_THAT(
      pairs({kernel("_Z1aPf"), kernel("_Z1bv"), kernel("first", {.code = "c"}), kernel("wide_dot")},
            {kernel("_Z1aPfi"), kernel("_ZN2ns1bEv"), kernel("other", {.code = "c"}),
             kernel("WideDotV2")}),
      UnorderedElementsAre("a > a", "b > ns::b", "first > other", "wide_dot > WideDotV2"));
}

TEST(Pairing, LeavesStrangersAndOtherChipsApart) {
  EXPECT_THAT(pairs({kernel("vector_add")}, {kernel("vector_mul")}), IsEmpty());
  EXPECT_THAT(pairs({kernel("k")}, {kernel("k", {.target = "sm_80"})}), IsEmpty());
  EXPECT_THAT(pairs({kernel("k")}, {kernel("k", {.target = "sm_90a"})}), ElementsAre("k > k"));
}

TEST(Pairing, TellsKernelsOfOneNameByTheirFiles) {
  const auto in = [](const char *file) { return kernel("main", {.origin = file}); };
  EXPECT_THAT(
      pairs({in("old/x/a.spv"), in("old/y/a.spv"), in("old/x/b.spv"), in("old/x/c.spv")},
            {in("/new/y/a.spv"), in("/new/x/a.spv"), in("/new/z/b.spv"), in("/new/x/d.spv")}),
      UnorderedElementsAre("main in old/x/a.spv > main in /new/x/a.spv",
                           "main in old/y/a.spv > main in /new/y/a.spv",
                           "main in old/x/b.spv > main in /new/z/b.spv"));
}

TEST(Pairing, KnowsAFileAfterTheOthersOfItsTreeAreRemoved) {
  const auto in = [](const char *file) { return kernel("main", {.origin = file}); };
  EXPECT_THAT(pairs({in("old/x/k.spv"), in("old/y/k.spv")}, {in("new/y/k.spv")}),
              ElementsAre("main in old/y/k.spv > main in new/y/k.spv"));
}

Strings body(int values, const std::string &array = "s") {
  return {"int t = blockIdx.x * blockDim.x + threadIdx.x;",
          fmt::format("for (int i = 0; i < {}; i++) {}[i] = p[t + i];", values, array),
          fmt::format("for (int i = 0; i < {0}; i++) {1}[i] *= {1}[i % {0}];", values, array),
          fmt::format("for (int i = 0; i < {}; i++) p[t + i] = {}[i];", values, array)};
}

const Strings other_body{"int t = blockIdx.x * blockDim.x + threadIdx.x;",
                         "float sum = p[t] * p[t];", "atomicAdd(total, sum);"};

TEST(Pairing, FollowsARenameByItsSourceWhateverElseChanged) {
  const Explanation old = kernel("b", {.origin = "x.cu", .parameters = {8}, .lines = body(8)});
  Strings grown = body(8);
  for (char c = 'a'; c < 'k'; ++c) grown.push_back(fmt::format("float {0} = p[{0}];", c));
  for (const Figures &now : {Figures{.origin = "y.cu", .parameters = {4, 4}, .lines = body(80)},
                             Figures{.origin = "y.cu", .parameters = {8}, .lines = body(80, "v")},
                             Figures{.origin = "y.cu", .parameters = {8, 4}, .lines = grown}})
    EXPECT_THAT(pairs({old}, {kernel("_Z4zetaILi4EEvv", now)}),
                ElementsAre("b in x.cu > zeta<4> in y.cu"));
  EXPECT_THAT(
      pairs({old}, {kernel("c", {.origin = "x.cu", .parameters = {8}, .lines = other_body})}),
      IsEmpty());
}

TEST(Pairing, FollowsARenameWithoutSourceByItsParameters) {
  const auto heirs = [](const char *symbol, const char *file, std::vector<int> parameters) {
    return pairs({kernel("_Z1bPfi", {.origin = "x.o", .parameters = {8, 4}})},
                 {kernel(symbol, {.origin = file, .parameters = std::move(parameters)})})
        .size();
  };
  EXPECT_EQ(heirs("_Z1zPKfi", "y.o", {8, 4}), 1);
  EXPECT_EQ(heirs("_Z1zPfif", "x.o", {8, 4, 4}), 1);
  EXPECT_EQ(heirs("_Z1zPfif", "y.o", {8, 4, 4}), 0);
  EXPECT_EQ(heirs("_Z1zPdi", "x.o", {8, 4}), 0);
  EXPECT_EQ(heirs("_Z1zPfS_i", "x.o", {8, 8, 4}), 0);
}

TEST(Pairing, OfEqualClaimsPairsTheCheapestWithTheCheapest) {
  const auto with = [](const char *name, int registers) {
    return kernel(name, {.registers = registers, .parameters = {8}});
  };
  EXPECT_THAT(pairs({with("a", 60), with("b", 120)}, {with("y", 64), with("z", 24)}),
              UnorderedElementsAre("a > z", "b > y"));
  EXPECT_THAT(pairs({with("a", 24), with("b", 120)}, {with("z", 110)}), ElementsAre("b > z"));
  EXPECT_THAT(pairs({with("a_1", 24), with("a_2", 120)}, {with("z_1", 120), with("z_2", 24)}),
              UnorderedElementsAre("a_1 > z_1", "a_2 > z_2"));
}

/// `each<FUNCTION()::'lambdaN'(int)>` for each, numbered in order as a compiler would.
Kernels lambdas(const std::vector<Figures> &all, char function = 'f') {
  Kernels kernels;
  for (const Figures &figures : all)
    kernels.push_back(kernel(fmt::format("_Z4eachIZ1{}vEUliE{}_EvT_", function,
                                         kernels.empty() ? "" : std::to_string(kernels.size() - 1)),
                             figures));
  return kernels;
}

/// For each new kernel the place of its old one, or -1.
std::vector<int> sources(const Kernels &before, const Kernels &after) {
  std::vector<int> places(after.size(), -1);
  for (const KernelPair &pair : pair_kernels(before, after)) places[pair.after] = pair.before;
  return places;
}

TEST(Pairing, FollowsLambdasThatAreAddedRemovedOrReordered) {
  const Figures a{.code = "a"}, b{.registers = 96, .code = "b"}, fresh{.registers = 96};
  EXPECT_THAT(sources(lambdas({a, b}), lambdas({fresh, a, b})), ElementsAre(-1, 0, 1));
  EXPECT_THAT(sources(lambdas({a, b}), lambdas({b})), ElementsAre(1));
  EXPECT_THAT(sources(lambdas({a, b}), lambdas({b, a})), ElementsAre(1, 0));
  EXPECT_THAT(sources(lambdas({a, b}), lambdas({b, fresh})), ElementsAre(1, -1));
  EXPECT_THAT(sources(lambdas({a, b}), lambdas({fresh, b})), ElementsAre(0, 1)) << "rewritten";
  EXPECT_THAT(sources(lambdas({b, a}), lambdas({{}, b, fresh})), ElementsAre(-1, 0, 1));
}

TEST(Pairing, FollowsALambdaThatChangesAsItsNumberOrItsFunctionDoes) {
  const Figures small{.lines = body(8)}, large{.registers = 96, .lines = body(80)};
  EXPECT_THAT(sources(lambdas({small}), lambdas({{.lines = other_body}, large})),
              ElementsAre(-1, 0));
  EXPECT_THAT(sources(lambdas({small}), lambdas({large}, 'g')), ElementsAre(0));
  EXPECT_THAT(sources(lambdas({{.parameters = {16}}}),
                      lambdas({{.parameters = {8}}, {.registers = 96, .parameters = {16}}})),
              ElementsAre(-1, 0));
}

TEST(Pairing, FollowsAmpKernelsWhoseLinesShift) {
  EXPECT_THAT(sources({kernel("_ZN1f7line_10Ev", {.code = "a"}), kernel("_ZN1f7line_20Ev")},
                      {kernel("_ZN1f7line_20Ev", {.code = "a"}), kernel("_ZN1f7line_30Ev")}),
              ElementsAre(0, 1));
}

TEST(Pairing, FindsEachOfMoreKernelsThanItTriesPairByPair) {
  constexpr int count = 300;
  using Names = std::pair<const char *, const char *>;
  for (const auto &[was, now] :
       {Names{"long_shared_prefix_{}", "long_shared_prefix_{}_v2"}, Names{"old_{}", "new_{}"},
        Names{"_Z1kILi{}EEvv", "_Z1kILi{}ELb1EEvv"},
        Names{"_Z1kILi{}ELi1000EEvv", "_Z1kILi{}ELi2000EEvv"}}) {
    Kernels before, after;
    std::vector<int> expected;
    for (int i = 0; i < count; ++i) {
      expected.push_back(count - 1 - i);
      before.push_back(kernel(fmt::format(fmt::runtime(was), i), {.parameters = {8}}));
      after.push_back(kernel(fmt::format(fmt::runtime(now), expected[i]), {.parameters = {8}}));
    }
    EXPECT_EQ(sources(before, after), expected) << now;
  }
}

} // namespace
} // namespace spillway
