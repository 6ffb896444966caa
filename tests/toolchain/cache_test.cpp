// The compile cache must give what the compiler would give now. The kernel's name shows which text
// was compiled, and a wrapper counts the compiles.
#include "harness/harness.h"
#include "support/cache.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

namespace spillway {
namespace {

class Cache : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    fs::current_path(write("my été/k.cl", "#include \"sub/name.h\"\n" + kernel).parent_path());
    name("late/sub/name.h", "old");
    wrap("");
  }

  void name(const fs::path &header, const std::string &kernel_name) const {
    write("my été" / header, "#define NAME " + kernel_name + "\n");
  }
  /// `then` runs once the compiler has read the files.
  void wrap(const std::string &then, const std::string &options = "") const {
    write("my été/calls", "");
    fs::permissions(write("my été/clang", fmt::format("#!/bin/sh\necho >>calls\n{} {} \"$@\"\n{}\n",
                                                      find_clang().path->string(), options, then)),
                    fs::perms::owner_all);
  }
  static std::string compiled(const Strings &options = {"-Iearly", "-Ilate"}) {
    const Unit unit =
        unit_for("k.cl", {.arguments = options, .compiler = "./clang"}, Language::opencl);
    return build(unit, find_target("gfx942")).binary.kernels.at(0).name;
  }
  static size_t calls() { return read_file("calls").size(); }

  const std::string kernel = "kernel void NAME(global int *p) { *p = 1; }\n";
};

TEST_F(Cache, AnEntryOutlastsWhatNoCompilerSees) {
  EXPECT_EQ(compiled(), "old");
  name("early/sub/other.h", "other");
  name("late/sub/name.h", "old");
  setenv("MAKEFLAGS", "-j8", 1);
  EXPECT_EQ(compiled(), "old");
  EXPECT_EQ(calls(), 1);
}

TEST_F(Cache, AHeaderThatIsAddedEarlierOnThePathIsRead) {
  EXPECT_EQ(compiled(), "old");
  name("early/sub/name.h", "earlier");
  EXPECT_EQ(compiled(), "earlier");
  name("sub/name.h", "beside");
  EXPECT_EQ(compiled(), "beside");
  fs::remove("sub/name.h");
  EXPECT_EQ(compiled(), "earlier");

  const Strings quoted{"-iquote", "quoted", "-Iearly"};
  EXPECT_EQ(compiled(quoted), "earlier");
  name("quoted/sub/name.h", "quoted");
  EXPECT_EQ(compiled(quoted), "quoted");
}

TEST_F(Cache, SoIsOneThatAMacroNamesOrATestLooksFor) {
  write("my été/k.cl",
        "#define HEADER <sub/name.h>\n#include HEADER\n#if __has_include(<extra.h>)\n"
        "#undef NAME\n#define NAME extra\n#endif\n" +
            kernel);
  EXPECT_EQ(compiled(), "old");
  name("early/sub/name.h", "earlier");
  EXPECT_EQ(compiled(), "earlier");
  write("my été/late/extra.h", "");
  EXPECT_EQ(compiled(), "extra");
}

TEST_F(Cache, LinksAreFollowedAsTheyLeadNow) {
  name("one/name.h", "one");
  name("two/name.h", "two");
  fs::create_directory_symlink("one", "sub");
  EXPECT_EQ(compiled(), "one");
  fs::remove("sub");
  fs::create_directory_symlink("two", "sub");
  EXPECT_EQ(compiled(), "two");
}

TEST_F(Cache, WhatChangesDuringACompileIsCompiledAgain) {
  name("one/name.h", "one");
  name("two/name.h", "two");
  fs::create_directory_symlink("one", "sub");
  wrap("[ -e done ] || ln -sfn two sub; touch done");
  EXPECT_EQ(compiled(), "one");
  EXPECT_EQ(compiled(), "two");

  // With its size and its time of modification kept.
  wrap("[ -e was ] || { cp -p sub/name.h was; sed -i s/two/new/ sub/name.h; touch -r was "
       "sub/name.h; }");
  EXPECT_EQ(compiled(), "two");
  EXPECT_EQ(compiled(), "new");

  fs::remove("sub");
  wrap("mkdir -p early/sub; cp one/name.h early/sub");
  EXPECT_EQ(compiled(), "old");
  EXPECT_EQ(compiled(), "one");
}

TEST_F(Cache, TheEnvironmentCountsWhereACompilerOrItsWrapperReadsIt) {
  name("early/sub/name.h", "earlier");
  for (const auto &[variable, option] : {std::pair{"CPATH", ""}, {"MY_FOLDER", "-I$MY_FOLDER"}}) {
    wrap("", option);
    setenv(variable, "late", 1);
    EXPECT_EQ(compiled({}), "old");
    setenv(variable, "early", 1);
    EXPECT_EQ(compiled({}), "earlier");
    unsetenv(variable);
  }
}

TEST_F(Cache, AFileThatAnOptionNamesCountsAndTheClockIsNeverCached) {
  write("my été/k.cl", kernel);
  for (const std::string wanted : {"first", "second"}) {
    write("my été/my.cfg", "-DNAME=" + wanted);
    EXPECT_EQ(compiled({"--config=./my.cfg"}), wanted);
  }
  write("my été/k.cl", "constant char built[] = __TIME__;\n" + kernel);
  compiled();
  compiled();
  EXPECT_EQ(calls(), 4);
}

TEST_F(Cache, NvccsFlagsFromTheEnvironmentReachTheCompilerAndTheParser) {
  REQUIRE_TOOL(find_nvcc());
  write("my été/k.cu", "#include <sub/name.h>\n__global__ void NAME(char *p) { *p = *TEXT; }\n");
  name("my folder/sub/name.h", "first");
  const Unit unit = unit_for("k.cu", {.arguments = {"-Ilate"}}, Language::cuda);
  const Target target = find_target("sm_90");
  setenv("NVCC_APPEND_FLAGS", R"(-DTEXT="a b" -I"my folder" -arch=sm_80)", 1);
  EXPECT_EQ(build(unit, target).binary.kernels.at(0).name, "old");
  setenv("NVCC_PREPEND_FLAGS", R"(-I"my folder")", 1);
  EXPECT_EQ(build(unit, target).binary.kernels.at(0).name, "first");
  const SourceModel model = read_source_model(unit, target);
  EXPECT_EQ(model.first_error, "");
  EXPECT_EQ(model.kernels.at(0).identifier, "first");
  unsetenv("NVCC_APPEND_FLAGS");
  unsetenv("NVCC_PREPEND_FLAGS");
}

TEST_F(Cache, ADamagedEntryIsAMissAndAllArePrivate) {
  const std::string bytes("some\0\xff", 6);
  fs::create_directories(outside / "cache/spillway");
  fs::permissions(outside / "cache/spillway", fs::perms::all);
  store_cached("key", {bytes});
  EXPECT_THAT(load_cached("key").value().outputs, ElementsAre(bytes));
  EXPECT_FALSE(load_cached("another key"));
  EXPECT_EQ(fs::status(outside / "cache/spillway").permissions(), fs::perms::owner_all);

  const auto entries = fs::directory_iterator(cache_home() / "v2");
  const fs::path file = *std::ranges::find_if(entries, [](const fs::directory_entry &entry) {
    return entry.path().filename().string().starts_with("llvmcache-");
  });
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  const std::string whole = read_file(file);
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string &damaged : {changed, whole.substr(0, i)}) {
      write_file(file, damaged);
      EXPECT_FALSE(load_cached("key")) << i;
    }
  }
}

} // namespace
} // namespace spillway
