#include "harness/harness.h"
#include "launch_file/element_type.h"
#include "support/file_lock.h"
#include "support/parallel.h"
#include "support/unified_diff.h"

namespace spillway {
namespace {

using Support = InFolder;

TEST_F(Support, ALockKeepsOtherProcessesOutWhileItLives) {
  const fs::path file = folder / "new folder/lock";
  const Command other{{"flock", "--nonblock", file, "true"}};
  {
    const FileLock lock(file);
    EXPECT_FALSE(run(other).ok());
  }
  EXPECT_TRUE(run(other).ok());
}

// A library's destructors call the driver, and so the observer, after those of the thread.
TEST(SupportDeathTest, MatchWorksWhileTheProcessExits) {
  const auto match_now_and_at_exit = [] {
    std::atexit([] { _exit(static_cast<int>(match("(a)(b)", "ab").size())); });
    std::exit(static_cast<int>(match("(a)(b)", "").size()));
  };
  EXPECT_EXIT(match_now_and_at_exit(), testing::ExitedWithCode(3), "");
}

TEST_F(Support, PatchMakesOfRandomEditsWhatApplyingThemMakes) {
  uint64_t drawn = 0;
  const auto below = [&](size_t bound) { return random_bits(1, drawn++) % bound; };
  const Strings insertions{"", "x", "new line\n", "\nsplit", "a\nb\nc\n"};
  for (int round = 0; round < 120; ++round) {
    std::string text = round % 5 == 0 ? "\xEF\xBB\xBF" : "";
    for (size_t line = 0, count = 2 + below(30); line < count; ++line)
      text += fmt::format("line {}{}", line, round % 3 == 0 ? "\r\n" : "\n");
    if (round % 4 == 0) text += "no newline";
    const fs::path file = write("a folder/some file.cu", text);
    Edits edits;
    for (size_t at = below(12); at < text.size(); at += 1 + below(70)) {
      const size_t end = std::min(text.size(), at + below(12));
      edits.push_back({{file, at, end}, insertions[below(insertions.size())]});
      at = end;
    }
    const FileTexts originals{{file, text}};
    apply(unified_diff(originals, edits).text);
    ASSERT_EQ(read_file(file), apply_edits(originals, edits).at(file)) << "round " << round;
  }
}

TEST_F(Support, NewLinesTakeTheLineEndsOfTheirFile) {
  EXPECT_EQ(apply_edits({{"f", "a\r\nb\r\n"}}, {{{"f", 3, 3}, "new\n"}}).at("f"),
            "a\r\nnew\r\nb\r\n");
}

TEST_F(Support, LineNumbersCanBeKeptAcrossAnInsertion) {
  const fs::path file = folder / "f.c";
  write_file(file, apply_edits({{file, "\nint x = __LINE__;\n"}}, {{{file, 1, 1}, "\n\n\n"}},
                               LineNumbers::keep)
                       .at(file));
  EXPECT_THAT(must_run({"cpp", "-P", file}), HasSubstr("int x = 2;"));
}

TEST_F(Support, APatchOfAFileOutsideTheFolderStartsAboveBoth) {
  const fs::path file = outside / "k.cu";
  const Patch patch = unified_diff({{file, "a\n"}}, {{{file, 0, 1}, "b"}});
  EXPECT_EQ(patch.folder, outside.path());
  EXPECT_EQ(patch.text, "--- a/k.cu\n+++ b/k.cu\n@@ -1,1 +1,1 @@\n-a\n+b\n");
}

TEST_F(Support, ArgumentsReachAProgramUntouched) {
  EXPECT_EQ(must_run({"printf", "%s|", "$(id)", "a b", "*"}), "$(id)|a b|*|");
}

TEST_F(Support, ATimeoutKillsWhatTheChildStarted) {
  const Exit exit =
      run({.arguments = {"sh", "-c", "sleep 600 & echo $!; wait"}, .timeout_seconds = 1});
  ASSERT_TRUE(exit.timed_out);
  // A process that is gone, or dead and not yet reaped, has no program.
  const std::string wait_for_death =
      fmt::format("while [ -e /proc/{}/exe ]; do sleep 0.1; done", trim(exit.output));
  EXPECT_TRUE(run({.arguments = {"sh", "-c", wait_for_death}, .timeout_seconds = 60}).ok());
}

TEST_F(Support, ASignalIsToldFromAStatus) {
  EXPECT_EQ(run({.arguments = {"sh", "-c", "exit 3"}}).describe(), "exited with status 3");
  EXPECT_EQ(run({.arguments = {"sh", "-c", "kill -TERM $$"}}).describe(), "was killed by SIGTERM");
}

TEST_F(Support, ParallelWorkPassesItsExceptionOn) {
  EXPECT_THROW(parallel_for(100,
                            [](size_t i) {
                              if (i == 42) throw InputError("bad");
                            }),
               InputError);
}

TEST_F(Support, SuggestionsAreNearOrElseAll) {
  EXPECT_EQ(suggest("smoth", {"sharpen", "smooth"}), "did you mean smooth?");
  EXPECT_EQ(suggest("zzz", {"smooth", "sharpen"}), "known: sharpen, smooth");
}

} // namespace
} // namespace spillway
