#include "harness/harness.h"
#include "launch_file/launch_file.h"

namespace spillway {
namespace {

class LaunchFiles : public InFolder {
protected:
  LaunchFiles() { copy(case_file("smooth.cl")); }

  /// The recording that the launch comes to: equal for files that mean the same.
  std::string meaning_of(const fs::path &file) const {
    write_as_recording(read_launch_file(file), "k", Api::opencl, outside / "launch");
    return read_file(outside / "launch");
  }

  std::string with_arguments(const std::string &arguments) const {
    return write("k.toml", "source = 'smooth.cl'\nkernel = 'k'\nglobal = 64\nblock = 8\nargs = [" +
                               arguments + "]\n");
  }

  std::string buffer_of(const std::string &argument) const {
    meaning_of(with_arguments(argument));
    const RecordingFile file(outside / "launch");
    return file.read(file.recording().kernels.at(0).samples.at(0).regions.at(0).contents);
  }

  std::string refusal_of(const std::string &from, const std::string &to) const {
    return error_of({"tune", write("k.toml", replaced(clean, from, to))});
  }

  std::string clean = replaced(read_file(case_file("smooth.toml")), "1048576", "1024");
};

std::string npy(const std::string &header, const std::string &data) {
  return std::string("\x93NUMPY\x01\x00", 8) + encode_integer(header.size(), 2) + header + data;
}

// data/cases/transpose.toml is of version 1. It must mean this in every release.
TEST_F(LaunchFiles, OfVersionOneStillOpen) {
  const LaunchFile launch = read_launch_file(case_file("transpose.toml"));
  EXPECT_EQ(launch.source, case_file("transpose.cu"));
  EXPECT_EQ(launch.kernel, "transpose");
  EXPECT_EQ(launch.geometry, (Geometry{{8, 8, 1}, {32, 32, 1}}));
  ASSERT_EQ(launch.arguments.size(), 3);
  EXPECT_EQ(launch.arguments[1].contents.fill, BufferSpec::random);
  EXPECT_EQ(launch.arguments[1].contents.count, 65536);
  EXPECT_EQ(launch.arguments[2].bytes, encode_integer(256, 4));
}

TEST_F(LaunchFiles, MeanTheSameHoweverTheyAreSavedOrTyped) {
  const std::string expected = meaning_of(write("k.toml", clean));
  write("a folder/my kernel.cl", "");
  for (const fs::path &file :
       {write("crlf.toml", "\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n")),
        write("case.toml",
              replaced(replaced(replaced(clean, "kernel =", "Kernel ="), "\"float\"", "\"FLOAT\""),
                       "random", "Random")),
        write("bare.toml",
              "version = 1\n" + replaced(replaced(clean, "[64]", "64"), "[1024]", "[1_024, 1]")),
        write("a folder/k.toml", replaced(clean, "smooth.cl", "my kernel.cl"))})
    EXPECT_TRUE(meaning_of(file) == expected) << file;
}

TEST_F(LaunchFiles, FillBuffers) {
  EXPECT_EQ(buffer_of("{ buffer = 'short', count = 3, fill = 'iota' }"),
            std::string("\0\0\1\0\2\0", 6));
  EXPECT_EQ(buffer_of("{ buffer = 'float2', count = 1, fill = 'iota' }"),
            encode_float(0, 4) + encode_float(1, 4));
  const std::string dice =
      buffer_of("{ buffer = 'char', count = 500, fill = 'random', range = [1, 7] }");
  EXPECT_THAT(std::set<char>(dice.begin(), dice.end()), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_NE(
      buffer_of("{ buffer = 'char', count = 500, fill = 'random', range = [1, 7], seed = 9 }"),
      dice);
  // The first output of SplitMix64 from state 0, as its authors publish it.
  EXPECT_EQ(random_bits(0, 0), 0xe220a8397b1dcdaf);
}

TEST_F(LaunchFiles, ReadRawAndNumpyData) {
  const std::string data = encode_float(1.5, 4) + encode_float(-2, 4);
  write("data.bin", data);
  write("my data.NPY", npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }\n", data));
  write("columns.npy", npy("{'descr': '<f4', 'fortran_order': True, 'shape': (1, 2), }\n", data));
  EXPECT_EQ(buffer_of("{ buffer = 'float', file = 'data.bin' }"), data);
  EXPECT_EQ(buffer_of("{ buffer = 'float', count = 2, file = 'my data.NPY' }"), data);
  const auto refusal = [&](const std::string &argument) {
    return message_of<InputError>([&] { buffer_of(argument); });
  };
  EXPECT_THAT(refusal("{ buffer = 'double', file = 'my data.NPY' }"),
              HasSubstr("holds <f4, but a buffer of double needs <f8"));
  EXPECT_THAT(refusal("{ buffer = 'float', count = 3, file = 'data.bin' }"),
              HasSubstr("holds 8 bytes of data, but 3 elements of float take 12"));
  EXPECT_THAT(refusal("{ buffer = 'float', file = 'columns.npy' }"), HasSubstr("Fortran order"));
}

TEST_F(LaunchFiles, WithAMistakeNameItsLine) {
  EXPECT_THAT(refusal_of("block =", "blok ="),
              HasSubstr("k.toml:4: unknown key 'blok'; did you mean block?"));
  EXPECT_THAT(refusal_of("block = [64]", ""), HasSubstr("'block' is missing"));
  EXPECT_THAT(refusal_of("[64]", "[100]"), HasSubstr("k.toml:3: 'global' counts threads in all"));
  EXPECT_THAT(refusal_of("[64]", "[0]"),
              HasSubstr("k.toml:4: 'block' must be a whole number from 1"));
  EXPECT_THAT(refusal_of("{ int = 4 }", "{ int = 4.5 }"),
              HasSubstr("k.toml:9: the int must be a whole number"));
  EXPECT_THAT(refusal_of("{ int = 4 }", "{ int = 3000000000 }"), HasSubstr("to 2147483647"));
  EXPECT_THAT(refusal_of("{ int = 4 }", "4"), HasSubstr("k.toml:9: an argument names its type"));
  EXPECT_THAT(refusal_of("\"zero\"", "\"zeros\""), HasSubstr("did you mean zero?"));
  EXPECT_THAT(refusal_of("count = 1024", "count = 999999999999"),
              HasSubstr("k.toml:6: 'count' must be"));
  EXPECT_THAT(refusal_of("smooth.cl", "absent.cl"),
              HasSubstr("k.toml:1: there is no file absent.cl"));
  EXPECT_THAT(refusal_of("args = [", "args = [[["), HasSubstr("not valid TOML"));
  EXPECT_THAT(refusal_of("source", "version = 2\nsource"), HasSubstr("up to version 1"));
}

TEST_F(LaunchFiles, ThatDoNotFitTheirKernelGetOneClearError) {
  EXPECT_THAT(refusal_of("  { int = 4 },\n", ""),
              HasSubstr("'args' has 3 arguments, but smooth takes 4"));
  EXPECT_THAT(refusal_of("{ int = 4 }", "{ long = 4 }"),
              HasSubstr("k.toml:9: argument 4 is one long, but smooth takes `int radius` there"));
  EXPECT_THAT(refusal_of("{ int = 4 }", "{ local = 4 }"), HasSubstr("argument 4 is local memory"));
  EXPECT_THAT(refusal_of("\"float\"", "\"int\""),
              HasSubstr("argument 1 is a buffer of int, but smooth takes `__global float *out`"));
  EXPECT_THAT(refusal_of("\"smooth\"", "\"smoth\""), HasSubstr("did you mean smooth?"));
  write("smooth.cl", "kernel void smooth() { oops; }");
  EXPECT_THAT(refusal_of("[64]", "[32]"), HasSubstr("undeclared identifier 'oops'"));
}

TEST_F(LaunchFiles, GiveCudasHalvesAsHalvesOrAsBits) {
  REQUIRE_TOOL(find_nvcc());
  write("k.cu", "#include <cuda_fp16.h>\n"
                "__global__ void k(half *a, half2 *b) { b[0] = __hmul2(b[0], {a[0], a[1]}); }\n");
  const auto with = [&](const std::string &type) {
    const std::string buffer = R"({ count = 2, fill = "iota", buffer = ")" + type + "\" }";
    const std::string head = "source = 'k.cu'\nkernel = 'k'\nglobal = [1]\nblock = [1]\n";
    return spillway({"profile", "--simulate",
                     write("k.toml", head + "args = [" + buffer + ", " + buffer + "]")})
        .output;
  };
  EXPECT_THAT(with("half"), HasSubstr("verdict"));
  EXPECT_THAT(with("ushort"), HasSubstr("verdict"));
  EXPECT_THAT(with("float"), HasSubstr("argument 1 is a buffer of float"));
}

TEST_F(LaunchFiles, ForCudaAreCheckedWithoutAGpu) {
  REQUIRE_TOOL(find_nvcc());
  copy(case_file("transpose.cu"));
  clean = read_file(case_file("transpose.toml"));
  EXPECT_THAT(refusal_of("{ int = 256 }", "{ float = 256 }"),
              HasSubstr("argument 3 is one float, but transpose takes `int side`"));
  EXPECT_THAT(refusal_of("[32, 32]", "[64, 32]"),
              HasSubstr("'block' has 2048 threads, but transpose takes at most 1024"));
  EXPECT_THAT(refusal_of("\"transpose\"", "\"transpos\""), HasSubstr("did you mean transpose?"));
}

} // namespace
} // namespace spillway
