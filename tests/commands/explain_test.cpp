#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class Explain : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  }

  json kernel(Strings arguments) const {
    arguments.insert(arguments.begin(), "explain");
    return report(arguments).at("kernels").at(0);
  }

  /// The text of one source line's code, and a check that the listing loses no instruction.
  static std::string code_of_line(const json &explained, int line, const char *level) {
    std::string text;
    size_t listed = 0;
    for (const json &entry : explained.at("listing")) {
      listed += entry.at("machine").size();
      if (entry.at("line") == line) text += entry.at(level).dump();
    }
    EXPECT_EQ(listed, explained.at("instructions"));
    return text;
  }
};

TEST_F(Explain, JsonHasTheFieldsThatScriptsRelyOn) {
  const json all =
      report({"explain", case_file("filter_bank.cl"), "--target", "gfx1100", "--target", "GFX942"});
  EXPECT_EQ(all.at("schema"), 1);
  const json &first = all.at("kernels").at(0);
  EXPECT_EQ(first.at("name"), "filter_bank");
  EXPECT_EQ(first.at("symbol"), "filter_bank");
  EXPECT_EQ(first.at("target"), "gfx1100");
  EXPECT_EQ(
      first.at("resources"),
      R"({"registers": 202, "scalar_registers": 18, "shared_bytes": 0, "stack_bytes": 0, "spill_bytes": 0})"_json);
  EXPECT_EQ(
      first.at("occupancy"),
      R"({"waves": 7, "max_waves": 16, "limiter": "registers", "next": {"waves": 8, "registers": 192},
                                       "block": [256, 1, 1], "block_from": "assumed", "dynamic_shared_bytes": 0})"_json);
  EXPECT_EQ(all.at("kernels").at(1).at("occupancy").at("waves"), 2);
}

TEST_F(Explain, TextSaysWhatMustGoAndIsColouredOnlyOnRequestOrOnATerminal) {
  const Strings command{"explain", case_file("filter_bank.cu"), "--target", "sm_90"};
  const std::string text = spillway(command).output;
  EXPECT_THAT(
      text,
      HasSubstr(
          "filter_bank  sm_90  128 registers, no spills, 16 of 64 warps (limited by registers)"));
  EXPECT_THAT(text, HasSubstr("80 registers (48 fewer) would give 24 warps"));
  EXPECT_THAT(text, Not(HasSubstr("\033[")));
  Strings coloured = command;
  append(coloured, {"--color", "always"});
  EXPECT_THAT(spillway(coloured).output, HasSubstr("\033[1mfilter_bank"));
}

TEST_F(Explain, ListsSourceBesidePtxAndSass) {
  REQUIRE_TOOL(find_nvdisasm());
  write("k.cu", "__device__ float half_of(float *x) { return __ldg(x) * 0.5f; }\n"
                "__global__ void k(float *v) {\n"
                "  __syncthreads();\n"
                "  v[0] = __shfl_xor_sync(~0u, half_of(v + threadIdx.x), 1);\n"
                "}\n");
  const json explained = kernel({"k.cu", "--asm"});
  EXPECT_THAT(code_of_line(explained, 1, "ir"), HasSubstr("ld.global.nc"));
  EXPECT_THAT(code_of_line(explained, 1, "machine"), HasSubstr("FMUL"));
  EXPECT_THAT(code_of_line(explained, 3, "ir"), HasSubstr("bar.sync"));
  EXPECT_THAT(code_of_line(explained, 3, "machine"), HasSubstr("BAR.SYNC"));
  EXPECT_THAT(code_of_line(explained, 4, "ir"), HasSubstr("shfl.sync"));
  EXPECT_THAT(code_of_line(explained, 4, "machine"), HasSubstr("SHFL"));
}

TEST_F(Explain, ListsSourceBesideLlvmIrAndAmdCode) {
  const json explained = kernel({case_file("barriers.cl"), "--asm", "--kernel", "*group"});
  EXPECT_EQ(explained.at("name"), "guard_per_group");
  EXPECT_THAT(code_of_line(explained, 15, "ir"), HasSubstr("llvm.amdgcn.s.barrier"));
  EXPECT_THAT(code_of_line(explained, 15, "machine"), HasSubstr("s_barrier"));
  EXPECT_THAT(code_of_line(explained, 16, "machine"), HasSubstr("global_store_b32"));
}

TEST_F(Explain, TakesHipAndCudaForAmd) {
  REQUIRE_TOOL(find_hip());
  write("k.hip", "#include <hip/hip_runtime.h>\n" + read_file(case_file("transpose.cu")) +
                     "void go() { hipLaunchKernelGGL(transpose, dim3(8, 8), dim3(32, 16), 0, 0, "
                     "nullptr, nullptr, 256); }\n");
  const json all = report({"explain", "k.hip", "--target", "gfx90a,gfx1201", "--asm"});
  ASSERT_EQ(all.at("kernels").size(), 2);
  for (const json &explained : all.at("kernels")) {
    EXPECT_EQ(explained.at("name"), "transpose");
    EXPECT_EQ(explained.at("resources").at("shared_bytes"), 4096);
    EXPECT_EQ(explained.at("occupancy").at("block"), json({32, 16, 1}));
    EXPECT_THAT(code_of_line(explained, 7, "machine"), HasSubstr("s_barrier"));
  }
  EXPECT_EQ(kernel({write("k.cu", replaced(read_file(case_file("transpose.cu")), "1024", "512")),
                    "--target", "gfx942"})
                .at("occupancy")
                .at("block"),
            json({512, 1, 1}));
}

TEST_F(Explain, TakesTheBlockFromTheLaunchOnlyWhenItCannotChange) {
  write("k.cu", R"(
    __global__ void fixed() {}
    __global__ void changed() {}
    template <int N> __global__ void sized() {}
    void go(int n) {
      int side = 8;
      dim3 block(2 * side, side), other(64);
      other.x = n;
      fixed<<<n, block, 20000>>>();
      changed<<<n, other, n>>>();
      sized<96><<<n, 96>>>();
    })");
  const json all = report({"explain", "k.cu"}).at("kernels");
  EXPECT_EQ(all.at(0).at("occupancy").at("block_from"), "assumed");
  EXPECT_THAT(all.at(0).at("notes").dump(), HasSubstr("--shared"));
  EXPECT_EQ(all.at(1).at("occupancy").at("block"), json({16, 8, 1}));
  EXPECT_EQ(all.at(1).at("occupancy").at("limiter"), "shared_memory");
  EXPECT_EQ(all.at(2).at("name"), "sized<96>");
  EXPECT_EQ(all.at(2).at("occupancy").at("block"), json({96, 1, 1}));
  EXPECT_EQ(kernel({"k.cu", "--kernel", "fixed", "--block", "32,2"}).at("occupancy").at("block"),
            json({32, 2, 1}));
}

TEST_F(Explain, AFileSavedAnotherWayGivesTheSameFigures) {
  for (const std::string name : {"transpose.cu", "barriers.cl"}) {
    const json clean = kernel({case_file(name), "--asm"});
    const fs::path odd = write(fs::path("my $(touch made) `touch made` folder, 2") /
                                   (name == "transpose.cu" ? "A $B.CU" : "A $B.CL"),
                               "\xEF\xBB\xBF" + replaced(read_file(case_file(name)), "\n", "\r\n"));
    const json saved = kernel({odd, "--asm", "-I", odd.parent_path(), "-DTEXT=\"$(touch made)\""});
    EXPECT_EQ(saved.at("resources"), clean.at("resources"));
    EXPECT_EQ(saved.at("listing").at(1).at("source"), clean.at("listing").at(1).at("source"));
    EXPECT_EQ(saved.at("listing").at(1).at("machine"), clean.at("listing").at(1).at("machine"));
  }
  EXPECT_FALSE(fs::exists("made"));
}

TEST_F(Explain, FollowsACompilationDatabaseAndItsHeaders) {
  write("inc lude/size.h", "#define SIZE (2 * HALF)\n");
  write("src/k.cu", "#include <size.h>\n__global__ void k(int *v) { __shared__ int s[SIZE]; "
                    "s[v[0]] = 1; __syncthreads(); v[1] = s[v[2]]; }");
  write("build/includes.rsp", "-I\"../inc lude\"");
  write(
      "build/compile_commands.json",
      json::array({{{"directory", folder / "build"},
                    {"file", "../src/k.cu"},
                    {"command",
                     find_nvcc().path->string() +
                         " -forward-unknown-to-host-compiler -DHALF=8 --options-file includes.rsp "
                         "\"--generate-code=arch=compute_80,code=[compute_80,sm_86]\" -Xcompiler "
                         "-fPIC -MD -MT k.o -MF k.d -x cu -c ../src/k.cu -o k.o"}}})
          .dump());
  const json explained = kernel({"src/k.cu", "-p", "build"});
  EXPECT_EQ(explained.at("target"), "sm_86");
  EXPECT_EQ(explained.at("resources").at("shared_bytes"), 64);
  write("inc lude/size.h", "#define SIZE (4 * HALF)\n"); // the cache must notice
  EXPECT_EQ(kernel({"src/k.cu", "-p", "build"}).at("resources").at("shared_bytes"), 128);
}

TEST_F(Explain, ReadsABareCubin) {
  must_run(
      {*find_nvcc().path, "-cubin", "-arch=sm_89", case_file("transpose.cu"), "-o", "k.cubin"});
  const json explained = kernel({"k.cubin"});
  EXPECT_EQ(explained.at("target"), "sm_89");
  EXPECT_EQ(explained.at("resources").at("shared_bytes"), 4096);
  EXPECT_THAT(error_of({"explain", "k.cubin", "--target", "sm_90"}),
              HasSubstr("was built for sm_89"));
}

TEST_F(Explain, CompilesCudaWithClangWhenAsked) {
  const json explained = kernel({case_file("transpose.cu"), "--compiler", "clang++-22", "--asm"});
  EXPECT_EQ(explained.at("resources").at("shared_bytes"), 4096);
  EXPECT_THAT(code_of_line(explained, 6, "ir"), HasSubstr("bar"));
}

TEST_F(Explain, BadInputGetsOneClearError) {
  const std::string costs = case_file("costs.cu");
  EXPECT_THAT(error_of({"explain", write("bad.cu", "__global__ void k() { oops; }")}),
              HasSubstr("bad.cu(1): error: identifier \"oops\" is undefined"));
  EXPECT_THAT(error_of({"explain", write("bad.cl", "kernel void k() { oops; }")}),
              HasSubstr("bad.cl:1:19: error: use of undeclared identifier"));
  EXPECT_THAT(error_of({"explain", costs, "--target", "sm90"}),
              HasSubstr("unknown target 'sm90'; did you mean sm_90?"));
  EXPECT_THAT(error_of({"explain", costs, "--kernel", "library_sin"}),
              HasSubstr("did you mean library_sine?"));
  EXPECT_THAT(error_of({"explain", costs}, {{"SPILLWAY_NVCC", "/absent/nvcc"}}),
              HasSubstr("nvcc was not found"));
  EXPECT_THAT(error_of({"explain", costs, "--asm"}, {{"SPILLWAY_NVDISASM", "/absent"}}),
              HasSubstr("nvidia-cuda-nvdisasm"));
  EXPECT_THAT(error_of({"explain", costs, "--block", "64,64"}), HasSubstr("at most 1024"));
  EXPECT_THAT(error_of({"explain", costs, "--block", "12a"}), HasSubstr("--block takes"));
  EXPECT_THAT(error_of({"explain", costs, "--flags", "-Xcompiler '-O2;id'"}),
              HasSubstr("would hand the option"));
  EXPECT_THAT(error_of({"explain", case_file("smooth.cl"), "--target", "sm_90"}),
              HasSubstr("compiled for AMD targets"));
  EXPECT_THAT(error_of({"explain", "absent.cu"}), HasSubstr("cannot read absent.cu"));
  EXPECT_THAT(error_of({"explain", write("none.cu", "int x;")}), HasSubstr("has no kernels"));
  EXPECT_THAT(error_of({"explain", "none.cu", "-o", "none.cu"}), HasSubstr("would be overwritten"));
  EXPECT_EQ(read_file("none.cu"), "int x;");
}

} // namespace
} // namespace spillway
