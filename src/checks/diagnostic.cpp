#include "checks/diagnostic.h"

#include <fmt/format.h>

namespace spillway {
namespace {

Location place_or(Location place, const std::string &input) {
  return place.line > 0 ? std::move(place) : Location{input};
}

} // namespace

const std::string &shown_path(const std::string &file) {
  thread_local std::map<std::string, std::string> shown;
  const auto [entry, is_new] = shown.try_emplace(file);
  if (is_new) entry->second = display_path(file);
  return entry->second;
}

std::string place_text(const Location &place) {
  return place.line == 0 ? "(no source line)"
                         : fmt::format("{}:{}", shown_path(place.file), place.line);
}

std::string short_place_text(const Location &place) {
  return fmt::format("{}:{}", fs::path(place.file).filename().string(), place.line);
}

std::string limiter_text(Limiter limiter, const Words &words) {
  switch (limiter) {
  case Limiter::registers: return words.registers;
  case Limiter::scalar_registers: return "SGPRs";
  case Limiter::shared_memory: return words.shared;
  case Limiter::barriers: return "barriers";
  case Limiter::block_size: return "the block size";
  case Limiter::none: break;
  }
  return "nothing";
}

Diagnostic failure_of(const Rule &rule, const Explanation &one, const std::string &input,
                      std::string message, const Location &place) {
  Diagnostic failure = failure_of(
      rule, place_or(place.line > 0 ? place : one.place, one.origin.empty() ? input : one.origin),
      std::move(message));
  failure.kernel = one.kernel.name;
  failure.target = one.target.name;
  return failure;
}

Diagnostic failure_of(const Rule &rule, const Location &place, std::string message) {
  return {.check = std::string(rule.name), .place = place, .message = std::move(message)};
}

Diagnostic diagnostic_of(const Finding &finding, const std::string &kernel,
                         const std::string &target, const std::string &input) {
  return {finding.check,
          finding.severity,
          place_or({finding.place.file, finding.place.line, finding.column}, input),
          finding.message,
          {"cost: " + finding.cost, "help: " + finding.help},
          kernel,
          target,
          0,
          finding.weight};
}

std::string Diagnostic::headline() const {
  if (kernel.empty()) return message;
  return fmt::format("{} (in `{}` for {}{})", message, kernel, target,
                     others > 0 ? fmt::format(", and {} more", others) : "");
}

} // namespace spillway
