// The kernels under tests/data mark where a finding must stand (`// expect: CHECK`) and where it
// must not (`// clean: CHECK...`). A line of the form
//
//   // follow "WORDS": OLD => NEW ;; OLD => NEW
//
// takes the advice of the next finding whose help has those words, which must then be gone. OLD is
// the next such text in the file, or `flags` for an option of the compiler.
#include "checks/check.h"
#include "harness/harness.h"

#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

#include <set>

namespace spillway {
namespace {

using nlohmann::json;

struct Mark {
  int line;
  std::string check;
  bool expected;
};

struct Remedy {
  int line;
  std::string words;
  std::string edits;
};

struct MarkedFile {
  explicit MarkedFile(const fs::path &file) {
    for (const std::string text = read_file(file); std::string_view line : lines_of(text)) {
      lines.emplace_back(line);
      read_comments(line);
    }
  }

  void read_comments(std::string_view line) {
    const int number = static_cast<int>(lines.size());
    if (const auto follow = match("^// follow \"([^\"]*)\": (.*)", line); !follow.empty()) {
      remedies.push_back({number, std::string(follow[1]), std::string(follow[2])});
      lines.back().clear();
      return;
    }
    if (const auto option = match("^// (target|flags): (.+)", line); !option.empty())
      options.push_back(fmt::format("--{}={}", option[1], option[2]));
    for (const auto &[expression, expected] :
         {std::pair{"// expect: ([a-z0-9 -]+)", true}, {"// clean: ([a-z0-9 -]+)", false}})
      if (const auto found = match(expression, line); !found.empty())
        for (const std::string &check : split_arguments(found[1]))
          marks.push_back({number, std::string(find_check(check).name), expected});
  }

  void follow(const Remedy &remedy) {
    for (const llvm::StringRef edit : llvm::split(remedy.edits, " ;; ")) {
      const auto [old, fresh] = edit.split(" => ");
      const auto line = std::find_if(lines.begin() + remedy.line, lines.end(),
                                     [&](llvm::StringRef text) { return text.contains(old); });
      if (old == "flags")
        options.push_back("--flags=" + fresh.str());
      else if (line != lines.end())
        line->replace(line->find(old), old.size(), fresh);
      else
        throw Error("line {}: no `{}` follows", remedy.line, old.str());
    }
  }

  Strings lines;
  Strings options;
  std::vector<Mark> marks;
  std::vector<Remedy> remedies;
};

Strings marked_files() {
  Strings names;
  for (const char *folder : {"cases", "checks"})
    for (const auto &entry : fs::directory_iterator(project_file("tests/data") / folder))
      if (language_of(entry.path()) && !MarkedFile(entry.path()).marks.empty())
        names.push_back(fs::path(folder) / entry.path().filename());
  std::ranges::sort(names);
  return names;
}

class Marks : public InFolder, public testing::WithParamInterface<std::string> {
protected:
  /// The help of each finding, by its line and check.
  using Helps = std::map<std::pair<int, std::string>, std::string>;

  Helps findings(const fs::path &file, const Strings &options) const {
    Strings arguments{"explain", file};
    append(arguments, options);
    Helps all;
    const json explained = report(arguments);
    for (const json &finding : explained.at("findings"))
      all[{finding.at("line"), finding.at("check")}] = finding.at("help");
    return all;
  }
};

TEST_P(Marks, HoldAndTheAdviceWorks) {
  const fs::path path = project_file("tests/data") / GetParam();
  for (const Tool &tool :
       {find_nvcc(), find_nvdisasm(), find_hip(), find_amd_device_libraries("gfx1100")})
    REQUIRE_TOOL(tool);
  if (is_shader(language_of(path).value()))
    for (const Tool &tool : {find_glslang(), find_spirv_tools(), find_radv()}) REQUIRE_TOOL(tool);
  MarkedFile file(path);
  Helps found = findings(path, file.options);
  for (const Mark &mark : file.marks)
    EXPECT_EQ(found.contains({mark.line, mark.check}), mark.expected)
        << path.string() << ":" << mark.line << ": " << mark.check;
  if (file.remedies.empty()) return;

  for (const Remedy &remedy : file.remedies) file.follow(remedy);
  const Helps left = findings(write(path.filename(), join(file.lines, "\n")), file.options);
  for (const Remedy &remedy : file.remedies) {
    const auto advised = std::ranges::find_if(file.marks, [&](const Mark &mark) {
      return mark.expected && mark.line > remedy.line &&
             found[{mark.line, mark.check}].find(remedy.words) != std::string::npos;
    });
    ASSERT_NE(advised, file.marks.end()) << "no help has " << remedy.words;
    EXPECT_FALSE(left.contains({advised->line, advised->check}))
        << path.string() << ":" << advised->line << ": " << advised->check << " is still there";
    found.erase({advised->line, advised->check});
  }
}

INSTANTIATE_TEST_SUITE_P(Files, Marks, testing::ValuesIn(marked_files()), [](const auto &file) {
  return replaced(replaced(file.param, "/", "_"), ".", "_");
});

TEST(Checks, EachHasMarksOfBothKindsForEachVendorThatItKnows) {
  std::set<std::tuple<std::string, bool, bool>> seen;
  for (const std::string &name : marked_files())
    for (const Mark &mark : MarkedFile(project_file("tests/data") / name).marks)
      if (!is_shader(language_of(name).value()))
        seen.emplace(mark.check, name.ends_with(".cl") || name.ends_with(".hip"), mark.expected);
  const std::map<std::string_view, bool> is_for_amd{{"constant-conflict", false},
                                                    {"default-bounds", true},
                                                    {"ptxas-advice", false},
                                                    {"unlinked-call", false}};
  for (const Check *check : all_checks())
    for (const bool amd : {false, true})
      for (const bool expected : {true, false})
        EXPECT_TRUE(seen.contains({std::string(check->name), amd, expected}) ||
                    (is_for_amd.contains(check->name) && is_for_amd.at(check->name) != amd))
            << check->name << " has no " << (expected ? "expect" : "clean") << " mark for "
            << (amd ? "AMD" : "NVIDIA");
}

} // namespace
} // namespace spillway
