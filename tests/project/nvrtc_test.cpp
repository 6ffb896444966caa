// A script compiles a kernel with the real NVRTC, under the library that `record` logs that with.
#include "harness/harness.h"
#include "harness/schedules.h"
#include "launch_file/element_type.h"
#include "recording/nvrtc_log.h"
#include "recording/nvrtc_program.h"

namespace spillway {
namespace {

constexpr const char *kernel = R"(
extern "C" __global__ void wrap(float *v, int n) {
  for (int i = threadIdx.x; i < n; i += 32) v[i] = v[(i + 1) % n] / SCALE;
}
)";

class Nvrtc : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    library_ = fs::canonical(*find_nvcc().path).parent_path().parent_path() / "lib64/libnvrtc.so";
    if (!fs::exists(library_)) GTEST_SKIP() << "NVRTC is not installed";
    copy(project_file("tests/data/programs/nvrtc.py"));
  }

  Binary run_script() const {
    const Exit exit = run({.arguments = {"/usr/bin/python3", "-B", "app.py"},
                           .environment = {{"LD_AUDIT", installed_part("libspillway-nvrtc-log.so")},
                                           {nvrtc_log_variable, outside.path()},
                                           {"NVRTC", library_}}});
    if (!exit.ok()) throw Error("{}", exit.output);
    return read_binary(read_file("module"));
  }

  Job job_for(const std::string &script) {
    write("app.py", "# if it's patched\nfrom nvrtc import compile\n" + script);
    const std::string symbol = run_script().kernels.at(0).symbol;
    SourceFinder finder({}, {});
    const Baseline &baseline =
        finder.find(symbol, read_file("module"), {}, nvrtc_programs_naming("wrap", outside.path()));
    EXPECT_EQ(baseline.unit.compiler, fs::canonical(library_));
    Job job = start_job(baseline, finder.program_for(baseline), symbol, {});
    add_samples(job, {.samples = {{.arguments = {{}, {encode_integer(64, 4)}}}}},
                {.symbol = symbol});
    return job;
  }

  /// The script, once patched, must compile the very code that was measured, as must a batch.
  void expect_patch_of(const std::string &file, const std::string &script) {
    const Job job = job_for(script);
    const Schedule schedule = first_of({&moves::constants}, job.evidence);
    const FileTexts files = job.files();
    const Edits none;
    CandidateBuilder builder(job, files, none);
    const BuiltCandidate built = builder.build(schedule, LineNumbers::shift);
    const Kernel &measured = built.kernel_for(job.samples[0]);
    EXPECT_EQ(
        builder.build_clones({&built.candidate, 1}, {})[0].kernel_for(job.samples[0]).instructions,
        measured.instructions);
    apply(unified_diff(files, built.candidate.edits).text);
    EXPECT_THAT(read_file(file), HasSubstr("(v, 64);"));
    EXPECT_TRUE(run_script().kernels.at(0).same_code(measured));
    EXPECT_FALSE(measured.same_code(job.evidence.baseline));
  }

private:
  fs::path library_;
};

TEST_F(Nvrtc, AStringOfAScriptIsPatched) {
  expect_patch_of(
      "app.py",
      fmt::format("other = \"'''\"\ncompile(r'''{}''', ['-DSCALE=3', '-ftz=true'])\n", kernel));
}

TEST_F(Nvrtc, AStringMayBeDedentedAndHaveTextAroundIt) {
  expect_patch_of("app.py", fmt::format(R"(import textwrap
compile("#define SCALE 5\nnamespace {{}}\n" + textwrap.dedent("""{}""") + "// end"))",
                                        replaced(kernel, "\n", "\n    ")));
}

TEST_F(Nvrtc, AFileThatTheScriptReadsIsPatched) {
  write("wrap.cu", replaced(kernel, "\n", "\r\n"));
  expect_patch_of("wrap.cu", "compile('#define SCALE 5\\n' + open('wrap.cu').read())\n");
}

TEST_F(Nvrtc, ATemplateInAHeaderIsPatched) {
  write("include/wrap.cuh", replaced(kernel, "extern \"C\"", "template <int SCALE>"));
  expect_patch_of("include/wrap.cuh", "compile('#include <wrap.cuh>', names=['wrap<3>'], "
                                      "headers={'wrap.cuh': open('include/wrap.cuh').read()})\n");
}

TEST_F(Nvrtc, AStringThatTheScriptRewritesIsLeftAlone) {
  EXPECT_THAT(message_of<Refusal>([&] {
                job_for(fmt::format("compile('''{}'''.replace('SCALE', '3'))\n", kernel));
              }),
              HasSubstr("is in no file as it stands"));
}

TEST(Embedding, AnEditMustSuitItsQuotes) {
  const std::string script = "a = '''__global__ k'''\nb = R\"\"\"__global__ k\"\"\"\n";
  const std::vector<Embedding> strings = strings_defining("a.py", script, "k");
  ASSERT_EQ(strings.size(), 2);
  EXPECT_THROW(strings[0].require_quotable("asm(\"a\\n\");"), CompileError);
  EXPECT_THROW(strings[0].require_quotable("'''"), CompileError);
  EXPECT_NO_THROW(strings[0].require_quotable("#define A \\\n  \"\"\""));
  EXPECT_NO_THROW(strings[1].require_quotable("asm(\"a\\n\");"));
  EXPECT_FALSE(strings[0].holds({"a.py", 0, 0}, script.size()));
}

} // namespace
} // namespace spillway
