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
    const size_t close = text.find(">>>", open);
    const std::string callee = text.substr(start, end - start);
    text.replace(
        start, text.find('(', close) + 1 - start,
        fmt::format("cpu::launch({})(\"{}\", {}, ", text.substr(open + 3, close - open - 3),
                    match("([A-Za-z_0-9]+) *(<|$)", callee).empty()
                        ? ""
                        : match("([A-Za-z_0-9]+) *(<|$)", callee)[1],
                    callee.starts_with('(') ? callee
                                            : "[&](auto... all) { " + callee + "(all...); }"));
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

std::string with_dynamic_shared(std::string text) {
  for (std::vector<std::string_view> found;
       !(found = match(R"(extern __shared__ ([A-Za-z_0-9 ]+) ([A-Za-z_0-9]+)\[\];)", text))
            .empty();)
    text = replaced(text, std::string(found[0]),
                    fmt::format("{0} *{1} = ({0} *)cpu::dynamic_shared;", found[1], found[2]));
  return text;
}

void must_build(const Strings &words) {
  if (const Exit made = spillway::run({.arguments = words}); !made.ok())
    throw Error("{}", made.output);
}

Strings compiler() {
  return {find_clang().require(), "--driver-mode=g++", "-std=c++17", "-w", "-O1",
          "-ffp-contract=off",    "-fno-exceptions"};
}

} // namespace

OnCpu::OnCpu(Races races) : compiler_(compiler()) {
  Strings words = compiler_;
  append(words,
         {"-c", project_file("tests/data/programs/fibers.cpp"), "-o", scratch_ / "fibers.o"});
  must_build(words);
  // Its calls go to fibers.cpp, and not to the sanitizer's own library.
  if (races == Races::fail)
    append(compiler_, {"-fsanitize=thread", "-fno-sanitize-link-runtime",
                       "-fno-sanitize-thread-func-entry-exit", "-fno-sanitize-thread-atomics",
                       "-fno-threadsafe-statics"});
  words = compiler_;
  append(words, {"-x", "c++-header", project_file("tests/data/programs/cuda_on_fibers.h"), "-o",
                 scratch_ / "cuda.pch"});
  must_build(words);
}

OnCpu::Run OnCpu::run(const std::string &program, const Strings &options,
                      const Strings &arguments) const {
  write_file(scratch_ / "cpu.cpp",
             with_dynamic_shared(with_bounds_checked(with_calls_for_launches(program))));
  Strings words = compiler_;
  append(words, options);
  append(words, {"-I.", "-include-pch", scratch_ / "cuda.pch", scratch_ / "cpu.cpp",
                 scratch_ / "fibers.o", "-o", scratch_ / "cpu"});
  if (const Exit built = spillway::run({.arguments = words}); !built.ok())
    return {false, built.output};
  return {true, run_again(arguments)};
}

std::string OnCpu::run_again(const Strings &arguments, bool shows_launches) const {
  Strings words{scratch_ / "cpu"};
  if (shows_launches) words.insert(words.begin(), {"env", "SHOW_LAUNCHES=1"});
  append(words, arguments);
  const Exit ran = spillway::run({.arguments = words, .timeout_seconds = 60});
  return ran.output + ran.describe();
}

} // namespace spillway
