#include "harness/harness.h"
#include "ir/ptx.h"
#include "launch_file/data_file.h"
#include "launch_file/launch_file.h"
#include "machine/disassembly.h"
#include "profile/launch_limits.h"
#include "support/escapes.h"
#include "support/interrupt.h"
#include "support/unified_diff.h"
#include "toolchain/remarks.h"

#include <nlohmann/json.hpp>

#include <csignal>
#include <thread>

namespace spillway {
namespace {

using namespace std::string_literals;

class Paths : public InFolder {};

TEST_F(Paths, AreReadAsCompilersEscapeThem) {
  const std::string odd = "/josé 日本/a\\b\t\"c\"1.cu";
  const std::string literal = c_string_literal(odd);
  EXPECT_EQ(c_unescaped(literal.substr(1, literal.size() - 2)), odd);
  const std::string ptx = ".entry k()\n{\n.loc 1 2 3\nret;\n}\n.file 1 \"/jos\\303\\251/k.cu\"\n";
  EXPECT_EQ(parse_ptx(ptx).at("k").at(0).locations.at(0).file, "/josé/k.cu");
  for (const auto &[spelled, path] :
       std::map<std::string, std::string>{{"k.cl", "k.cl"},
                                          {"'l''a {1}/k.cl'", "l'a {1}/k.cl"},
                                          {R"("é\_/k.cl")", "é\u00a0/k.cl"}})
    EXPECT_EQ(unroll_decisions_of_clang("--- !Passed\nName: FullyUnrolled\nDebugLoc: { File: " +
                                        spelled + ", \n   Line: 3, Column: 5 }\nFunction: k\n")
                  .at(0)
                  .loop,
              (Location{path, 3, 5}));
}

TEST_F(Paths, WithAccentsLeadFromACubinToItsSource) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  const fs::path source = write("josé 日本/k.cu", "__global__ void k(float *v) {\n"
                                                  "  float held = v[threadIdx.x];\n"
                                                  "  v[threadIdx.x] = held * 0.3 + v[0];\n}\n");
  must_run({*find_nvcc().path, "-arch=sm_90", "-cubin", "-lineinfo", source});
  EXPECT_TRUE(contains(files_in_line_table(read_file("k.cubin")), source));
  EXPECT_THAT(spillway({"explain", "k.cubin", "--format", "gcc"}).output,
              testing::ContainsRegex("josé 日本/k.cu:3:.*fp64-promotion"));
}

struct Compiler {
  const char *name;
  Tool (*find)();
  const char *source;
  Strings options;
};

class AccentedPaths : public InFolder, public testing::WithParamInterface<Compiler> {};

TEST_P(AccentedPaths, OfTheSourceAndOfTmpdirLeaveTheKernelItsPlace) {
  REQUIRE_TOOL(GetParam().find());
  const fs::path name = fs::path("josé 日本") / GetParam().source;
  write("josé 日本/é.cu", "__attribute__((global)) void k(float *p) { *p = 1; }");
  write("josé 日本/é.cl", "__kernel void k(__global float *p) { *p = 1; }");
  write("josé 日本/é.hlsl", "RWBuffer<float> p; [numthreads(64, 1, 1)] void k() { p[0] = 1; }");
  Strings arguments{"explain", name, "--format", "json"};
  append(arguments, GetParam().options);
  const Exit exit = spillway(arguments, {{"TMPDIR", folder / name.parent_path()}});
  ASSERT_TRUE(exit.ok()) << exit.output;
  EXPECT_EQ(nlohmann::json::parse(exit.output).at("kernels").at(0).at("file"), name.string());
}

INSTANTIATE_TEST_SUITE_P(
    , AccentedPaths,
    testing::Values(Compiler{"ClangForNvidia", find_nvcc, "é.cu", {"--compiler", "clang-22"}},
                    Compiler{"Ocloc", find_ocloc, "é.cl", {"--target", "dg2"}},
                    Compiler{"Glslang", find_radv, "é.hlsl"}),
    [](const auto &row) { return row.param.name; });

TEST_F(Paths, InAPatchAreTakenByPatch) {
  for (const char *name : {"josé 日本/k é.cl", "tab\t.cl"}) {
    const fs::path file = write(name, "old\n");
    apply(unified_diff({{file, "old\n"}}, {{{file, 0, 3}, "new"}}).text);
    EXPECT_EQ(read_file(file), "new\n");
  }
}

std::string npy(const std::string &descr, const std::string &shape, size_t bytes,
                char version = 1) {
  const std::string header =
      "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + encode_integer(header.size(), version == 1 ? 2 : 4) +
         header + std::string(bytes, '\1');
}

/// The bytes of data, or the refusal.
std::string verdict_on(const fs::path &name, const std::string &bytes,
                       const char *type = "float") try {
  return std::to_string(bytes.size() - data_offset(name, bytes, *find_element_type(type)));
} catch (const InputError &error) {
  return error.what();
}

TEST(DataFiles, OfNumPyAreHeldToTheirHeader) {
  for (const char version : {1, 2, 3})
    EXPECT_EQ(verdict_on("a.NPY", npy("<f4", "(2, 3)", 24, version)), "24");
  EXPECT_EQ(verdict_on("a.bin", npy("<f4", "()", 4)), "4");
  EXPECT_EQ(verdict_on("a.npy", npy("<u1", "(5L,)", 5), "uchar"), "5");
  EXPECT_EQ(verdict_on("a.npy", npy("<f4", "(4,)", 8)),
            "a.npy is cut short: its shape takes 16 bytes, and it holds 8");
  EXPECT_THAT(verdict_on("a.npy", npy("<f4", "(4,)", 20)), HasSubstr("bytes past its array"));
  EXPECT_THAT(verdict_on("a.npy", npy(">f4", "(4,)", 16)), HasSubstr("big-endian"));
  EXPECT_THAT(verdict_on("a.npy", npy("<f4", "(4,)", 16, 4)), HasSubstr("version 4"));
  EXPECT_THAT(verdict_on("a.npy", npy("<f4", "(x,)", 16)), HasSubstr("damaged header"));
  const std::string whole = npy("<f4", "(1,)", 4);
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THAT(verdict_on("a.npy", whole.substr(0, size)), HasSubstr("a.npy is cut short"));
}

TEST(DataFiles, OfOtherFormatsAreRefusedByNameOrByContents) {
  const std::string zeros(16, '\0');
  EXPECT_THAT(verdict_on("a.NPZ", zeros), HasSubstr("a.NPZ is a NumPy archive"));
  EXPECT_THAT(verdict_on("a.Csv", "1,2\n", "uchar"), HasSubstr("a table in text"));
  EXPECT_THAT(verdict_on("a.bin", "PK\3\4" + zeros), HasSubstr("an archive"));
  EXPECT_THAT(verdict_on("a.dat", "\x89HDF" + zeros), HasSubstr("HDF5"));
  for (const std::string &text : {"1.0\n2.0\n"s, "\xEF\xBB\xBFhöhe;x\r\n1,5;2\r\n"s,
                                  "\xff\xfe"
                                  "1\0\n\0"s})
    EXPECT_THAT(verdict_on("a.dat", text), HasSubstr("a.dat is text"));
  EXPECT_THAT(verdict_on("a.txt", "1 2 3\n", "uchar"), HasSubstr("numbers in text"));
  EXPECT_EQ(verdict_on("a.txt", "some words\n", "char"), "11");
  EXPECT_EQ(verdict_on("a.bin", "AAAAAAAA"), "8");
  EXPECT_EQ(verdict_on("a.bin", encode_float(0.01, 4)), "4");
}

class Launches : public InFolder {
protected:
  fs::path with_argument(const std::string &argument) const {
    write("k.cl", "__kernel void k(__global float *p) { p[get_global_id(0)] += 1; }\n");
    return write("k.toml", "source = 'k.cl'\nkernel = 'k'\nglobal = 64\nblock = 64\nargs = [" +
                               argument + "]\n");
  }

  std::string refusal_of(const std::string &argument) const {
    return message_of<InputError>([&] { read_launch_file(with_argument(argument)); });
  }
};

TEST_F(Launches, TakeAnyFileAsRawBytesOnlyWhenTold) {
  write("a.csv", "1,2,3,4\n");
  EXPECT_THAT(refusal_of("{ buffer = 'float', file = 'a.csv' }"), HasSubstr("k.toml:5: a.csv is"));
  EXPECT_EQ(read_launch_file(with_argument("{ buffer = 'float', file = 'a.csv', raw = true }"))
                .arguments.at(0)
                .contents.count,
            2);
  write("a.bin", std::string(10, '\0'));
  EXPECT_THAT(refusal_of("{ buffer = 'float', file = 'a.bin' }"),
              HasSubstr("no multiple of the 4"));
}

TEST_F(Launches, PastALimitAreRefusedBeforeTheirDataIsMade) {
  const std::string largest = "{ buffer = 'float', count = 34359738368, fill = 'random' }";
  EXPECT_THAT(error_of({"profile", with_argument(largest)}),
              HasSubstr("k.toml: its buffers take 128.0 GiB, and a simulation on the CPU takes at "
                        "most 16 GiB"));
  EXPECT_THAT(error_of({"profile", with_argument("{ local = 1000000 }")}),
              HasSubstr("'local' is 1000000 bytes in all"));
  const LaunchFile launch = read_launch_file(with_argument(largest));
  EXPECT_THAT(message_of<InputError>([&] {
                require_room_on({.name = "a GPU", .memory_bytes = uint64_t{80} << 30}, launch);
              }),
              HasSubstr("a GPU has 80.0 GiB"));
}

TEST_F(Launches, StopMakingDataAtASignal) {
  const LaunchFile launch =
      read_launch_file(with_argument("{ buffer = 'float', count = 1000000000, fill = 'random' }"));
  const auto stops = [&] {
    catch_interrupts();
    std::raise(SIGTERM);
    try {
      write_as_recording(launch, "k", Api::opencl, "launch");
    } catch (const Interrupted &) {
      _exit(0);
    }
  };
  EXPECT_EXIT(stops(), testing::ExitedWithCode(0), "");
}

TEST(Signals, ThatComeTogetherAsFromTimeoutAreOneAndALaterOneKills) {
  const auto two_signals = [](std::chrono::milliseconds apart) {
    catch_interrupts();
    std::raise(SIGTERM);
    std::this_thread::sleep_for(apart);
    std::raise(SIGTERM);
    try {
      check_interrupt();
    } catch (const Interrupted &) {
      _exit(0);
    }
  };
  EXPECT_EXIT(two_signals({}), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(two_signals(std::chrono::milliseconds(1100)), testing::KilledBySignal(SIGTERM), "");
}

TEST(ControlCharacters, AreShownAsEscapesAndOwnColoursStay) {
  EXPECT_EQ(printable("\033[31m\a\r\177\u009b\xe2\x80\xae\x9b\xe9 é日\t\r\n"),
            R"(\u001b[31m\u0007\u000d\u007f\u009b\u202e\x9b\xe9)"
            " é日\t\r\n");
  EXPECT_EQ(printable(colour_mark("31") + "\033[31m"), "\033[31m\\u001b[31m");
  EXPECT_EQ(without_colours("\033[01;31m\033[Kerror\033[0m \033[2J"), "error \033[2J");
}

class Terminal : public InFolder {};

TEST_F(Terminal, GetsNoControlCharacterFromASourceOrAName) {
  REQUIRE_TOOL(find_clang());
  const std::string controls = "\033[35m\a\u009b\xe2\x80\xae";
  const std::string name = "k" + controls + ".cl";
  write(name, "__kernel void k(__global float *p) { p[get_global_id(0)] *= 0.3; } // \xe9" +
                  controls + "\n");
  const auto expect_clean = [](const std::string &output) {
    EXPECT_THAT(output, HasSubstr("u202e"));
    for (const char *control : {"\033[35m", "\a", "\u009b", "\xe2\x80\xae"})
      EXPECT_THAT(output, Not(HasSubstr(control)));
  };
  for (const char *format : {"text", "gcc", "markdown", "json"})
    expect_clean(
        spillway({"explain", name, "--asm", "--color", "always", "--format", format}).output);
  const auto finding = report({"explain", name}).at("kernels").at(0).at("findings").at(0);
  EXPECT_EQ(finding.at("file"), name);
  expect_clean(error_of({"explain", write(name, "#error " + controls)}));
}

class DamagedFiles : public InFolder {};

TEST_F(DamagedFiles, AreNamedWithTheCause) {
  REQUIRE_TOOL(find_clang());
  write("k.cl", "__kernel void k(__global float *p) { *p = 1; }");
  spillway({"fit", "k.cl", "--target", "gfx942", "--max-regs", "64", "--binary", "k.hsaco"});
  const std::string binary = read_file("k.hsaco");
  write("cut.hsaco", binary.substr(0, binary.size() / 2));
  write("odd.hsaco", replaced(binary, ".vgpr_count", ".vgpr_xxxxx"));
  write("cut.a", "!<arch>\nk.o/");
  write("deep.json", std::string(99, '[') + std::string(99, ']'));
  for (const auto &[file, cause] : std::map<std::string, std::string>{{"cut.hsaco", "damaged"},
                                                                      {"odd.hsaco", "metadata"},
                                                                      {"cut.a", "damaged archive"},
                                                                      {"deep.json", "nested"}})
    EXPECT_THAT(error_of({"explain", file}),
                testing::ContainsRegex(fmt::format("{}: .*{}", file, cause)));
}

} // namespace
} // namespace spillway
