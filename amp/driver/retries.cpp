// Compiles a file again, if it failed only where Visual C++ is more generous.
//
// Its headers include more than ours and libstdc++'s do. To include as much in every file would
// slow builds down, make all of them need oneTBB, and clash with the programs' own names. So a file
// gets a header only after it has missed a name. For the edits, see src/source/amp/repairs.h.
#include "amp/driver/driver.h"

namespace spillway::amp {
namespace {

/// An error can hide the next, as in `a + b + c` where each operator needs a repair.
constexpr int most_rounds = 24;

struct Header {
  const char *file;
  const char *names;
};

constexpr Header headers[] = {
    {"ppl.h", "parallel_(for|invoke|reduce|transform|sort|buffered_sort|radixsort)|combinable|"
              "(structured_)?task_group|make_task"},
    {"ppltasks.h", "task|create_task|task_completion_event|when_(all|any)|TaskMaker"},
    {"concrt.h", "event|critical_section|reader_writer_lock|wait|GetProcessorCount"},
    {"algorithm", "sort|find|find_if|for_each|fill|generate|transform|(min|max)_element|reverse"},
    {"cassert", "assert"},
    {"cfloat", "(FLT|DBL)_(MAX|MIN|EPSILON)"},
    {"chrono", "chrono"},
    {"climits", "(U?INT|U?LONG|U?SHRT|U?CHAR)_(MAX|MIN)"},
    {"cmath", "(sqrt|pow|exp|log|log2|sin|cos|tan|fabs|floor|ceil|round|fmod)f?"},
    {"cstdint", "u?int(8|16|32|64)_t"},
    {"cstring", "mem(cpy|set|cmp|move)|str(len|cpy|cmp|cat)"},
    {"ctime", "time|clock|clock_t"},
    {"functional", "function|bind"},
    {"iterator", "ostream_iterator|back_inserter"},
    {"limits", "numeric_limits"},
    {"list", "list"},
    {"map", "map"},
    {"memory", "(unique|shared)_ptr|make_(unique|shared)"},
    {"numeric", "accumulate|iota|inner_product|partial_sum"},
    {"set", "set"},
    {"sstream", "basic_[io]?stringstream"},
    {"stdexcept", "runtime_error|logic_error|invalid_argument|out_of_range"},
    {"tchar.h", "_T|_TCHAR|_tprintf"},
    {"unordered_map", "unordered_map"},
    {"unordered_set", "unordered_set"},
};

bool says(std::string_view errors, const std::string &pattern) {
  return !match(("error: [^\n]*" + pattern).c_str(), errors).empty();
}

/// In a function for both sides, C++ AMP sees only the overloads of the side that is compiled. This
/// option is not the default because it also hides the errors in functions that no kernel calls.
constexpr const char *by_side = "-fgpu-exclude-wrong-side-overloads";

bool chose_wrong_side(std::string_view errors) {
  return says(errors, "reference to __(host|device)__ function .* in __host__ __device__");
}

Strings implied_headers(std::string_view errors, const Strings &included) {
  Strings wanted;
  for (const auto &[file, names] : headers)
    if (says(errors, fmt::format("(undeclared|named|type name|undefined template)[^'\n]*"
                                 "'([a-z_]+::)*({})['<]",
                                 names)))
      wanted.emplace_back(file);
  if (says(errors, "(no viable|invalid operands)") && errors.find("steady_clock") != errors.npos &&
      errors.find("system_clock") != errors.npos)
    wanted.emplace_back("spillway/visual_cpp/steady_clock.h");
  // For a missing macro the error can be any, and the line of source under it tells.
  if (says(errors, "\n[^\n]*[^A-Za-z_](WINAPI|UNALIGNED|TEXT|ARRAYSIZE)[^A-Za-z_]"))
    wanted.emplace_back("spillway/windows/windows.h");
  std::erase_if(wanted, [&](const std::string &one) { return contains(included, one); });
  return wanted;
}

} // namespace

Exit run_with_repairs(Strings command, const fs::path &log) {
  const auto tell_plugin = [&](const std::string &word) {
    append(command, {"-Xclang", "-plugin-arg-spillway-amp", "-Xclang", word});
  };
  Strings included;
  tell_plugin(log);
  write_file(log, "");
  for (int round = 1;; ++round) {
    const uintmax_t repaired = fs::file_size(log);
    Exit exit = run({command});
    if (exit.ok() || round == most_rounds) return exit;
    const Strings more = implied_headers(exit.output, included);
    if (chose_wrong_side(exit.output) && !contains(command, by_side))
      command.emplace_back(by_side);
    else if (more.empty() && fs::file_size(log) == repaired)
      return exit;
    // One place in a template can give many errors. The user's own limit comes later, and wins.
    if (round == 1) command.insert(command.begin() + 1, "-ferror-limit=200");
    for (const std::string &header : more) tell_plugin(header);
    append(included, more);
  }
}

} // namespace spillway::amp
