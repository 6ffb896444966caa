// The kernels under tests/data mark where a finding must stand (`// expect: CHECK`) and where it
// must not (`// clean: CHECK...`).
#include "checks/check.h"
#include "harness/harness.h"

#include <nlohmann/json.hpp>

#include <set>

namespace spillway {
namespace {

using nlohmann::json;

struct Mark {
  int line;
  std::string check;
  bool expected;
};

std::vector<Mark> marks_in(const fs::path &file) {
  const std::string text = read_file(file);
  std::vector<Mark> marks;
  int number = 0;
  for (std::string_view line : lines_of(text)) {
    ++number;
    for (const auto &[expression, expected] :
         {std::pair{"// expect: ([a-z0-9 -]+)", true}, {"// clean: ([a-z0-9 -]+)", false}})
      if (const auto found = match(expression, line); !found.empty())
        for (const std::string &check : split_arguments(found[1]))
          marks.push_back({number, std::string(find_check(check).name), expected});
  }
  return marks;
}

Strings marked_files() {
  Strings names;
  for (const char *folder : {"cases", "checks"})
    for (const auto &entry : fs::directory_iterator(project_file("tests/data") / folder))
      if (language_of(entry.path()) && !marks_in(entry.path()).empty())
        names.push_back(fs::path(folder) / entry.path().filename());
  std::ranges::sort(names);
  return names;
}

class Findings : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    REQUIRE_TOOL(find_nvdisasm());
    REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  }

  json findings(Strings arguments) const {
    arguments.insert(arguments.begin(), "explain");
    json all = json::array();
    const json explained = report(arguments);
    for (const json &kernel : explained.at("kernels"))
      all.insert(all.end(), kernel.at("findings").begin(), kernel.at("findings").end());
    return all;
  }

  /// The message and the cost of each finding of one check.
  std::string said(const Strings &arguments, const char *check) const {
    std::string text;
    for (const json &finding : findings(arguments))
      if (finding.at("check") == check)
        text += fmt::format("{}: {} ({})\n", finding.at("line").get<int>(),
                            finding.at("message").get<std::string>(),
                            finding.at("cost").get<std::string>());
    return text;
  }
};

class Marks : public Findings, public testing::WithParamInterface<std::string> {};

TEST_P(Marks, Hold) {
  const fs::path file = project_file("tests/data") / GetParam();
  const std::string text = read_file(file);
  if (is_shader(language_of(file).value()))
    for (const Tool &tool : {find_glslang(), find_spirv_tools(), find_radv()}) REQUIRE_TOOL(tool);
  Strings arguments{file};
  for (const std::string option : {"target", "flags"})
    if (const auto given = match(fmt::format("// {}: ([^\n]+)", option).c_str(), text);
        !given.empty())
      arguments.push_back(fmt::format("--{}={}", option, given[1]));
  const json found = findings(arguments);
  for (const Mark &mark : marks_in(file)) {
    const bool reported = std::ranges::any_of(found, [&](const json &finding) {
      return finding.at("line") == mark.line && finding.at("check") == mark.check;
    });
    EXPECT_EQ(reported, mark.expected) << file.string() << ":" << mark.line << ": " << mark.check;
  }
}

INSTANTIATE_TEST_SUITE_P(Files, Marks, testing::ValuesIn(marked_files()), [](const auto &file) {
  return replaced(replaced(file.param, "/", "_"), ".", "_");
});

TEST(Checks, EachHasMarksOfBothKindsInBothLanguages) {
  std::set<std::tuple<std::string, std::string, bool>> seen;
  for (const std::string &name : marked_files())
    for (const Mark &mark : marks_in(project_file("tests/data") / name))
      seen.emplace(mark.check, extension_of(name), mark.expected);
  for (const Check *check : all_checks())
    for (const char *language : {".cu", ".cl"})
      for (const bool expected : {true, false})
        EXPECT_TRUE(seen.contains({std::string(check->name), language, expected}))
            << check->name << " has no " << (expected ? "expect" : "clean") << " mark in "
            << language;
}

TEST_F(Findings, NameTheirCauseAndItsCost) {
  EXPECT_THAT(said({case_file("transpose.cu")}, "bank-conflict"), HasSubstr("32-way"));
  EXPECT_THAT(said({case_file("indexing.cu"), "--kernel", "tally"}, "stack-array"),
              HasSubstr("64 B a thread"));
  EXPECT_THAT(said({case_file("wide_dot.cl"), "--target", "gfx1030"}, "unroll-pressure"),
              HasSubstr("from 24 to 70 VGPRs (12 waves in place of 16)"));
  EXPECT_THAT(said({case_file("filter_bank.cu"), "--flags", "-maxrregcount=64"}, "spill"),
              HasSubstr("`coef`"));
  EXPECT_THAT(said({case_file("barriers.cl")}, "divergent-barrier"), HasSubstr("AMD"));
}

TEST_F(Findings, CountASpillThatSharesAWideAccess) {
  const std::string text =
      said({write("k.cl", replaced(read_file(case_file("filter_bank.cl")), "__kernel",
                                   "__kernel __attribute__((amdgpu_waves_per_eu(8)))")),
            "--target", "gfx942"},
           "spill");
  EXPECT_THAT(text, testing::AllOf(HasSubstr("trips to the stack"), Not(HasSubstr(" 0 trips"))));
}

TEST_F(Findings, ACommentSilencesOneInAFileSavedOnWindows) {
  const std::string kernel =
      "__global__ void k(float *v) {\r\n  v[threadIdx.x * 32] = 1;@\r\n}\r\n";
  EXPECT_THAT(said({write("a.cu", replaced(kernel, "@", ""))}, "uncoalesced"), HasSubstr("2: "));
  EXPECT_EQ(said({write("b.cu", replaced(kernel, "@", " // spillway: ignore uncoalesced"))},
                 "uncoalesced"),
            "");
}

TEST_F(Findings, AreTheSameForHipAndForClangsCuda) {
  REQUIRE_TOOL(find_hip());
  const fs::path file = case_file("transpose.cu");
  EXPECT_THAT(said({file, "--target", "gfx1100"}, "bank-conflict"), HasSubstr("32-way"));
  EXPECT_THAT(said({file, "--compiler", "clang++-22"}, "bank-conflict"), HasSubstr("32-way"));
}

using CheckPage = InFolder;

TEST_F(CheckPage, IsPrintedByNameAndTheManualHoldsThemAll) {
  EXPECT_THAT(spillway({"explain", "--check", "Spill"}).output, testing::StartsWith("## spill\n"));
  EXPECT_THAT(error_of({"explain", "--check", "spills"}), HasSubstr("did you mean spill?"));
  EXPECT_EQ(spillway({"explain", "--check", "all"}).output,
            read_file(project_file("docs/checks.md")))
      << "run: spillway explain --check all -o docs/checks.md";
}

} // namespace
} // namespace spillway
