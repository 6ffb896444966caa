// Launches in macros, through wrappers, and beside other uses of the kernel's name.
#include "harness/moves_fixture.h"
#include "harness/on_cpu.h"

#include <regex>

namespace spillway {
namespace {

constexpr Geometry four_blocks{{4, 1, 1}, {256, 1, 1}};

/// Of forms.cu. A launch with an attribute, and one past the usual limit on shared memory, stay as
/// they were.
constexpr const char *special_launches =
    "in_argument in_body in_argument in_body instantiated wrapped wrapped "
    "with_pack with_pack wrapped_later extended asked_about ";

class LaunchForms : public Moves {
protected:
  static std::string data(const std::string &name) {
    return read_file(project_file("tests/data/launches") / name);
  }

  /// Each special kernel prints its name when it runs.
  static std::string with_names_printed(const std::string &program) {
    static const std::regex special(R"(__global__[^{;]* (\w+)_tuned\([^{]*\{)");
    return std::regex_replace(program, special, R"($& if (GLOBAL == 0) printf("$1 ");)");
  }

  static std::string output_of(const OnCpu &cpu, const std::string &program, Strings options) {
    append(options, {"-include", project_file("tests/data/launches/runtime_on_cpu.h")});
    return cpu.run(with_names_printed(program), options).output;
  }

  /// Gives each kernel of forms.cu a special one.
  Edits edit_each_form() {
    read(data("forms.cu"));
    const std::string coarser = "2 elements a thread in x";
    const std::map<std::string, Strings> steps{{"in_argument", {"n = 16", coarser}},
                                               {"in_bare_argument", {"blocks of 128"}},
                                               {"in_body", {"n = 16", "blocks of 512"}},
                                               {"instantiated", {"n = 16"}},
                                               {"wrapped", {"shape = 16", "blocks of 128"}},
                                               {"with_pack", {"n = 16", "blocks of 512"}},
                                               {"wrapped_later", {"blocks of 512"}},
                                               {"extended", {coarser}},
                                               {"asked_about", {"n = 16"}}};
    Edits edits;
    for (const auto &[kernel, descriptions] : steps) {
      select(kernel, four_blocks, {16});
      EXPECT_EQ(job.evidence.foreign_launches, "") << kernel;
      append_new(edits, candidate_for(descriptions).edits);
    }
    return edits;
  }

  std::string text_with(const Edits &edits, LineNumbers numbers = LineNumbers::shift) const {
    return apply_edits(job.evidence.texts(), edits, numbers).at(job.baseline.unit.source);
  }

  void expect_builds(const std::string &program) const {
    write("main.cu", program);
    EXPECT_EQ(must_run({*find_nvcc().path, "-arch=sm_90", "-Werror=all-warnings",
                        "-Xcompiler=-Wall,-Wextra,-Werror", "-c", "main.cu", "-o", outside / "o"}),
              "");
  }

  void expect_builds_as_hip() const {
    if (!find_hip().path) return;
    EXPECT_EQ(must_run({find_clang().require(), "-x", "hip", "-std=c++17", "-Wall", "-Werror",
                        "--offload-arch=gfx942", "--rocm-path=" + find_hip().path->string(),
                        "-nogpulib", "-DSPILLWAY_WAVE_SIZE=64", "-include",
                        installed_part("share/hip_prelude.h"), "-fsyntax-only", "main.cu"}),
              "");
  }
};

TEST_F(LaunchForms, EachReachesItsSpecialKernelAndKeepsItsResults) {
  REQUIRE_TOOL(find_clang());
  const Edits edits = edit_each_form();
  const std::string patched = text_with(edits);
  EXPECT_THAT(patched, HasSubstr("launch_in_bare_argument<scalar, 2>(4, 256, (scalar *)v, 16);"));
  const OnCpu cpu;
  for (const Strings &options : {Strings{}, {"-DNO_OVERLAP", "-DONE_MORE"}})
    EXPECT_EQ(output_of(cpu, patched, options),
              special_launches + output_of(cpu, data("forms.cu"), options))
        << patched;
  expect_builds(text_with(edits, LineNumbers::keep));
  write("main.cu", patched);
  expect_builds_as_hip();
}

TEST_F(LaunchForms, EachDoesSoOnGpu) {
  REQUIRE_GPU();
  const std::string patched = text_with(edit_each_form());
  const auto output_of = [&](const std::string &program, const char *option) {
    write("main.cu", with_names_printed(program));
    must_run({*find_nvcc().path, "-arch=native", option, "main.cu", "-o", "program"});
    return must_run({"./program"});
  };
  EXPECT_EQ(output_of(patched, "-DNO_OVERLAP"),
            special_launches + output_of(data("forms.cu"), "-DNO_OVERLAP"));
  // Kernels that may overlap do not wait for each other here, so only their launches are checked.
  EXPECT_THAT(split_arguments(output_of(patched, "-DONE_MORE")),
              testing::IsSupersetOf(split_arguments(special_launches)));
}

TEST_F(LaunchForms, ALookAlikeIsRefusedWithItsReason) {
  write("other.cu", R"(__global__ void u8(int *v), u9(int *v);
static __global__ void u10(int *v) {}
void go(int *v, int n) { u8<<<1, n>>>(v), u9<<<1, 64>>>(v), u10<<<1, 256>>>(v); })");
  write("variant.cu",
        "__global__ void u11(int *v, int n) {}\nvoid go(int n) { u11<<<1, n>>>(0, n); }");
  write("main.cudafe1.cpp", "void u11(int *v); void (*stub)(int *) = u11;");
  const std::string program = data("look_alikes.cu");
  read(program);
  int seen = 0;
  for (const std::string_view line : lines_of(program)) {
    const auto mark = match("void ([a-z0-9]+)\\(.*// is (edited|refused: (.*))$", line);
    if (mark.empty()) continue;
    ++seen;
    select(std::string(mark[1]), four_blocks, {16});
    EXPECT_EQ(job.evidence.owns_launches, mark[2] == "edited") << job.evidence.foreign_launches;
    EXPECT_THAT(job.evidence.foreign_launches, HasSubstr(std::string(mark[3]))) << line;
  }
  EXPECT_GT(seen, 30);

  const std::string symbol = start("u5");
  add_samples(job, {.samples = {{.geometry = four_blocks, .shared_bytes = 1 << 16}}},
              {.symbol = symbol});
  EXPECT_THAT(job.evidence.foreign_launches, HasSubstr("more shared memory than a second kernel"));
}

} // namespace
} // namespace spillway
