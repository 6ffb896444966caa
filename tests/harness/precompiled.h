// As support/precompiled.h, for the comparisons that most tests make.
#pragma once

#include "harness/harness.h"
#include "harness/moves_fixture.h"
#include "tune/workload.h"

#include <nlohmann/json.hpp>

namespace spillway::precompiled {

template <typename A, typename B> void compare(const A &a, const B &b) {
  EXPECT_EQ(a, b);
  EXPECT_NE(a, b);
  EXPECT_LT(a, b);
  EXPECT_LE(a, b);
  EXPECT_GT(a, b);
  EXPECT_GE(a, b);
}

inline void common_expectations(const std::string &text) {
  const nlohmann::json read = nlohmann::json::parse(text);
  compare(read, read.at(0).at("a"));
  compare(read, read.get<int>());
  compare(read, read.get<double>());
  compare(text, read.get<std::string>());
  compare(0, 0);
  compare(0.0, 0.0);
  EXPECT_EQ(read, "");
  EXPECT_EQ(read, true);
  EXPECT_EQ(read, nullptr);
  EXPECT_THAT(text, HasSubstr(read.dump()));
  EXPECT_THAT(text, Not(HasSubstr("")));
  EXPECT_THAT(text, testing::ContainsRegex(""));
  EXPECT_THAT(Strings{}, ElementsAre(text));
  EXPECT_THAT(Strings{}, testing::IsEmpty());
}

} // namespace spillway::precompiled
