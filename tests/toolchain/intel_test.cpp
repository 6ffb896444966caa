// OpenCL C through ocloc. The figures are held to what a plain run of it writes and dumps.
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class Intel : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_ocloc());
    copy(case_file("filter_bank.cl"));
  }

  json kernel(const Strings &arguments) const { return report(arguments).at("kernels").at(0); }

  /// The binary, whose metadata are text, and then the assembly.
  static std::string ask_ocloc(const fs::path &source, const std::string &target) {
    const TempDir out;
    run({.arguments = {find_ocloc().require(), "compile", "-file", source, "-device", target,
                       "--format", "zebin", "-out_dir", out.path(), "-output", "own",
                       "-output_no_suffix"},
         .environment = {{"IGC_ShaderDumpEnable", "1"}, {"IGC_DumpToCustomDir", out.path()}}});
    std::string text = read_file(out / "own");
    for (const fs::path &file : fs::directory_iterator(out.path()))
      if (file.extension() == ".asm") text += read_file(file);
    return text;
  }

  static int number_after(const std::string &text, const std::string &name) {
    const size_t at = text.find(name);
    return at == std::string::npos ? 0 : std::stoi(text.substr(at + name.size(), 40));
  }
};

TEST_F(Intel, FiguresEqualOclocsOwn) {
  write("tile.cl", "kernel void k(global int *v) {\n  local int tile[300];\n"
                   "  tile[get_local_id(0)] = v[0];\n  barrier(CLK_LOCAL_MEM_FENCE);\n"
                   "  v[get_global_id(0)] = tile[v[1]];\n}\n");
  std::set<int> widths;
  for (const char *target : {"tgllp", "dg2", "pvc"})
    for (const char *source : {"filter_bank.cl", "tile.cl"}) {
      SCOPED_TRACE(fmt::format("{} {}", source, target));
      const std::string own = ask_ocloc(source, target);
      const json found = kernel({"explain", source, "--target", target});
      const int width = number_after(own, "simd_size:");
      widths.insert(width);
      EXPECT_EQ(found.at("simd_width"), width);
      EXPECT_EQ(found.at("instructions"), number_after(own, "//.instCount"));
      const json &resources = found.at("resources");
      EXPECT_EQ(resources.at("registers"), number_after(own, "grf_count:"));
      EXPECT_EQ(resources.at("shared_bytes"), number_after(own, "slm_size:"));
      EXPECT_EQ(resources.at("spill_bytes"), number_after(own, "//.spill size") / width);
    }
  EXPECT_GT(widths.size(), 1);
}

TEST_F(Intel, AnArrayInMemoryIsNoSpill) {
  write("array.cl", "kernel void k(global int *v) {\n  int a[2000];\n"
                    "  for (int i = 0; i < 2000; i++) a[i] = v[i + get_global_id(0)];\n"
                    "  v[get_global_id(0)] = a[v[1]];\n}\n");
  for (const char *target : {"tgllp", "dg2", "pvc"}) {
    const json resources = kernel({"explain", "array.cl", "--target", target}).at("resources");
    EXPECT_EQ(resources.at("stack_bytes"), 8000) << target;
    EXPECT_EQ(resources.at("spill_bytes"), 0) << target;
  }
}

TEST_F(Intel, TheAssemblyStandsUnderItsSourceLine) {
  const fs::path source =
      write("my kernel.cl", "\xef\xbb\xbfkernel void k(global float *v) {\r\n"
                            "  float x = v[get_global_id(0)];\r\n  x = ROOT(x);\r\n"
                            "  v[get_global_id(0)] = x;\r\n}\r\n");
  std::map<int, std::string> code;
  const json found = kernel({"explain", source, "--target", "dg2", "--asm", "-DROOT=native_sqrt"});
  for (const json &line : found.at("listing")) code[line.at("line")] = line.at("machine").dump();
  EXPECT_THAT(code[2], testing::AllOf(HasSubstr("send"), Not(HasSubstr("math."))));
  EXPECT_THAT(code[3], HasSubstr("math.sqt"));
  EXPECT_THAT(code[4], HasSubstr("send"));
}

TEST_F(Intel, APinnedWidthIsWhatOclocThenChooses) {
  for (const int width : {32, 16}) { // the second takes the place of the first
    const json fitted = kernel(
        {"fit", "filter_bank.cl", "--target", "dg2", "--simd", std::to_string(width), "--apply"});
    const std::string own = ask_ocloc("filter_bank.cl", "dg2");
    EXPECT_TRUE(fitted.at("met"));
    EXPECT_EQ(number_after(own, "simd_size:"), width);
    EXPECT_EQ(fitted.at("after").at("instructions"), number_after(own, "//.instCount"));
  }
}

TEST_F(Intel, TheSweepShowsWiderCodeSpillingMore) {
  const json sweep = kernel({"fit", "filter_bank.cl", "--target", "dg2", "--sweep"}).at("sweep");
  ASSERT_EQ(sweep.size(), 3);
  for (size_t i = 0; i < sweep.size(); ++i)
    EXPECT_EQ(sweep[i].at("after").at("simd_width"), 8 << i);
  EXPECT_GT(sweep[2].at("after").at("spill_bytes"), sweep[0].at("after").at("spill_bytes"));
}

TEST_F(Intel, EachRefusalNamesItsCause) {
  write("bad.cl", "kernel void k() {\n  oops();\n}\n");
  for (const auto &[arguments, cause] : std::vector<std::pair<Strings, std::string>>{
           {{"explain", "bad.cl", "--target", "dg2"}, "bad.cl:2"},
           {{"fit", "filter_bank.cl", "--target", "pvc", "--simd", "8"}, "pvc has no SIMD8"},
           {{"fit", "filter_bank.cl", "--target", "dg2", "--max-regs", "64"}, "fit --simd"},
           {{"fit", "filter_bank.cl", "--target", "gfx1100", "--simd", "16"}, "Intel"}})
    EXPECT_THAT(error_of(arguments), HasSubstr(cause));
  EXPECT_THAT(
      error_of({"explain", "filter_bank.cl", "--target", "dg2"}, {{"SPILLWAY_OCLOC", "absent"}}),
      HasSubstr("apt install intel-opencl-icd"));
}

} // namespace
} // namespace spillway
