#include "toolchain/remarks.h"

#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>

namespace spillway {
namespace {

using llvm::StringRef;

int number(std::string_view text) { return parse_integer(text).value_or(0); }

bool read_count(StringRef message, UnrollDecision &decision) {
  const bool full = message.consume_front("completely unrolled loop with ");
  if (!full && !message.consume_front("unrolled loop by a factor of ")) return false;
  decision.kind = full ? UnrollDecision::full : UnrollDecision::partial;
  message.consumeInteger(10, decision.copies);
  return true;
}

/// YAML quotes and escapes a path that holds more than letters and digits.
std::string plain_scalar(StringRef spelled) {
  llvm::SourceMgr messages;
  messages.setDiagHandler([](const llvm::SMDiagnostic &, void *) {});
  const std::string text = spelled.str();
  llvm::yaml::Stream stream(text, messages);
  const auto *scalar = llvm::dyn_cast_or_null<llvm::yaml::ScalarNode>(stream.begin()->getRoot());
  llvm::SmallString<128> storage;
  return scalar == nullptr ? text : scalar->getValue(storage).str();
}

/// `{ File: k.cl, Line: 1, Column: 38 }`, which is wrapped after a long path.
Location place_in(StringRef record) {
  const StringRef place = record.split("File:").second.split(" }\n").first;
  const auto [file, numbers] = place.rsplit("Line:");
  const auto [line, column] = numbers.split("Column:");
  return {plain_scalar(file.trim(" ,\n")), number(line.trim(" ,\n")), number(column.trim(" }"))};
}

} // namespace

std::vector<UnrollDecision> unroll_decisions_of_nvcc(std::string_view log) {
  std::vector<UnrollDecision> decisions;
  UnrollDecision decision;
  bool after_hint = false;
  for (StringRef line : lines_of(log)) {
    if (!line.consume_front("remark: ")) continue;
    const auto [place, said] = line.split(": ");
    StringRef message = said.trim();
    const auto [file_and_line, column] = place.rsplit(':');
    decision.loop = {file_and_line.rsplit(':').first.str(),
                     number(file_and_line.rsplit(':').second), number(column)};
    if (message.starts_with("Starting analysis")) {
      decision = {.function = message.split("F[").second.rsplit(']').first.str(), .depth = 1};
      message.split("loop depth : ").second.consumeInteger(10, decision.depth);
    } else if (read_count(message, decision)) {
      decisions.push_back(decision);
    } else if (after_hint &&
               (message.consume_front("Failed") || message.consume_front("Not unrolling"))) {
      decision.reason = message.ltrim(" :");
      decisions.push_back(decision);
    }
    after_hint = message.starts_with("Loop has \"#pragma unroll") ||
                 (after_hint && decision.reason.empty() && !message.starts_with("Trying"));
  }
  return decisions;
}

std::vector<UnrollDecision> unroll_decisions_of_clang(std::string_view yaml) {
  std::vector<UnrollDecision> decisions;
  for (StringRef record : llvm::split(yaml, "\n--- !")) {
    const auto field = [&](StringRef key) {
      return record.split(key)
          .second.ltrim()
          .take_until([](char c) { return c == '\n' || c == '}'; })
          .trim(" ',");
    };
    UnrollDecision decision{.function = field("\nFunction:").str(), .loop = place_in(record)};
    const StringRef name = field("\nName:");
    if (name == "FullyUnrolled" || name == "PartialUnrolled") {
      decision.kind = name == "FullyUnrolled" ? UnrollDecision::full : UnrollDecision::partial;
      decision.copies = number(field("- UnrollCount:"));
    } else {
      for (StringRef line : llvm::split(record.split("Args:").second, '\n'))
        decision.reason += line.split(':').second.trim().trim('\'');
    }
    if (name != "Peeled" && decision.loop.line > 0) decisions.push_back(std::move(decision));
  }
  return decisions;
}

Strings advice_of_ptxas(std::string_view log) {
  Strings advice;
  for (StringRef line : lines_of(log)) {
    if (!line.starts_with("ptxas ")) continue;
    // A message about the code that it made has a number, as in "(C7510)".
    const auto numbered = match(R"(: \(C[0-9]+\) (Potential Performance Loss: )?(.*[^.]))", line);
    const std::string message(numbered.empty()
                                  ? line.split("Potential Performance Loss: ").second.rtrim('.')
                                  : StringRef(numbered[2]));
    if (!message.empty() && !contains(advice, message)) advice.push_back(message);
  }
  return advice;
}

std::map<std::string, Frame> frames_from_remarks(std::string_view log) {
  std::map<std::string, Frame> frames;
  Frame *current = nullptr;
  for (std::string_view line : lines_of(log)) {
    if (line.starts_with("Function: "))
      current = &frames[StringRef(line).drop_front(10).split(' ').first.str()];
    const auto slot = match(R"(^Offset: \[SP\+?([0-9]*).*Type: Spill, .*Size: ([0-9]+))", line);
    if (current == nullptr || slot.empty()) continue;
    current->spill_bytes += number(slot[2]);
    for (int byte = 0; byte < number(slot[2]); byte += 4)
      current->spill_slots.push_back((number(slot[1]) + byte) / 4);
  }
  return frames;
}

} // namespace spillway
