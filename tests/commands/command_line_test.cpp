#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using CommandLine = InFolder;

TEST_F(CommandLine, BadUsageExitsWithTwo) {
  EXPECT_THAT(error_of({}), HasSubstr("--help"));
  EXPECT_THAT(error_of({"explian", "k.cu"}), HasSubstr("did you mean explain?"));
  EXPECT_THAT(error_of({"explain", "k.cu", "--format", "xml"}), HasSubstr("--format"));
  EXPECT_THAT(error_of({"tune"}), HasSubstr("a recording, a launch file, or --"));
  EXPECT_THAT(error_of({"tune", "k.toml", "--budget", "-3"}), HasSubstr("above 0"));
  EXPECT_THAT(error_of({"tune", write("k.cu", "")}), HasSubstr("needs a launch file"));
  EXPECT_THAT(error_of({"tune", "--", "./absent"}),
              HasSubstr("cannot run ./absent: no such program"));
  EXPECT_THAT(error_of({"tune", "k.toml", "--patch", "absent/k.patch"}),
              HasSubstr("cannot write absent/k.patch"));
  EXPECT_THAT(error_of({"record", "-o", "run.rec"}), HasSubstr("name the program after --"));
}

TEST_F(CommandLine, WithoutAnyDeviceAProgramIsNotRun) {
  const std::string error = error_of({"record", "-o", "run.rec", "--", "touch", "ran"},
                                     {{"CUDA_VISIBLE_DEVICES", "-1"}, {"OCL_ICD_VENDORS", folder}});
  EXPECT_THAT(error, testing::AnyOf(HasSubstr("NVIDIA GPU"), HasSubstr("built without CUDA")));
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(CommandLine, DoctorSaysHowToGetWhatIsMissing) {
  const Exit exit =
      spillway({"doctor"}, {{"SPILLWAY_NVCC", "/absent"}, {"OCL_ICD_VENDORS", folder}});
  EXPECT_TRUE(exit.ok());
  EXPECT_THAT(exit.output,
              testing::ContainsRegex("missing +nvcc +to compile CUDA: install the CUDA toolkit"));
  EXPECT_THAT(exit.output, testing::ContainsRegex("missing +OpenCL .*pocl-opencl-icd"));
  EXPECT_THAT(report({"doctor"}).at("devices").dump(), HasSubstr(R"("api":"opencl")"));
}

/// What bash offers for the last word.
std::string completed(const Strings &words) {
  Strings command{
      "bash", "-c",
      R"(source "$0"; COMP_WORDS=(spillway "$@") COMP_CWORD=$#; _spillway; printf %s "${COMPREPLY[*]}")",
      project_file("packaging/spillway.bash")};
  append(command, words);
  const std::string path = (installation_root() / "bin:").string() + *environment("PATH");
  return run({.arguments = command, .environment = {{"PATH", path}}}).output;
}

TEST_F(CommandLine, AShellCompletesCommandsOptionsAndValues) {
  EXPECT_EQ(completed({""}),
            "explain diff fit cc record timeline profile tune verify doctor skill");
  EXPECT_EQ(completed({"fit", "k.cu", "--max"}), "--max-regs --max-sgprs");
  EXPECT_EQ(completed({"tune", "--format", ""}), "text brief json html");
  EXPECT_EQ(completed({"tune", "--format", "="}), "text brief json html");
  EXPECT_EQ(completed({"diff", "--format", "=", "m"}), "markdown");
  EXPECT_EQ(completed({"diff", "--format=m"}), "--format=markdown");
  EXPECT_EQ(completed({"explain", "--target", "gfx94"}), "gfx942");
  EXPECT_EQ(completed({"explain", "--check", "unroll-i"}), "unroll-ignored");
  EXPECT_EQ(completed({"explain", "k"}), "") << "so that the shell offers files";
  EXPECT_EQ(completed({"tune", "--", "./program", "--"}), "");
}

TEST_F(CommandLine, EachOptionIsOnItsCommandsPageAndInTheManPage) {
  const std::string man = replaced(read_file(installation_root() / "spillway.1"), "\\-", "-");
  for (const std::string &command : split_arguments(completed({""}))) {
    const std::string page = read_file(project_file("docs") / (command + ".md"));
    const size_t start = man.find(".SS spillway " + command);
    const std::string section = man.substr(start, man.find("\n.S", start) - start);
    for (const std::string &option : split_arguments(completed({command, "--"}))) {
      EXPECT_THAT(section, HasSubstr(option));
      EXPECT_TRUE(option == "--help" ||
                  page.find(option == "--output" ? "-o " : option) != page.npos)
          << command << " " << option;
    }
  }
}

} // namespace
} // namespace spillway
