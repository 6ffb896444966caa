#include "harness/harness.h"
#include "harness/schedules.h"
#include "launch_file/element_type.h"
#include "machine/relocatable.h"
#include "moves/hints/register_cap.h"

namespace spillway {
namespace {

class FindSource : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    write("src/a_decoy.cu", "__global__ void other(float *v) { v[0] = 1; }\n");
    write("include/kernel.cuh", "#ifndef SCALE\n#define SCALE 2\n#endif\nnamespace { __global__ "
                                "void k(float *v) { v[0] = SCALE / v[1]; } }\n");
    write("src/main.cu", "#include <kernel.cuh>\nint main() { k<<<1, 1>>>(0); }\n");
  }

  /// Finds the source of what nvcc makes of main.cu with `flags`.
  Unit find(const std::string &flags, const CompilerOptions &options = {},
            const fs::path &elsewhere = {}) const {
    Strings command{*find_nvcc().path, "-cubin", "-Iinclude",
                    "src/main.cu",     "-o",     outside / "recorded"};
    append(command, split_arguments(flags));
    must_run(command);
    if (!elsewhere.empty()) fs::current_path(elsewhere);
    const std::string module = read_file(outside / "recorded");
    return SourceFinder({}, options).find(read_binary(module).kernels.at(0).symbol, module).unit;
  }
};

TEST_F(FindSource, InTheCurrentFolderWithTheOptionsThatTheBinaryTells) {
  const Unit unit = find("-gencode arch=compute_75,code=sm_90 -maxrregcount=40");
  EXPECT_EQ(unit.source, folder / "src/main.cu");
  EXPECT_THAT(unit.flags.others, ElementsAre("-maxrregcount=40"));
  EXPECT_THAT(unit.flags.architectures, ElementsAre(std::pair("sm_90", "compute_75")));
}

// As CUDA 12.4 and 12.8 write it: no notes, and the older flags with their bit for sm_90a.
std::string as_of_cuda_12(std::string cubin, bool specific) {
  cubin[8] = 7;
  cubin.replace(48, 4, encode_integer(specific ? 0x5a0d5a : 0x5a055a, 4));
  return replaced(cubin, ".note.nv.", ".gone.nv.");
}

TEST_F(FindSource, InACubinOfCuda12ThatHasNoNoteOfItsOptions) {
  write("src/main.cu", "__global__ void k(float *v) { v[0] = v[1] * v[2] + v[3]; }\n");
  must_run({*find_nvcc().path, "-cubin", "-arch=sm_90a", "-maxrregcount=40", "-fmad=false",
            "src/main.cu", "-o", outside / "recorded"});
  const std::string cubin = read_file(outside / "recorded");
  const Unit unit = SourceFinder({}, {}).find("_Z1kPf", as_of_cuda_12(cubin, true)).unit;
  EXPECT_THAT(unit.flags.others, ElementsAre("-fmad=false", "-maxrregcount=40"));
  EXPECT_THAT(unit.flags.architectures, ElementsAre(std::pair("sm_90a", "compute_90a")));
  EXPECT_THAT(read_binary(as_of_cuda_12(cubin, false)).assembler_options,
              testing::Contains("sm_90"));
}

TEST_F(FindSource, GuessesFastMath) {
  EXPECT_THAT(find("-arch=sm_90a --use_fast_math").flags.others, ElementsAre("--use_fast_math"));
}

TEST_F(FindSource, ReadsAMakefileWithoutRunningIt) {
  write("Makefile", "X := $(shell touch ran)\nFLAGS=-DSCALE=7 -Iinclude\nifdef DEBUG\nFLAGS += "
                    "-DSCALE=9\nendif\n");
  EXPECT_THAT(find("-arch=sm_90 -DSCALE=7").flags.macros, ElementsAre("-DSCALE=7"));
  EXPECT_FALSE(fs::exists("ran"));
}

TEST_F(FindSource, RefusesARebuildThatDiffersUntilItHasTheOptions) {
  EXPECT_THAT(message_of<InputError>([&] { find("-arch=sm_90 -DSCALE=7"); }),
              testing::AllOf(
                  HasSubstr("src/main.cu rebuilds to other code than was recorded"),
                  HasSubstr("src/main.cu with a guess at the options (nvcc --use_fast_math): ")));
  EXPECT_EQ(find("-arch=sm_90 -DSCALE=7", {.arguments = {"-DSCALE=7", "-Iinclude"}}).source,
            folder / "src/main.cu");
}

class FindLinkedSource : public FindSource {
protected:
  /// The linker puts the constants of `first.cu` before the kernel's, which a rebuild does not.
  std::string linked(const Strings &helper_flags = {}) const {
    write("src/first.cu", "__constant__ float early[9];\n"
                          "__global__ void unrelated(float *v) { *v = early[(int)*v]; }\n");
    write("src/helper.cu", "#ifndef BIAS\n#define BIAS 1\n#endif\nextern __device__ float total;\n"
                           "__device__ float helper(float x) { return x * total + BIAS; }\n");
    write("src/total.cu", "__device__ float total;\n");
    write("src/caller.cu", R"(__device__ float helper(float x);
__constant__ float late[4];
__global__ void caller(float *v, int n) { v[threadIdx.x % n] = helper(late[1]); }
void go(float *v, int n) { caller<<<1, 64>>>(v, n); }
)");
    Strings command{*find_nvcc().path, "-arch=sm_90", "-dlink", "-cubin", "-o", outside / "linked"};
    for (const std::string name : {"first", "caller", "helper", "total"}) {
      command.push_back(outside / (name + ".o"));
      Strings compile{command[0], command[1], "-dc", "src/" + name + ".cu", "-o", command.back()};
      if (name == "helper") append(compile, helper_flags);
      must_run(compile);
    }
    must_run(command);
    return read_file(outside / "linked");
  }

  const std::string symbol = "_Z6callerPfi";
};

TEST_F(FindLinkedSource, TakesTheUnitsThatItNeedsAndLinksEachCandidateWithThem) {
  const std::string module = linked();
  SourceFinder finder({}, {});
  const Baseline &baseline = finder.find(symbol, module);
  EXPECT_EQ(baseline.unit.source, folder / "src/caller.cu");
  EXPECT_EQ(baseline.objects.size(), 3);

  Job job = start_job(baseline, finder.program_for(baseline), symbol, finder.project());
  const Launch launch{.geometry = {{1, 1, 1}, {64, 1, 1}},
                      .arguments = {{encode_integer(0, 8)}, {encode_integer(7, 4)}}};
  add_samples(job, {.samples = {launch}}, {.symbol = symbol});
  EXPECT_TRUE(job.evidence.dependence.cooperates); // for all that can be seen of `helper`
  const Edits none;
  CandidateBuilder builder(job, job.evidence.texts(), none);
  const BuiltCandidate candidate =
      builder.build(first_of({&moves::constants}, job.evidence), LineNumbers::keep);
  EXPECT_THAT(linkage_of(read_file(candidate.file)).wanted, IsEmpty());
  EXPECT_LT(candidate.kernel_for(job.samples[0]).instructions, job.evidence.baseline.instructions);
}

TEST_F(FindLinkedSource, RefusesACalleeThatDiffersOrIsMissing) {
  const std::string module = linked({"-DBIAS=2"});
  const auto find = [&] { SourceFinder({}, {}).find(symbol, module); };
  EXPECT_THAT(message_of<InputError>(find), HasSubstr("rebuilds to other code"));
  write("compile_commands.json", fmt::format(R"([{{"directory": "{}", "file": "src/helper.cu",
                          "command": "nvcc -dc -DBIAS=2 src/helper.cu"}}])",
                                             folder.string()));
  EXPECT_NO_THROW(find());
  fs::remove("src/total.cu");
  EXPECT_THAT(message_of<InputError>(find), HasSubstr("Undefined reference to 'total'"));
}

// NVRTC is the compiler here, and nvcc must arrive at its code from the string alone.
TEST_F(FindSource, InARawStringThatNvrtcCompiled) {
  const std::string program = R"cpp(#include <nvrtc.h>
#include <cstdio>
#include <vector>
const char *text = R"cu(
extern "C" __global__ void wrap(float *v, int n) {
  for (int i = threadIdx.x; i < n; i += 32) v[i] = v[(i + 1) % n];
}
)cu";
int main() {
  nvrtcProgram program;
  const char *option = "-arch=sm_90";
  size_t size = 0;
  nvrtcCreateProgram(&program, text, "wrap.cu", 0, nullptr, nullptr);
  nvrtcCompileProgram(program, 1, &option);
  nvrtcGetCUBINSize(program, &size);
  std::vector<char> cubin(size);
  nvrtcGetCUBIN(program, cubin.data());
  fwrite(cubin.data(), 1, size, stdout);
}
)cpp";
  const fs::path toolkit = fs::canonical(*find_nvcc().path).parent_path().parent_path();
  if (!fs::exists(toolkit / "include/nvrtc.h")) GTEST_SKIP() << "NVRTC is not installed";
  must_run({*find_nvcc().path, write("host.cpp", program), "-lnvrtc", "-Xlinker",
            "-rpath=" + (toolkit / "lib64").string(), "-o", outside / "host"});
  const std::string module = must_run({outside / "host"});
  SourceFinder finder({}, {});
  const Baseline &baseline = finder.find("wrap", module);
  EXPECT_EQ(baseline.unit.source, folder / "host.cpp");

  Job job = start_job(baseline, finder.program_for(baseline), "wrap", {});
  add_samples(job, {.samples = {{.arguments = {{}, {encode_integer(64, 4)}}}}}, {.symbol = "wrap"});
  const Schedule schedule = combine(first_of({&moves::constants}, job.evidence),
                                    {cap_by_bounds(job.evidence, 32, 256).value()});
  const Edits none;
  const BuiltCandidate candidate =
      CandidateBuilder(job, job.files(), none).build(schedule, LineNumbers::shift);
  apply(unified_diff(job.files(), candidate.candidate.edits).text);
  EXPECT_THAT(read_file("host.cpp"), HasSubstr("wrap_body(v, 64);"));
  EXPECT_THAT(read_file("host.cpp"), HasSubstr("R\"cu(\n// What suits sm_90")); // the cap's macro
  must_run({*find_nvcc().path, "host.cpp", "-lnvrtc", "-Xlinker",
            "-rpath=" + (toolkit / "lib64").string(), "-o", outside / "host"});
  EXPECT_TRUE(read_binary(must_run({outside / "host"}))
                  .find("wrap")
                  ->same_code(candidate.kernel_for(job.samples[0])));
}

TEST_F(FindSource, FromAnotherFolderOnlyThroughLineTables) {
  write("src/main.cu", "__global__ void k(float *v) { v[0] = 3; }\n");
  fs::create_directory(outside / "empty");
  EXPECT_EQ(find("-arch=sm_90 -lineinfo", {}, outside / "empty").source, folder / "src/main.cu");
  fs::current_path(folder);
  EXPECT_THAT(message_of<InputError>([&] { find("-arch=sm_90", {}, outside / "empty"); }),
              HasSubstr("--source"));
}

} // namespace
} // namespace spillway
