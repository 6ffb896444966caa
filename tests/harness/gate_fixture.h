// Kernels made of figures alone, and the gate's verdict on them, so that nothing is compiled.
#pragma once

#include "harness/harness.h"
#include "machine/symbol.h"
#include "report/report.h"

namespace spillway::gate_fixture {

struct Figures {
  int registers = 32;
  int spills = 0;
  int stack = 0;    ///< beside the spills
  std::string code; ///< its hash; by default no two kernels share one
  std::string origin;
  const char *target = "sm_90";
  std::vector<int> parameters;
  Strings lines;
};

inline Explanation kernel(const std::string &symbol, const Figures &figures = {}) {
  static int serial = 0;
  Explanation one{
      .target = find_target(figures.target),
      .kernel = {.symbol = symbol,
                 .name = name_of(symbol),
                 .resources = {.registers = figures.registers,
                               .stack_bytes = figures.spills + figures.stack,
                               .spill_bytes = figures.spills},
                 .instructions = 68 + figures.registers,
                 .parameter_bytes = figures.parameters,
                 .code_hash = figures.code.empty() ? std::to_string(++serial) : figures.code},
      .origin = figures.origin};
  if (!figures.lines.empty()) one.registers.emplace();
  for (int line = 1; const std::string &text : figures.lines)
    one.registers->lines.push_back({.place = {"k.cu", ++line}, .source = text});
  relaunch(one, {});
  return one;
}

using Kernels = std::vector<Explanation>;

/// Each as "check: message".
inline Strings texts_of(const Diagnostics &all) {
  Strings texts;
  for (const Diagnostic &one : all) texts.push_back(one.check + ": " + one.message);
  return texts;
}

} // namespace spillway::gate_fixture
