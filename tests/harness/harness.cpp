#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {

fs::path project_file(const fs::path &name) {
  return fs::path(environment("SPILLWAY_SOURCE_DIR").value_or(SPILLWAY_SOURCE_DIR)) / name;
}

fs::path case_file(const fs::path &name) { return project_file("tests/data/cases") / name; }

bool has_nvidia_gpu() {
  return std::ranges::count(list_devices().devices, Api::cuda, &DeviceInfo::api) > 0;
}

InFolder::InFolder() {
  fs::create_directory(folder);
  fs::current_path(folder);
  setenv("XDG_CACHE_HOME", (outside / "cache").c_str(), 1);
}

InFolder::~InFolder() {
  std::error_code ignored;
  fs::current_path(previous_, ignored);
}

fs::path InFolder::write(const fs::path &name, std::string_view text) const {
  fs::create_directories((folder / name).parent_path());
  write_file(folder / name, text);
  return folder / name;
}

void InFolder::copy(const fs::path &file) const { write(file.filename(), read_file(file)); }

Exit InFolder::spillway(Strings arguments, std::map<std::string, std::string> environment) {
  arguments.insert(arguments.begin(), installation_root() / "bin/spillway");
  return run({.arguments = std::move(arguments), .environment = std::move(environment)});
}

std::string InFolder::must_run(const Strings &arguments) {
  const Exit exit = run({.arguments = arguments});
  if (!exit.ok()) throw Error("{} {}:\n{}", join(arguments, " "), exit.describe(), exit.output);
  return exit.output;
}

nlohmann::json InFolder::report(Strings arguments) const {
  arguments.insert(arguments.begin() + 1, {"--format", "json", "-o", outside / "report.json"});
  arguments.insert(arguments.begin(), installation_root() / "bin/spillway");
  must_run(arguments);
  return nlohmann::json::parse(read_file(outside / "report.json"));
}

std::string InFolder::error_of(const Strings &arguments,
                               const std::map<std::string, std::string> &environment) {
  const Exit exit = spillway(arguments, environment);
  const std::string_view mark = "spillway: error: ";
  EXPECT_EQ(exit.status, 2) << exit.output;
  EXPECT_THAT(exit.output, HasSubstr(mark));
  EXPECT_EQ(exit.output.find(mark), exit.output.rfind(mark)) << exit.output;
  return exit.output;
}

void InFolder::apply(const std::string &patch) const {
  write_file(outside / "change.patch", patch);
  must_run({"patch", "-p1", "--fuzz=0", "--batch", "-i", outside / "change.patch"});
}

} // namespace spillway
