// Cayman and Evergreen. Spillway reads the compiler's listing; these tests decode its object file,
// after AMD's Evergreen instruction set manual.
#include "harness/harness.h"
#include "machine/elf.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

std::string_view section_of(std::string_view elf32, std::string_view name) {
  const auto field = [&](uint64_t section, size_t at) {
    return read_integer(elf32, read_integer(elf32, 32, 4) + (40 * section) + at, 4);
  };
  const uint64_t names = field(read_integer(elf32, 50, 2), 16);
  for (uint64_t i = 0;; ++i)
    if (elf32.substr(names + field(i, 0)).starts_with(std::string(name) + '\0'))
      return slice(elf32, field(i, 16), field(i, 20));
}

struct Decoded {
  int operations = 0;
  int bundles = 0;
};

uint64_t bits(uint64_t word, int first, int count) { return word >> first & ((1 << count) - 1); }

/// A bundle's last operation has bit 31 set. Its literals follow it, two to a word.
void decode_clause(std::string_view clause, Decoded &all) {
  constexpr uint64_t literal = 253;
  uint64_t literal_words = 0;
  for (size_t at = 0; at < clause.size(); at += 8) {
    const uint64_t word = read_integer(clause, at, 8);
    const bool has_three_sources = bits(word, 47, 3) != 0;
    for (const int source : {0, 13, 32})
      if ((source < 32 || has_three_sources) && bits(word, source, 9) == literal)
        literal_words = std::max(literal_words, 1 + (bits(word, source + 10, 2) / 2));
    ++all.operations;
    if (bits(word, 31, 1) == 0) continue;
    ++all.bundles;
    at += 8 * std::exchange(literal_words, 0);
  }
}

/// The control-flow words end where the first clause starts.
Decoded decode(std::string_view code) {
  Decoded all;
  for (size_t at = 0, end = code.size(); at < end; at += 8) {
    const uint64_t word = read_integer(code, at, 8);
    const bool arithmetic = bits(word, 61, 1) != 0;
    const bool fetches = !arithmetic && contains(std::array{1U, 2U}, bits(word, 54, 8));
    const uint64_t start = 8 * bits(word, 0, 22);
    if (arithmetic || fetches) end = std::min(end, start);
    if (arithmetic) decode_clause(slice(code, start, 8 * (bits(word, 50, 7) + 1)), all);
  }
  return all;
}

class Vliw : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    REQUIRE_TOOL(find_libclc("cayman"));
    copy(case_file("wide_dot.cl"));
  }
};

TEST_F(Vliw, FiguresEqualThoseOfTheObjectFile) {
  copy(case_file("smooth.cl"));
  for (const std::string target : {"cayman", "cypress"})
    for (const char *source : {"wide_dot.cl", "smooth.cl"}) {
      SCOPED_TRACE(target + " " + source);
      must_run({find_clang().require(), "--target=r600", "-mcpu=" + target, "-O3", "-c", "-w",
                "-DUNROLL=4", "-Xclang", "-mlink-builtin-bitcode", "-Xclang",
                find_libclc(target).require(), "-mllvm", "-amdgpu-internalize-symbols", source,
                "-o", "own.o"});
      const std::string object = read_file("own.o");
      const Decoded own = decode(section_of(object, ".text"));
      const json found =
          report({"explain", source, "--target", target, "-DUNROLL=4"}).at("kernels").at(0);
      EXPECT_EQ(found.at("operations"), own.operations);
      EXPECT_EQ(found.at("bundles"), own.bundles);
      EXPECT_EQ(found.at("resources").at("registers"),
                read_integer(section_of(object, ".AMDGPU.config"), 4, 1));
    }
}

TEST_F(Vliw, UnrollingWideDotPacksBetterAndLosesItsWaves) {
  const json unroll =
      report({"explain", "wide_dot.cl", "--target", "cayman", "--unroll", "wide_dot.cl:11=1,4,16"})
          .at("kernels")
          .at(0)
          .at("unroll");
  for (size_t i = 0; const auto &[registers, packing, waves] :
                     {std::tuple{10, 3.19, 24}, {27, 3.57, 9}, {98, 3.70, 2}}) {
    const json &trial = unroll.at("trials").at(i++);
    EXPECT_EQ(trial.at("resources").at("registers"), registers);
    EXPECT_NEAR(trial.at("ops_per_bundle").get<double>(), packing, 0.005);
    EXPECT_EQ(trial.at("waves"), waves);
    EXPECT_LT(trial.at("loop").at("bundles"), trial.at("bundles"));
    EXPECT_GT(trial.at("loop").at("ops_per_bundle"), packing);
  }
  EXPECT_EQ(unroll.at("recommended"), 1);
}

TEST_F(Vliw, EachRefusalNamesItsCause) {
  EXPECT_THAT(error_of({"explain", "wide_dot.cl", "--target", "evergreen"}), HasSubstr("cypress"));
  EXPECT_THAT(error_of({"fit", "wide_dot.cl", "--target", "cayman", "--max-regs", "32"}),
              HasSubstr("takes no register cap"));
  write("call.cl",
        "__attribute__((noinline)) int f(int x) { return x < 2 ? x : f(x - 1) * f(x - 2); }\n"
        "kernel void k(global int *v) { *v = f(*v); }\n");
  EXPECT_THAT(error_of({"explain", "call.cl", "--target", "cayman"}), HasSubstr("call"));
}

} // namespace
} // namespace spillway
