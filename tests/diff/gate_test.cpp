// The gate fails where it could not look, and nowhere else.
#include "harness/gate_fixture.h"

#include <nlohmann/json.hpp>

#include <sys/stat.h>
#include <unistd.h>

namespace spillway {
namespace {

using namespace gate_fixture;
using nlohmann::json;
using testing::StartsWith;

Strings verdict(ExplainReport before, ExplainReport after, const Budgets &budgets = {}) {
  before.input = "old";
  after.input = "new";
  return texts_of(compare(std::move(before), std::move(after), budgets).gate.failures);
}

Budgets allowing(const char *regression) { return {{{.kernels = {"*"}, .allowed = {regression}}}}; }

TEST(Gate, FailsWhenValuesMoveToTheStack) {
  const ExplainReport inlined{{kernel("k", {.registers = 56})}};
  const ExplainReport called{{kernel("k", {.stack = 192})}};
  EXPECT_THAT(verdict(inlined, called),
              ElementsAre("new-stack: the stack grows from 0 B to 192 B, and not by spills"));
  EXPECT_EQ(compare(inlined, called, {}).tally(), "1 regressed");
  EXPECT_THAT(verdict(inlined, called, allowing("new-stack")), IsEmpty());
  EXPECT_THAT(verdict(called, called), IsEmpty());
  EXPECT_THAT(verdict({{kernel("k")}}, {{kernel("k", {.spills = 12, .stack = 4})}}),
              ElementsAre(StartsWith("new-spills")));
}

TEST(Gate, PassesTheFrameOfANewLibraryCall) {
  const auto with = [](int stack, const char *line) {
    return ExplainReport{{kernel("k", {.stack = stack, .lines = {line}})}};
  };
  EXPECT_THAT(verdict(with(0, "*p = x;"), with(32, "*p = sinf(x);")), IsEmpty());
  EXPECT_THAT(verdict(with(0, "*p = x;"), with(32, "*p = cosine(x);")),
              ElementsAre(StartsWith("new-stack")));
}

TEST(Gate, PassesAFurtherCopyOfAKernelThatSpilled) {
  const auto in = [](const char *file) {
    return kernel("k", {.spills = 8, .code = "a", .origin = file});
  };
  EXPECT_THAT(verdict({{in("old/k.o")}}, {{in("new/k.o"), in("new/libk.so")}}), IsEmpty());
}

TEST(Gate, FailsOnATargetThatVanished) {
  const auto on = [](const char *name, const char *target, const char *file) {
    return kernel(name, {.origin = file, .target = target});
  };
  const ExplainReport all{{on("a", "sm_80", "a.o"), on("a", "sm_90", "a.o"),
                           on("b", "sm_80", "b.o"), on("b", "sm_90", "b.o")}};
  const auto only = [&](const std::vector<int> &places) {
    ExplainReport part;
    for (const int place : places) part.kernels.push_back(all.kernels[place]);
    return part;
  };
  EXPECT_THAT(verdict(all, only({1, 3})),
              ElementsAre("missing-target: new has no code for sm_80 in place of that in a.o"));
  EXPECT_THAT(verdict(all, only({0, 1, 3})),
              ElementsAre("missing-target: new has no code for sm_80 in place of that in b.o"));
  EXPECT_THAT(verdict(all, only({1, 3}), allowing("missing-target")), IsEmpty());
  EXPECT_THAT(verdict(all, only({0, 1})), IsEmpty()) << "a kernel is removed";
  EXPECT_THAT(verdict(only({1, 3}), all), IsEmpty()) << "a target is added";
}

TEST(Gate, ExcusesOnlyThePartThatWasLeftOutBefore) {
  const auto broken = [](const char *file) { return LeftOut{file, "bad", LeftOut::not_compiled}; };
  const auto in = [](const char *name, const char *file) { return kernel(name, {.origin = file}); };
  const ExplainReport before{.kernels = {in("a", "old/a.cl"), in("b", "old/y/k.cl")},
                             .skipped = {broken("old/x/k.cl")}};
  const auto after = [&](std::vector<LeftOut> skipped) {
    return ExplainReport{.kernels = {in("a", "new/a.cl")}, .skipped = std::move(skipped)};
  };
  EXPECT_THAT(verdict(before, after({broken("new/x/k.cl")})), IsEmpty());
  EXPECT_THAT(verdict(before, after({broken("new/x/k.cl"), broken("new/y/k.cl")})),
              ElementsAre("unread-input: the new build leaves out new/y/k.cl: bad"));
  EXPECT_THAT(verdict(before, {{in("a", "new/a.cl"), in("c", "new/x/k.cl")}}), IsEmpty())
      << "it was mended";

  ExplainReport in_part = before;
  in_part.skipped = {broken("old/y/k.cl")};
  EXPECT_THAT(verdict(in_part, after({broken("new/y/k.cl")})), testing::SizeIs(1))
      << "it fails for one more target";
}

TEST(Gate, FailsOnBudgetsThatLimitNothing) {
  const ExplainReport build{{kernel("k")}};
  Budgets budgets{{{.kernels = {"*"}, .targets = {"gfx942"}, .limits = {{"max_registers", 8}}}}};
  EXPECT_THAT(verdict(build, build, budgets),
              ElementsAre("nothing-checked: no budget sets a limit for any of these kernels"));
  budgets.entries[0].optional = true;
  EXPECT_THAT(verdict(build, build, budgets), IsEmpty());
}

TEST(Gate, SaysWhereAVerdictRestsOnAnAssumedBlock) {
  const auto gate = [](int was, int now) {
    return compare({{kernel("k", {.registers = was})}}, {{kernel("k", {.registers = now})}}, {})
        .gate;
  };
  EXPECT_THAT(gate(32, 64).failures.at(0).details,
              testing::Contains(StartsWith("block: 256 threads are assumed")));
  EXPECT_THAT(texts_of(gate(56, 64).notes),
              ElementsAre("assumed-block: occupancy holds with an assumed block of 256 threads; "
                          "with 64 it falls from 36 to 32 warps"));
  EXPECT_THAT(gate(16, 32).notes, IsEmpty());
}

class GateCommand : public InFolder {
protected:
  /// The failures and then the notes of a command's gate.
  static Strings said(Strings command) {
    append(command, {"--format", "json"});
    const Exit exit = spillway(command);
    const json gate = json::parse(exit.output).at("gate");
    Strings all;
    for (const char *list : {"failures", "notes"})
      for (const json &one : gate.at(list))
        all.push_back(one.at("check").get<std::string>() + ": " +
                      one.at("message").get<std::string>());
    EXPECT_EQ(exit.status, gate.at("failures").empty() ? 0 : 1);
    return all;
  }
};

TEST_F(GateCommand, TakesTheBlockFromTheBudgets) {
  write("k.json", to_json_text(ExplainReport{{kernel("k")}}));
  const auto with = [&](const std::string &block, const Strings &more = {}) {
    Strings command{"diff", "k.json", "k.json", "--budgets",
                    write("b.toml", "[[budget]]\nkernel = 'k'\nmin_waves = 48\n" + block)};
    append(command, more);
    return said(command);
  };
  EXPECT_THAT(with("block = [8, 4]"), ElementsAre("over-budget: 32 warps, under the budget of 48"));
  EXPECT_THAT(with("block = 32\n[[budget]]\nkernel = '*'\nblock = 128"), IsEmpty());
  EXPECT_THAT(with("block = 32", {"--block", "128"}), IsEmpty());
  EXPECT_THAT(
      with(""),
      ElementsAre("assumed-block: `min_waves` is met with an assumed block of 256 threads"));
  for (const char *format : {"text", "markdown", "sarif", "gcc", "html"})
    EXPECT_THAT(
        spillway({"diff", "k.json", "k.json", "--budgets", "b.toml", "--format", format}).output,
        HasSubstr("is met with an assumed block"))
        << format;
}

TEST_F(GateCommand, ReadsWhatAnOlderReportLeftOutFromItsText) {
  const auto report_of = [](const std::string &tree) {
    return to_json_text(ExplainReport{.kernels = {kernel("k", {.origin = tree + "/a.cl"})},
                                      .skipped = {{tree + "/x/k.cl", "bad: very"}}});
  };
  json older = json::parse(report_of("old"));
  older.erase("left_out");
  EXPECT_THAT(said({"diff", write("old.json", older.dump()), write("new.json", report_of("new"))}),
              IsEmpty());
}

/// `old` and `new` each start with `x/k.co`, which has the kernel `a`, and `y/k.co`, which has `b`.
class GateOnFolders : public GateCommand {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    for (const std::string tree : {"old", "new"}) {
      write(tree + "/x/k.co", binary("a"));
      write(tree + "/y/k.co", binary("b"));
    }
    write("b.toml", "[[budget]]\nkernel = '*'\nmax_shared_bytes = 64\n");
  }

  /// The kernel `big` breaks the budget.
  static std::string source(const std::string &name, bool is_big = false) {
    return fmt::format("__kernel void {}(__global int *p) {{\n"
                       "  volatile __local int t[{}];\n  t[*p] = 1;\n}}\n",
                       name, is_big ? 64 : 1);
  }

  const std::string &binary(const std::string &name, const std::string &chip = "gfx942") const {
    static std::map<std::string, std::string> built;
    std::string &bytes = built[name + chip];
    if (!bytes.empty()) return bytes;
    write_file(outside / "k.cl", source(name, name == "big"));
    must_run({*find_clang().path, "--target=amdgcn-amd-amdhsa", "-mcpu=" + chip, "-nogpulib", "-O1",
              "-cl-no-stdinc", outside / "k.cl", "-o", outside / "k.co"});
    return bytes = read_file(outside / "k.co");
  }

  static Strings diff(const Strings &more = {}) {
    Strings command{"diff", "old", "new", "--summary", "--budgets", "b.toml"};
    append(command, more);
    return said(command);
  }

  static Strings explain(const Strings &more = {}) {
    Strings command{"explain", "new", "--summary", "--budgets", "b.toml"};
    append(command, more);
    return said(command);
  }

  static void expect_unread(const std::string &text) {
    EXPECT_THAT(diff(), ElementsAre(StartsWith("unread-input: the new build leaves out " + text)));
    EXPECT_THAT(explain(), ElementsAre(StartsWith("unread-input: left out " + text)));
  }

  const std::string breach = "over-budget: 256 B of LDS, over the budget of 64";
};

TEST_F(GateOnFolders, LooksThroughLinksAndAtEachFileOnce) {
  fs::create_symlink(write("élsewhere 1/k.co", binary("big")), "new/z.co");
  EXPECT_THAT(diff(), ElementsAre(breach));
  fs::create_symlink("../élsewhere 1", "new/z");
  fs::create_symlink(".", "new/x/here");
  fs::create_symlink("..", "new/above");
  fs::create_symlink("x/k.co", "new/a.co");
  const json kernels = report({"explain", "new", "--summary"}).at("kernels");
  Strings origins;
  for (const json &one : kernels) origins.push_back(one.at("origin"));
  EXPECT_THAT(origins, ElementsAre("new/x/k.co", "new/y/k.co", "new/z/k.co"));
}

TEST_F(GateOnFolders, FailsOnWhatIsLeftOfABinary) {
  write("new/y/k.co", "");
  expect_unread("new/y/k.co: it is empty");
  for (const char *format : {"text", "markdown", "sarif", "gcc", "html"})
    EXPECT_THAT(spillway({"diff", "old", "new", "--summary", "--format", format}).output,
                HasSubstr("new/y/k.co: it is empty"))
        << format;
  EXPECT_THAT(said({"diff", "new", "old", "--summary"}),
              ElementsAre("unread-input: the old build leaves out new/y/k.co: it is empty"));
  write("new/y/k.co", binary("b").substr(0, 3));
  expect_unread("new/y/k.co: it is damaged");
  write("new/y/k.co", binary("b").substr(0, 300));
  expect_unread("new/y/k.co: ");
  fs::remove("new/y/k.co");
  fs::create_symlink("gone.co", "new/y/k.co");
  expect_unread("new/y/k.co: its link to gone.co cannot be followed: No such file");
  fs::create_symlink("k.co", "new/y/gone.co");
  EXPECT_THAT(diff(), testing::Contains(HasSubstr("Too many levels of symbolic links")));
  fs::remove_all("new/y");
  EXPECT_THAT(diff(), IsEmpty()) << "its kernel is removed";
  ASSERT_EQ(mkfifo("new/pipe.co", S_IRWXU), 0);
  expect_unread("new/pipe.co: it is a device, a pipe or a socket");
}

TEST_F(GateOnFolders, KnowsABinaryOfAnyNameFromTheOldBuild) {
  write("old/program", binary("big"));
  write("new/program", "");
  EXPECT_THAT(diff(), ElementsAre(HasSubstr("new/program: it is empty")));
  write("old.json", report({"explain", "old", "--summary"}).dump());
  EXPECT_THAT(said({"diff", "old.json", "new", "--summary"}),
              ElementsAre(HasSubstr("new/program: it is empty")));
}

TEST_F(GateOnFolders, FailsOnADamagedPartOfAnArchiveOrAnObject) {
  must_run({"ar", "rcS", "new/libk.a", write("k.o", "")});
  expect_unread("new/libk.a: ");
  fs::remove("new/libk.a");
  must_run({*find_clang().path, "-c", write("k.s", ".section .hip_fatbin,\"a\"\n.fill 64, 1, 7\n"),
            "-o", "new/k.o"});
  expect_unread("new/k.o: ");
}

TEST_F(GateOnFolders, ReadsTheMembersOfAThinArchiveOnce) {
  must_run({"ar", "rcST", "new/libk.a", write("objects/k.o", binary("big")), "new/x/k.co"});
  EXPECT_THAT(diff(), ElementsAre(breach));
  EXPECT_EQ(report({"explain", "new", "--summary"}).at("kernels").size(), 3);
  fs::remove("objects/k.o");
  EXPECT_THAT(diff(), ElementsAre(testing::ContainsRegex("unread-input: .*objects/k.o")));
}

TEST_F(GateOnFolders, FailsOnCodeThatIsLeftToTheLinker) {
  REQUIRE_TOOL(find_nvcc());
  must_run({*find_nvcc().path, "-gencode", "arch=compute_90,code=lto_90", "-rdc=true", "-fatbin",
            write("k.cu", "__global__ void k() {}"), "-o", "new/k.fatbin"});
  expect_unread("new/k.fatbin: code for link-time optimisation");
}

TEST_F(GateOnFolders, FailsOnABaselineThatWasSavedWithFewerKernels) {
  write("old.json", report({"explain", "old", "--summary", "--kernel", "a"}).dump());
  EXPECT_THAT(said({"diff", "old.json", "new", "--summary"}),
              ElementsAre(HasSubstr("saved with --kernel a, so b has nothing")));
  EXPECT_THAT(said({"diff", "old.json", "new", "--summary", "--kernel", "a"}), IsEmpty());
}

TEST_F(GateOnFolders, FailsOnAFolderThatCannotBeRead) {
  // Root reads everything, by two capabilities.
  Strings command{installation_root() / "bin/spillway", "diff", "old", "new", "--summary"};
  if (geteuid() == 0)
    command.insert(command.begin(), {"setpriv", "--bounding-set=-dac_override,-dac_read_search"});
  fs::permissions("new/y", fs::perms::none);
  const Exit exit = run({.arguments = command});
  fs::permissions("new/y", fs::perms::owner_all);
  if (exit.output.starts_with("setpriv:")) GTEST_SKIP() << exit.output;
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.output, HasSubstr("new/y: the folder cannot be read: Permission denied"));
}

TEST_F(GateOnFolders, FailsOnATargetThatItWasAskedFor) {
  const Strings both{"--target", "gfx942", "--target", "gfx1100"};
  EXPECT_THAT(diff(both), ElementsAre("missing-target: neither old nor new has a kernel for "
                                      "gfx1100, which --target names"));
  EXPECT_THAT(explain(both),
              ElementsAre("missing-target: new has no kernel for gfx1100, which --target names"));
  write("new/y/k.co", binary("b", "gfx1100"));
  EXPECT_THAT(diff({"--target", "gfx942"}),
              ElementsAre(HasSubstr("new/y/k.co: it now has code only for gfx1100")));
}

TEST_F(GateOnFolders, PassesWhatABuildTreeHoldsBesideItsBinaries) {
  for (const char *empty : {"CMakeCache.txt", "CMakeFiles/k.stamp", "CMakeFiles/k-done",
                            "CMakeFiles/3.25.1/CMakeSystem.cmake", "generated/none.cu"})
    write(fs::path("new") / empty, "");
  write("new/CMakeFiles/3.25.1/CompilerIdHIP/a.out", binary("big"));
  write("new/copies/k.cl", "#include \"absent.h\"\n" + source("c"));
  write("new/libc.so", "GROUP ( libc.so.6 )\n");
  fs::rename("new/y/k.co", "new/libk.so.1");
  fs::create_symlink("libk.so.1", "new/libk.so");
  fs::create_symlink("gone", "new/compile_commands.json");
  EXPECT_THAT(diff(), IsEmpty());
  EXPECT_THAT(explain(), IsEmpty());
}

TEST_F(GateOnFolders, ReadsTheSourcesThatItsBinariesDoNotStandFor) {
  REQUIRE_TOOL(find_amd_device_libraries("gfx942"));
  write("new/y/b.cl", source("b", true));
  EXPECT_THAT(explain(), ElementsAre(breach)) << "k.co is a stray";
  write("new/y/b.co", binary("b"));
  EXPECT_THAT(explain(), IsEmpty()) << "b.co was built from it, with options of its own";
  write("old/y/b.cl", source("b"));
  EXPECT_THAT(diff(), ElementsAre(breach)) << "the old build was read from its source";
  write("new/y/b.cl", "#include \"absent.h\"\n" + source("b"));
  EXPECT_THAT(explain(), IsEmpty()) << "it compiles only in its own build";
  EXPECT_THAT(diff(), ElementsAre(HasSubstr("leaves out new/y/b.cl: ")));
  write("new/y/b.cl", "");
  expect_unread("new/y/b.cl: it is empty");
}

} // namespace
} // namespace spillway
