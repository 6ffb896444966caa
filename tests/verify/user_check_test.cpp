#include "harness/harness.h"
#include "verify/user_check.h"

namespace spillway {
namespace {

class VerifyWith : public InFolder {
protected:
  UserCheck check(const std::string &command) const {
    const fs::path file = folder / "my src/k.cu";
    return check_patched_copy(command, {folder, {{file, {"old\n", "new\n"}}}});
  }

  void SetUp() override { write("my src/k.cu", "old\n"); }
};

TEST_F(VerifyWith, TheCommandSeesThePatchAndTheUsersFilesDoNot) {
  fs::create_symlink(folder / "my src", "linked");
  EXPECT_EQ(check("grep -q new 'my src/k.cu' && grep -q new linked/k.cu && echo spoilt "
                  ">linked/k.cu && touch made")
                .outcome,
            UserCheck::passed);
  EXPECT_EQ(read_file("my src/k.cu"), "old\n");
  EXPECT_FALSE(fs::exists("made"));
}

TEST_F(VerifyWith, AFailureIsBlamedOnThePatchOnlyIfItPassesWithout) {
  const UserCheck failed = check("cat 'my src/k.cu'; grep -q old 'my src/k.cu'");
  EXPECT_EQ(failed.outcome, UserCheck::failed);
  EXPECT_EQ(failed.failure, "it exited with status 1\n  new");
  EXPECT_EQ(check("exit 3").outcome, UserCheck::fails_without_patch);
}

TEST_F(VerifyWith, OnlyThePatchedFileIsNewerThanTheBuild) {
  write("other.cu", "");
  write("program", "");
  for (const char *file : {"my src/k.cu", "other.cu"})
    fs::last_write_time(file, fs::last_write_time("program") - std::chrono::hours(2));
  fs::last_write_time("program", fs::last_write_time("program") - std::chrono::hours(1));
  EXPECT_EQ(check("test 'my src/k.cu' -nt program && test program -nt other.cu").outcome,
            UserCheck::passed);
}

TEST_F(VerifyWith, ACMakeBuildFolderIsLeftOutAndTheCommandRunsWhereSpillwayDid) {
  write("build/CMakeCache.txt", "");
  write("build/program", "");
  fs::current_path("build");
  EXPECT_EQ(check("test ! -e program && grep -q new '../my src/k.cu'").outcome, UserCheck::passed);
}

TEST_F(VerifyWith, AHugeFolderIsRefusedBeforeAnyOfItIsCopied) {
  fs::resize_file(write("sparse.bin", ""), uintmax_t{9} << 30);
  EXPECT_THAT(message_of<InputError>([&] { check("true"); }), HasSubstr("more than 8 GiB"));
}

} // namespace
} // namespace spillway
