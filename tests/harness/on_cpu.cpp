#include "harness/on_cpu.h"

#include "harness/harness.h"

namespace spillway {
namespace {

/// Where the expression that ends at `end` begins: `k`, `k<T>` or `(c ? a : b)`.
size_t start_of_callee(const std::string &text, size_t end) {
  size_t at = end;
  for (int depth = 0; at > 0 && (depth > 0 || text[at - 1] == ')' || text[at - 1] == '>'); --at) {
    const bool in_parentheses = text[end - 1] == ')';
    depth += text[at - 1] == (in_parentheses ? ')' : '>');
    depth -= text[at - 1] == (in_parentheses ? '(' : '<');
  }
  while (text[end - 1] != ')' && (std::isalnum(text[at - 1]) != 0 || contains("_:", text[at - 1])))
    --at;
  return at;
}

std::string with_calls_for_launches(std::string text) {
  for (size_t open = 0; (open = text.find("<<<")) != std::string::npos;) {
    const size_t end = text.find_last_not_of(" \n", open - 1) + 1;
    const size_t start = start_of_callee(text, end);
    const size_t close = text.find(">>>(", open);
    const std::string callee = text.substr(start, end - start);
    text.replace(start, close + 4 - start,
                 fmt::format("cpu::launch({})({}, ", text.substr(open + 3, close - open - 3),
                             callee.starts_with('(')
                                 ? callee
                                 : "[](auto... all) { " + callee + "(all...); }"));
  }
  return text;
}

std::string with_bounds_checked(std::string text) {
  const std::string word = "__launch_bounds__";
  for (size_t at = 0; (at = text.find(word + "(", at + 1)) != std::string::npos;) {
    size_t end = at + word.size();
    for (int depth = 0; (depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0) > 0;) ++end;
    if (const size_t body = text.find_first_of("{;#", end); text[body] == '{')
      text.insert(body + 1, fmt::format("if (cpu::exceeds{}) return;",
                                        text.substr(at + word.size(), end + 1 - at - word.size())));
  }
  return text;
}

Strings compiler() {
  return {find_clang().require(), "--driver-mode=g++", "-std=c++17", "-w", "-O1",
          "-ffp-contract=off",    "-fno-exceptions"};
}

} // namespace

OnCpu::OnCpu() {
  Strings words = compiler();
  append(words, {"-x", "c++-header", project_file("tests/data/programs/cuda_on_fibers.h"), "-o",
                 scratch_ / "cuda.pch"});
  if (const Exit made = spillway::run({.arguments = words}); !made.ok())
    throw Error("{}", made.output);
}

OnCpu::Run OnCpu::run(const std::string &program, const Strings &options,
                      const Strings &arguments) const {
  write_file(scratch_ / "cpu.cpp", with_bounds_checked(with_calls_for_launches(program)));
  Strings words = compiler();
  append(words, options);
  append(words, {"-I.", "-include-pch", scratch_ / "cuda.pch", scratch_ / "cpu.cpp", "-o",
                 scratch_ / "cpu"});
  if (const Exit built = spillway::run({.arguments = words}); !built.ok())
    return {false, built.output};
  words = {scratch_ / "cpu"};
  append(words, arguments);
  const Exit ran = spillway::run({.arguments = words, .timeout_seconds = 60});
  return {true, ran.output + ran.describe()};
}

} // namespace spillway
