// The skill for coding agents, and the loop that it teaches.
#include "harness/verify_fixture.h"
#include "report/text_layout.h"
#include "verify/change.h"

namespace spillway {
namespace {

class Skill : public VerifyFixture {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    for (const char *file : {"Makefile", "app.c", "host.h", "kernels.cl"}) copy(data(file));
    must_run({"make", "-s"});
  }

  /// The lines of its `sh` blocks.
  static Strings commands_in(const std::string &skill) {
    Strings commands;
    for (bool inside = false; const std::string_view line : lines_of(skill))
      if (trim(line).starts_with("```"))
        inside = trim(line) == "```sh";
      else if (inside)
        commands.emplace_back(trim(line));
    return commands;
  }

  static Exit shell(const std::string &line) {
    return run(
        {.arguments = {"sh", "-c", "exec 2>../errors; " + line},
         .environment = {{"PATH", fmt::format("{}:{}", (installation_root() / "bin").string(),
                                              *environment("PATH"))}}});
  }
};

// Source: the Agent Skills specification.
TEST(SkillFile, HasTheNameOfItsFolderAndADescription) {
  const std::string skill = read_file(installed_part("share/skill/spillway/SKILL.md"));
  const auto head =
      match("^---\nname: spillway\ndescription: ([^\n]+)\n([a-z-]+: [^\n]+\n)*---\n", skill);
  ASSERT_FALSE(head.empty());
  EXPECT_LE(head[1].size(), 1024);
  EXPECT_EQ(head[1].find(": "), std::string::npos) << "YAML would take that for a key";
  EXPECT_LT(lines_of(skill).size(), 500);
}

TEST_F(Skill, ItsCommandsRunAsWrittenAndEndInOnePatchAgainstTheOriginal) {
  REQUIRE_TOOL(find_nvcc());
  copy(data("cuda/app.cu"));
  ASSERT_TRUE(
      shell("git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm 1").ok());
  const std::string original = read_file("kernels.cl");
  const Strings commands = commands_in(spillway({"skill"}).output);
  ASSERT_GE(commands.size(), 7);
  for (std::string command : commands) {
    if (command.starts_with("git diff"))
      must_run({"patch", "-p1", "-i", data("faster-wrap.patch")});
    if (command.starts_with("patch")) EXPECT_EQ(read_file("kernels.cl"), original);
    // With no GPU, the size that it names is all noise.
    command = replaced(replaced(command, "--budget 10", "--budget 1"), "4096", "200000");
    const Exit exit = shell(command);
    ASSERT_TRUE(exit.ok()) << command << "\n" << exit.output << read_file("../errors");
    EXPECT_LE(lines_of(exit.output).size(), brief_lines) << command;
    if (command.starts_with("spillway verify"))
      EXPECT_THAT(exit.output, HasSubstr("passed (its own data; --also '3001'; mantissas; "));
  }
  EXPECT_NE(read_file("kernels.cl"), original);
  EXPECT_THAT(read_file("kernels.cl"), HasSubstr("i + d < n"));
}

TEST_F(Skill, TuneSearchesOnNoWrongPatch) {
  const Exit exit = spillway(
      {"tune", "--from", data("wrong-steps.patch"), "--patch", "out.patch", "--", "./app", "1000"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.output,
              HasSubstr("Nothing was searched, since the patch that was given is wrong"));
  EXPECT_EQ(read_file("out.patch"), "");
  EXPECT_THAT(error_of({"tune", "--from", data("wrong-steps.patch"), case_file("smooth.toml")}),
              HasSubstr("takes -- and a program"));
}

TEST_F(Skill, OnePatchHoldsTheFilesThatTheFirstCreatedAndRemoved) {
  write("old name.h", "gone\n");
  write("windows.h", "one\r\ntwo\r\n");
  const Change start{folder,
                     {{folder / "old name.h", {"gone\n", std::nullopt}},
                      {folder / "inc/new.h", {std::nullopt, "made"}},
                      {folder / "windows.h", {"one\r\ntwo\r\n", "1\r\ntwo\r\n"}}}};
  const Change both = change_from_edits({{folder / "windows.h", "1\r\ntwo\r\n"}},
                                        {{{folder / "windows.h", 3, 6}, "2"}}, folder, start);
  const Change read = change_from_patch(write("both.patch", as_patch(both).text));
  apply_change(read);
  EXPECT_EQ(read_file("windows.h"), "1\r\n2\r\n");
  EXPECT_EQ(read_file("inc/new.h"), "made");
  EXPECT_FALSE(fs::exists("old name.h"));
  EXPECT_THAT(message_of<InputError>([&] { apply_change(read); }), HasSubstr("changed while"));
}

TEST_F(Skill, ABriefReportOfManyKernelsSaysWhatItLeavesOut) {
  std::string source;
  for (int i = 0; i < 80; ++i)
    source +=
        fmt::format("kernel void k{}(global float *p) {{ p[get_global_id(0) * 64] *= 0.1; }}\n", i);
  const std::string brief =
      spillway({"explain", write("many.cl", source), "--target", "gfx1100", "--format", "brief"})
          .output;
  EXPECT_LE(lines_of(brief).size(), brief_lines);
  EXPECT_THAT(brief, HasSubstr("80 kernels"));
  EXPECT_THAT(brief, HasSubstr("many.cl:1: "));
  EXPECT_THAT(brief, HasSubstr("more, which --format text has"));
}

} // namespace
} // namespace spillway
