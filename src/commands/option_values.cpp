#include "commands/option_values.h"

#include "support/error.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {

Dim3 parse_block(const std::string &text) {
  std::string list = lower_case(text);
  std::ranges::replace(list, 'x', ',');
  Dim3 block{1, 1, 1};
  size_t rank = 0;
  for (llvm::StringRef part : llvm::split(list, ',')) {
    const auto size = parse_integer(trim(part));
    if (rank == block.size() || !size || *size < 1 || *size > max_block_threads)
      throw InputError("--block takes X[,Y[,Z]], each from 1 to {}, and not '{}'",
                       max_block_threads, text);
    block[rank++] = *size;
  }
  if (volume(block) > max_block_threads)
    throw InputError("--block {} has {} threads, and a block takes at most {}", text, volume(block),
                     max_block_threads);
  return block;
}

NamedLine parse_line(const std::string &text) {
  const auto [file, number] = llvm::StringRef(text).rsplit(':');
  const auto line = parse_integer(trim(number));
  if (file.empty() || !line || *line < 1 || *line > INT32_MAX)
    throw InputError("a line is named as FILE:LINE, and not as '{}'", text);
  return {file.str(), static_cast<int>(*line)};
}

LineRange parse_lines(const std::string &text) {
  const size_t dash = text.find('-', text.rfind(':') + 1);
  const NamedLine first = parse_line(text.substr(0, dash));
  const auto last = dash == std::string::npos ? first.line : parse_integer(text.substr(dash + 1));
  if (!last || *last < first.line || *last > INT32_MAX)
    throw InputError("lines are named as FILE:FIRST-LAST, and not as '{}'", text);
  return {first, static_cast<int>(*last)};
}

UnrollQuestion parse_unroll(const std::string &text) {
  constexpr int largest_factor = 1024;
  constexpr size_t most_factors = 16;
  const size_t equals = text.find('=', text.rfind(':') + 1);
  UnrollQuestion question{parse_line(text.substr(0, equals))};
  const std::string list = equals == std::string::npos ? "1,2,4,8" : text.substr(equals + 1);
  for (llvm::StringRef part : llvm::split(list, ',')) {
    const auto factor = parse_integer(trim(part));
    if (!factor || *factor < 1 || *factor > largest_factor ||
        question.factors.size() == most_factors)
      throw InputError(
          "--unroll takes up to {} factors from 1 to {}, as in FILE:LINE=1,2,4,8, and not '{}'",
          most_factors, largest_factor, list);
    if (!contains(question.factors, *factor)) question.factors.push_back(*factor);
  }
  return question;
}

Assumption parse_assumption(const std::string &text) {
  const auto parts = match("^ *([A-Za-z_][A-Za-z_0-9]*) *(==?|<) *(-?[0-9]{1,18}) *$", text);
  const bool is_limit = !parts.empty() && parts[2] == "<";
  const int64_t value = parts.empty() ? 0 : parse_integer(parts[3]).value_or(0);
  if (parts.empty() || (is_limit && (value < 1 || value > int64_t{1} << 31)))
    throw InputError("--assume takes NAME=N, or NAME<N with N from 1 to 2^31, and not '{}'", text);
  return {std::string(parts[1]), is_limit, value};
}

Shard parse_shard(const std::string &text) {
  const auto parts = match("^([0-9]{1,4}),([0-9]{1,4})$", text);
  if (parts.empty() || parse_integer(parts[1]) >= parse_integer(parts[2]))
    throw InputError("--shard takes I,N with I below N, and not '{}'", text);
  return {static_cast<int>(*parse_integer(parts[1])), static_cast<int>(*parse_integer(parts[2]))};
}

uint64_t parse_memory(const std::string &text) {
  const std::string lower = lower_case(text);
  const auto parts = match("^([0-9]{1,7}(\\.[0-9]+)?) *(([mg])(i?b)?)?$", lower);
  const double mebibytes =
      parts.empty() ? 0 : std::stod(std::string(parts[1])) * (parts[4] == "g" ? 1024 : 1);
  if (mebibytes < 1)
    throw InputError("--memory-limit takes a size such as 512M or 4G, and not '{}'", text);
  return static_cast<uint64_t>(mebibytes) << 20;
}

} // namespace spillway
