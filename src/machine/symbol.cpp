#include "machine/symbol.h"

#include "support/error.h"
#include "support/files.h"

#include <llvm/Demangle/Demangle.h>

#include <memory>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <unordered_map>

namespace spillway {
namespace {

/// Drops the scopes that differ from build to build: nvcc's own, and anonymous namespaces.
std::string without_hidden_scopes(std::string name) {
  for (;;) {
    const auto found = match(R"(_INTERNAL_[A-Za-z0-9_]*::|\(anonymous namespace\)::)", name);
    if (found.empty()) return name;
    name.erase(found[0].data() - name.data(), found[0].size());
  }
}

/// A patch that gives a lambda launch bounds wraps its type, and it stays the same kernel.
std::string without_bounds(std::string name) {
  for (;;) {
    const auto found = match("([A-Za-z0-9_]+::)*spillway_bounded<[0-9]+, [0-9]+, ", name);
    if (found.empty()) return name;
    const size_t begin = found[0].data() - name.data();
    size_t end = begin + found[0].size();
    for (int depth = 1; end < name.size(); ++end) {
      depth += (name[end] == '<') - (name[end] == '>');
      if (depth == 0) break;
    }
    name.erase(std::min(end, name.size()), 1).erase(begin, found[0].size());
  }
}

/// With relocatable code, nvcc puts `__nv_static_N__<N characters>_` before a static symbol.
std::string without_static_prefix(const std::string &symbol) {
  const auto found = match("^__nv_static_([0-9]{1,4})_", symbol);
  if (found.empty()) return symbol;
  return symbol.substr(
      std::min<size_t>(symbol.size(), found[0].size() + *parse_integer(found[1]) + 1));
}

struct Parts {
  std::string scope; ///< with its trailing `::`
  std::string identifier;
  std::string template_arguments; ///< with their brackets
  std::string parameters;         ///< with their parentheses

  std::string name() const { return scope + identifier + template_arguments; }
};

Parts demangled(const std::string &full_symbol) {
  const std::string symbol = without_static_prefix(full_symbol);
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str())) return {.identifier = symbol};
  if (!demangler.isFunction()) return {.identifier = without_hidden_scopes(llvm::demangle(symbol))};
  const auto take = [](char *text, std::string_view suffix = "") {
    const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
    if (text == nullptr || *text == '\0') return std::string();
    return without_bounds(without_hidden_scopes(text + std::string(suffix)));
  };
  Parts parts{.scope = take(demangler.getFunctionDeclContextName(nullptr, nullptr), "::"),
              .identifier = take(demangler.getFunctionBaseName(nullptr, nullptr)),
              .parameters = take(demangler.getFunctionParameters(nullptr, nullptr))};
  const std::string name = take(demangler.getFunctionName(nullptr, nullptr));
  parts.template_arguments = name.substr(std::min(name.size(), parts.name().size()));
  return parts;
}

/// A file may have a thousand instantiations of a kernel, and each is compared with each. The cache
/// is never destroyed, since the recorder asks while a program exits.
Parts parts_of(const std::string &symbol) {
  constexpr size_t most_kept = 1 << 16;
  static auto *const known = new std::unordered_map<std::string, Parts>;
  static auto *const mutex = new std::shared_mutex;
  if (const std::shared_lock lock(*mutex); known->contains(symbol)) return known->at(symbol);
  Parts parts = demangled(symbol);
  const std::scoped_lock lock(*mutex);
  if (known->size() == most_kept) known->clear();
  return known->try_emplace(symbol, std::move(parts)).first->second;
}

std::optional<AmpPlace> amp_place_in(const Parts &parts) {
  if (!parts.identifier.starts_with("line_") || parts.parameters != "()") return std::nullopt;
  const std::string scope = parts.scope.substr(0, parts.scope.rfind("::version_")) + "::";
  const auto around = match("^(.*::)?([A-Za-z0-9_]+)(::)+$", scope);
  if (around.empty()) return std::nullopt;
  return AmpPlace{std::string(around[1]), std::string(around[2]), parts.identifier.substr(5)};
}

std::string without_blanks(std::string text) {
  std::erase(text, ' ');
  return text;
}

} // namespace

std::string name_of(const std::string &symbol) { return parts_of(symbol).name(); }

std::string identifier_of(const std::string &symbol) { return parts_of(symbol).identifier; }

std::string signature_of(const std::string &symbol) {
  const Parts parts = parts_of(symbol);
  return parts.name() + parts.parameters;
}

std::string signature_with_identifier(const std::string &symbol, const std::string &identifier) {
  Parts parts = parts_of(symbol);
  parts.identifier = identifier;
  return parts.name() + parts.parameters;
}

bool is_stub_of(std::string_view kernel, std::string_view body) {
  constexpr std::string_view prefix = "__clang_ocl_kern_imp_";
  return body.starts_with(prefix) && body.substr(prefix.size()) == kernel;
}

std::optional<AmpPlace> amp_place_of(const std::string &symbol) {
  return amp_place_in(parts_of(symbol));
}

bool names_a_line(const std::string &pattern) {
  return !match(R"(\.[A-Za-z+]+:[0-9*]+$)", pattern).empty();
}

bool kernel_matches(const std::string &pattern, const std::string &symbol) {
  if (pattern.empty()) return true;
  const Parts parts = parts_of(symbol);
  Strings spellings{symbol,
                    parts.name(),
                    parts.scope + parts.identifier,
                    parts.identifier,
                    parts.identifier + parts.template_arguments,
                    parts.name() + parts.parameters};
  if (const size_t at = symbol.find(" at "); at != symbol.npos)
    return wildcard_match(pattern, symbol) ||
           wildcard_match(fs::path(pattern).filename(), symbol.substr(at + 4));
  if (const auto amp = amp_place_in(parts))
    for (const std::string &function : {amp->scope + amp->function, amp->function})
      append(spellings, {function, function + ":" + amp->line});
  return std::ranges::any_of(spellings, [&](const std::string &spelling) {
    return wildcard_match(without_blanks(pattern), without_blanks(spelling));
  });
}

void require_kernel_match(const std::string &pattern, const Strings &symbols) {
  Strings names;
  std::set<std::string> seen;
  for (const std::string &symbol : symbols) {
    if (kernel_matches(pattern, symbol)) return;
    if (std::string name = name_of(symbol); seen.insert(name).second) names.push_back(name);
  }
  throw InputError("no kernel matches '{}'; {}", pattern, suggest(pattern, names));
}

} // namespace spillway
