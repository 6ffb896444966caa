#include "harness/harness.h"
#include "support/output_file.h"

#include <llvm/ADT/ScopeExit.h>

#include <csignal>
#include <fcntl.h>
#include <future>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>

namespace spillway {
namespace {

class OutputFiles : public InFolder {
protected:
  static struct stat status_of(const fs::path &file) {
    struct stat status{};
    stat(file.c_str(), &status);
    return status;
  }

  /// The error of a write that may take no file past 100 bytes.
  static std::string failure_of(const FileTexts &contents) {
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{100, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const llvm::scope_exit restore([&] { setrlimit(RLIMIT_FSIZE, &usual); });
    return message_of<InputError>([&] { write_outputs(contents); });
  }

  size_t files_here() const { return std::distance(fs::directory_iterator(folder), {}); }
};

TEST_F(OutputFiles, KeepTheirOwnerAndMode) {
  fs::permissions(write("a", "a long old text"), fs::perms(0640));
  if (geteuid() == 0) ASSERT_EQ(chown("a", 1234, 4321), 0);
  const struct stat before = status_of("a");
  write_output("a", "new");
  EXPECT_EQ(read_file("a"), "new");
  const struct stat after = status_of("a");
  EXPECT_EQ(std::tie(after.st_uid, after.st_gid, after.st_mode),
            std::tie(before.st_uid, before.st_gid, before.st_mode));
  EXPECT_EQ(files_here(), 1);
}

TEST_F(OutputFiles, KeepTheirExtendedAttributes) {
  if (setxattr(write("a", "old").c_str(), "user.note", "x", 1, 0) != 0)
    GTEST_SKIP() << "this file system has none";
  write_output("a", "new");
  char value = 0;
  getxattr("a", "user.note", &value, 1);
  EXPECT_EQ(value, 'x');
}

TEST_F(OutputFiles, AreWrittenThroughLinks) {
  fs::create_hard_link(write("a", "a long old text"), "hard");
  fs::create_symlink("a", "soft");
  fs::create_symlink("absent", "dangling");
  write_output("soft", "new");
  write_output("dangling", "made");
  EXPECT_EQ(read_file("hard"), "new");
  EXPECT_EQ(read_file("absent"), "made");
  EXPECT_TRUE(fs::is_symlink("soft") && fs::is_symlink("dangling"));
}

TEST_F(OutputFiles, AllStayWholeWhenOneCannotBeWritten) {
  const std::string old(200, 'o');
  fs::create_hard_link(write("a", "linked and old"), "a2");
  write("b", "old");
  fs::create_hard_link(write("linked", old), "linked2");
  write("plain", old);
  const auto written = fs::last_write_time("a");
  for (const std::string last : {"linked", "plain", "unmade"})
    for (const size_t size : {150, 300}) {
      EXPECT_EQ(failure_of({{"a", "new"}, {"b", "new"}, {last, std::string(size, 'n')}}),
                "cannot write " + last + ": File too large");
      EXPECT_EQ(read_file("a") + read_file("b"), "linked and oldold");
      EXPECT_EQ(read_file("linked") + read_file("plain"), old + old);
    }
  EXPECT_EQ(fs::last_write_time("a"), written);
  EXPECT_EQ(files_here(), 6);
}

TEST_F(OutputFiles, ThatAreStreamsTakeTheBytes) {
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  const std::string large(1 << 20, 'x');
  auto piped = std::async(std::launch::async, [] { return read_file("pipe"); });
  move_to_output(write("made", large), "pipe");
  EXPECT_EQ(piped.get(), large);
  EXPECT_TRUE(fs::is_fifo("pipe"));

  const int log = open(write("log", "first, ").c_str(), O_WRONLY | O_APPEND);
  write_output(fmt::format("/dev/fd/{}", log), "second");
  close(log);
  EXPECT_EQ(read_file("log"), "first, second");
  EXPECT_EQ(message_of<InputError>([] { write_output("/dev/full", "x"); }),
            "cannot write /dev/full: No space left on device");
}

class Overwrites : public InFolder {
protected:
  Overwrites() {
    write("k.cl", "#include \"table\"\n#define NAME \"more\"\n#include NAME\n"
                  "__kernel void k(__global float *p) { p[get_global_id(0)] += N; }\n");
    write("table", "#define N 1\n");
    write("more", "\n");
    write("data.bin", std::string(256, '\0'));
    write("k.toml", "source = 'k.cl'\nkernel = 'k'\nglobal = 64\nblock = 64\n"
                    "args = [{ buffer = 'float', file = 'data.bin' }]\n");
  }

  /// The last argument names the file.
  static void expect_kept(const Strings &arguments, const std::string &role) {
    SCOPED_TRACE(join(arguments, " "));
    const std::string before = read_file(arguments.back());
    EXPECT_THAT(error_of(arguments), testing::ContainsRegex("would be overwritten.*" + role));
    EXPECT_EQ(read_file(arguments.back()), before);
  }
};

TEST_F(Overwrites, OfSourcesInAnyLanguageAreRefused) {
  for (const char *name :
       {"a.cpp", "a.PY", "a.f90", "a.rs", "a.frag", "Makefile", "CMakeLists.txt"})
    expect_kept({"explain", "k.cl", "-o", write(name, "mine")}, "a source");
  expect_kept({"explain", "k.cl", "-o", write("script", "#!/bin/sh\n")}, "a source");
  expect_kept({"doctor", "-o", "a.cpp"}, "a source");
  fs::create_symlink("a.rs", "soft");
  fs::create_hard_link("a.f90", "hard");
  expect_kept({"fit", "k.cl", "--patch", "soft"}, "a.rs, a source");
  expect_kept({"fit", "k.cl", "--binary", "hard"}, "a.f90, a source");
}

TEST_F(Overwrites, OfInputsAreRefusedByAnyName) {
  REQUIRE_TOOL(find_clang());
  fs::create_hard_link("data.bin", "hard");
  write("options", "-DM=1");
  write("db.json", R"([{"directory": ".", "file": "host", "command": "cc -c host"}])");
  write("host", "int main() {}");
  write("bin/k", "\177ELF\2\1");
  for (const Strings &arguments : std::vector<Strings>{
           {"explain", "k.cl", "-o", "../work/table"},
           {"explain", "k.cl", "-o", "more"},
           {"explain", "k.cl", "--flags", "@options", "-o", "options"},
           {"explain", "-p", "db.json", "-o", "db.json"},
           {"explain", "-p", "db.json", "-o", "host"},
           {"explain", "bin", "-o", "bin/k"},
           {"diff", "k.cl", "k.cl", "-o", "table"},
           {"fit", "k.cl", "--target", "gfx942", "--max-regs", "64", "--patch", "table"},
           {"profile", "k.toml", "-o", "hard"},
           {"tune", "k.toml", "--t4", "data.bin"},
           {"tune", "k.toml", "--store", "table"},
           {"verify", "-o", "options", "--", "cat", "options"},
           {"record", "-o", "hard", "--", "cat", "data.bin"}})
    expect_kept(arguments, "an input");
  EXPECT_THAT(error_of({"profile", "-o", "hard", "--", "true", "--in=data.bin"}),
              HasSubstr("it is data.bin, an input"));
}

TEST_F(Overwrites, OfOneOutputByAnotherAreRefused) {
  fs::create_symlink("out", "soft");
  EXPECT_THAT(error_of({"fit", "k.cl", "--patch", "out", "-o", "soft"}),
              HasSubstr("another output"));
  EXPECT_THAT(error_of({"tune", "k.toml", "--t4", "out", "--store", "./out"}),
              HasSubstr("another output"));
  EXPECT_FALSE(fs::exists("out"));
}

TEST_F(Overwrites, OfEarlierOutputsAndOfStreamsGoAhead) {
  REQUIRE_TOOL(find_clang());
  Strings names{"report.json", "/dev/null", "/dev/stdout"};
  if (setxattr("more", "user.note", "x", 1, 0) == 0) names.emplace_back("listing.s");
  for (const std::string &name : names)
    for (int time = 0; time < 2; ++time)
      EXPECT_TRUE(spillway({"explain", ".", "--summary", "-o", name}).ok()) << name;
  EXPECT_TRUE(spillway({"fit", "k.cl", "--target", "gfx942", "--max-regs", "64", "--patch",
                        "/dev/null", "-o", "/dev/null"})
                  .ok());
  expect_kept({"explain", "k.cl", "-o", write("listing.s", "edited")}, "a source");
}

class RecordingsOnDisk : public OutputFiles {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    write("smooth.cl", read_file(case_file("smooth.cl")));
    must_run({*find_clang().path, "-w", "-ffp-contract=off", "-o", "host",
              project_file("tests/data/programs/smooth_host.c"), "-lOpenCL"});
  }

  static Exit record(const std::string &output) {
    return spillway({"record", "-o", output, "--", "./host", "1"});
  }
};

TEST_F(RecordingsOnDisk, ArePrivateAndKeepLinksAndSurviveAFailure) {
  fs::create_symlink("run.rec", "soft");
  EXPECT_THAT(record("soft").output, HasSubstr("Wrote soft"));
  EXPECT_TRUE(fs::is_symlink("soft"));
  EXPECT_EQ(fs::status("run.rec").permissions(), fs::perms(0600));

  fs::create_hard_link(write("run.rec", "old"), "hard");
  EXPECT_TRUE(record("run.rec").ok());
  EXPECT_EQ(RecordingFile("hard").recording().kernels.at(0).symbol, "smooth");

  // The link takes the place of a full disk.
  const std::string before = read_file("run.rec");
  EXPECT_THAT(
      error_of({"record", "-o", "run.rec", "--", "sh", "-c",
                R"(ln -s /dev/full "$SPILLWAY_RECORD_FOLDER/$$-opencl.rec"; exec ./host 1)"}),
      testing::ContainsRegex("cannot record to run.rec: .*No space left on device"));
  EXPECT_TRUE(read_file("run.rec") == before);
}

} // namespace
} // namespace spillway
