// Input past the limits, text that looks like code, interrupts, and runs side by side.
#include "harness/harness.h"
#include "support/json.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

#include <future>

namespace spillway {
namespace {

class Hardened : public InFolder {
protected:
  Hardened() { fs::create_directory(temporary); }

  /// The processes that were given this test's temporary folder, or one inside it.
  Strings survivors() const {
    Strings names;
    for (const fs::path &process : fs::directory_iterator("/proc")) try {
        if (read_file(process / "environ").find(temporary) != std::string::npos)
          names.push_back(read_file(process / "comm"));
      } catch (const InputError &) {
        continue; // it is no process, or has ended
      }
    return names;
  }

  void expect_a_clean_stop(const char *signal, int status, const Strings &words) const {
    Strings command{"timeout",
                    "--foreground",
                    "--preserve-status",
                    "--signal",
                    signal,
                    "2",
                    installation_root() / "bin/spillway"};
    append(command, words);
    const Exit exit = run({.arguments = command, .environment = {{"TMPDIR", temporary}}});
    EXPECT_EQ(exit.status, status) << exit.output;
    EXPECT_TRUE(fs::is_empty(temporary)) << words[0];
    EXPECT_THAT(survivors(), IsEmpty()) << words[0];
  }

  std::string temporary = outside / "tmp";
};

std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST_F(Hardened, DeepNestingIsRefusedInEveryFormat) {
  const std::string lists = repeated("[", 100000) + repeated("]", 100000);
  EXPECT_THAT(error_of({"explain", write("compile_commands.json", lists)}),
              HasSubstr("nested more than 32 deep"));
  const std::string report = write("report.json", R"({"kernels": )" + lists + "}");
  EXPECT_THAT(error_of({"diff", report, report}), HasSubstr("nested more than 32 deep"));
  EXPECT_THROW(parse_message_pack(repeated("\x91", 1000000)), InputError);
  EXPECT_EQ(parse_message_pack("\xdd\xff\xff\xff\xff"), nullptr) << "a list of 4 billion";
  EXPECT_THAT(error_of({"tune", write("k.toml", "args = " + lists)}), HasSubstr("depth"));
  EXPECT_THAT(error_of({"tune", write("k.toml", repeated("a.", 400000) + "a = 1")}),
              HasSubstr("more dots"));
}

TEST_F(Hardened, ASlipInTomlNamesItsLine) {
  for (const char *slip : {"args = [,]", "[]", "größe = 1", "kernel = Ψ"})
    EXPECT_THAT(error_of({"tune", write("k.toml", fmt::format("\n{}", slip))}),
                HasSubstr("k.toml:2: not valid TOML"));
}

TEST_F(Hardened, ABinaryWithImpossibleFiguresIsRefused) {
  std::string bytes =
      build(unit_for(case_file("smooth.cl"), {}, Language::opencl), find_target("gfx1100")).bytes;
  const std::string key = ".wavefront_size";
  bytes.at(bytes.find(key) + key.size()) = -1;
  EXPECT_THAT(error_of({"explain", write("k.hsaco", bytes)}), HasSubstr("-1 lanes a wave"));
}

TEST_F(Hardened, AnInterruptLeavesNoFileAndNoProcess) {
  REQUIRE_TOOL(find_nvcc());
  copy(case_file("smooth.cl"));
  copy(case_file("smooth.toml"));
  expect_a_clean_stop("INT", 130, {"tune", "smooth.toml", "--apply"});
  EXPECT_EQ(read_file("smooth.cl"), read_file(case_file("smooth.cl")));
  // A compiler that makes a file, starts a child, and never ends.
  const std::string nvcc = write("bin/nvcc", "#!/bin/sh\ntouch \"$TMPDIR/made\"\nsleep 99\ntrue\n");
  fs::permissions(nvcc, fs::perms::owner_all);
  const std::string slow = "--compiler=" + nvcc;
  const std::string source = case_file("transpose.cu");
  expect_a_clean_stop("INT", 130, {"explain", source, slow});
  expect_a_clean_stop("TERM", 143, {"fit", source, slow, "--target=sm_90", "--max-regs=24"});
  expect_a_clean_stop("HUP", 129, {"record", "-o", "run.rec", "--", "sh", "-c", "sleep 99; true"});
  expect_a_clean_stop("CONT", 2, {"explain", source, slow, "--time-limit=0.5"});
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder)), 3);
}

TEST_F(Hardened, RunsSideBySideShareANewCacheAndStoreAndKeepOddNamesAsText) {
  const fs::path odd = "'); DROP TABLE measurements; -- $(touch ran) `touch ran`";
  for (const char *name : {"smooth.cl", "smooth.toml"})
    write(odd / name, replaced(read_file(case_file(name)), "1048576", "4096"));
  const Strings tune{"tune", odd / "smooth.toml", "--budget", "1", "--store", odd / "store"};
  const Strings explain{"explain", odd / "smooth.cl", "--target", "gfx942"};
  std::vector<std::future<Exit>> runs;
  for (const Strings &words : {explain, explain, tune, tune})
    runs.push_back(std::async(std::launch::async, [=] { return spillway(words); }));
  Strings outputs;
  for (std::future<Exit> &one : runs) {
    const Exit exit = one.get();
    EXPECT_TRUE(exit.ok()) << exit.output;
    outputs.push_back(exit.output);
  }
  EXPECT_EQ(outputs[0], outputs[1]);
  EXPECT_EQ(outputs[0], spillway(explain).output);
  EXPECT_THAT(report(tune).at("kernels").at(0).at("candidates").dump(), HasSubstr("measured"));
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder)), 1);
}

} // namespace
} // namespace spillway
