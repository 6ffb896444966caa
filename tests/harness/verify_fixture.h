#pragma once

#include "harness/harness.h"
#include "support/unified_diff.h"

#include <nlohmann/json.hpp>

namespace spillway {

/// In a file, the one place that has `from` gets `to`.
struct Replacement {
  std::string file;
  std::string from;
  std::string to;
};

class VerifyFixture : public InFolder {
protected:
  static fs::path data(const fs::path &name) { return project_file("tests/data/verify") / name; }

  static Edits edits_of(const std::vector<Replacement> &replacements, FileTexts &texts) {
    Edits edits;
    for (const auto &[name, from, to] : replacements) {
      const fs::path file = fs::canonical(name);
      const std::string &text = texts[file] = read_file(file);
      const size_t at = text.find(from);
      if (at == text.npos || at != text.rfind(from)) throw Error("not once in {}: {}", name, from);
      edits.push_back({{file, at, at + from.size()}, to});
    }
    return edits;
  }

  static void edit(const std::vector<Replacement> &replacements) {
    FileTexts texts;
    const Edits edits = edits_of(replacements, texts);
    write_edits(texts, edits);
  }

  std::string patch_of(const std::vector<Replacement> &replacements) const {
    FileTexts texts;
    const Edits edits = edits_of(replacements, texts);
    write_file(outside / "own.patch", unified_diff(texts, edits).text);
    return outside / "own.patch";
  }

  /// Also holds the exit status to the verdict, and the user's folder to what it was.
  nlohmann::json verified(Strings arguments,
                          const std::map<std::string, std::string> &environment = {}) const {
    const auto contents = [&] {
      FileTexts all;
      for (const fs::path &file : fs::recursive_directory_iterator(folder))
        all[file] = fs::is_regular_file(file) ? read_file(file) : "";
      return all;
    };
    const FileTexts before = contents();
    arguments.insert(arguments.begin(),
                     {"verify", "--format=json", "-o", outside / "verdict.json"});
    const Exit exit = spillway(arguments, environment);
    if (exit.status > 1 || exit.signal != 0)
      throw Error("verify {}:\n{}", exit.describe(), exit.output);
    const auto found = nlohmann::json::parse(read_file(outside / "verdict.json"));
    EXPECT_EQ(exit.status == 0, found.at("verdict") == "faster" || found.at("verdict") == "same");
    EXPECT_TRUE(contents() == before);
    return found;
  }

  /// "wrong: REASON"
  static std::string verdict_of(const nlohmann::json &found) {
    return fmt::format("{}: {}", found.at("verdict").get<std::string>(),
                       found.at("reason").get<std::string>());
  }
};

/// A patch and a regular expression for its verdict with the reason.
struct VerifyCase {
  std::string name;
  std::string verdict;
  std::vector<Replacement> replacements;
  Strings options;

  static std::string name_of(const testing::TestParamInfo<VerifyCase> &info) {
    return replaced(info.param.name, "-", "_");
  }
};

} // namespace spillway
