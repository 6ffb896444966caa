// Each sample is a report of a release. Scripts were written against it, so its fields must stay.
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

/// The fields of `sample` that `today` lacks, or holds as another type. A list stands for its first
/// element, and null for any type.
Strings lost_fields(const json &sample, const json &today, const std::string &path = "") {
  if (sample.is_null() || today.is_null() || (sample.is_number() && today.is_number())) return {};
  if (sample.type() != today.type()) return {path};
  if (sample.is_array())
    return sample.empty() || today.empty() ? Strings{} : lost_fields(sample[0], today[0], path);
  Strings lost;
  if (sample.is_object())
    for (const auto &[key, value] : sample.items()) {
      const std::string field = fmt::format("{}/{}", path, key);
      append(lost, today.contains(key) ? lost_fields(value, today[key], field) : Strings{field});
    }
  return lost;
}

json sample(const char *name) {
  return json::parse(read_file(project_file("tests/data/reports") / name));
}

using ReportFormat = InFolder;

TEST_F(ReportFormat, ARenamedOrRetypedFieldIsNoticed) {
  EXPECT_THAT(lost_fields(R"({"a": [{"b": 1, "c": 1, "d": 1}]})"_json,
                          R"({"a": [{"b": 2.5, "c": "1", "e": 1}]})"_json),
              ElementsAre("/a/c", "/a/d"));
}

TEST_F(ReportFormat, ExplainKeepsTheFieldsOfSchema1) {
  REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  const json today = report({"explain", case_file("filter_bank.cl"), "--asm"});
  ASSERT_EQ(today.at("kernels").size(), 1);
  EXPECT_THAT(lost_fields(sample("explain-1.json"), today), IsEmpty());
}

TEST_F(ReportFormat, FitKeepsTheFieldsOfSchema1) {
  REQUIRE_TOOL(find_amd_device_libraries("gfx942"));
  const json today =
      report({"fit", case_file("filter_bank.cl"), "--target", "gfx942", "--max-regs", "128"});
  ASSERT_EQ(today.at("kernels").size(), 1);
  EXPECT_THAT(lost_fields(sample("fit-1.json"), today), IsEmpty());
}

TEST_F(ReportFormat, DiffKeepsTheFieldsOfSchema1) {
  REQUIRE_TOOL(find_amd_device_libraries("gfx1030"));
  const Exit exit = spillway({"diff", case_file("wide_dot.cl"), case_file("wide_dot.cl"),
                              "--target", "gfx1030", "--old-flags=-DUNROLL=1", "--format", "json"});
  EXPECT_THAT(lost_fields(sample("diff-1.json"), json::parse(exit.output)), IsEmpty());
}

TEST_F(ReportFormat, TuneKeepsTheFieldsOfSchema1) {
  const json today = report({"tune", case_file("smooth.toml"), "--budget", "1"});
  ASSERT_EQ(today.at("kernels").size(), 1);
  EXPECT_THAT(lost_fields(sample("tune-1.json"), today), IsEmpty());
}

} // namespace
} // namespace spillway
