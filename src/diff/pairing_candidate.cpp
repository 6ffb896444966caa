#include "diff/pairing_candidate.h"

#include "machine/symbol.h"
#include "toolchain/counterparts.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway::pairing {
namespace {

/// `a<b, c<d, e>>` gives `a`, then `b` and `c<d, e>`. `last` closes the list.
std::pair<std::string, Strings> split_list(const std::string &name, char last) {
  Strings items;
  int depth = 0;
  for (size_t i = name.size(), end = i - 1; name.ends_with(last) && i-- > 0;) {
    depth += llvm::StringRef(">)}").contains(name[i]) - llvm::StringRef("<({").contains(name[i]);
    if (depth != 0 && (depth != 1 || name[i] != ',')) continue;
    items.emplace(items.begin(), trim(name.substr(i + 1, end - i - 1)));
    end = i;
    if (depth == 0) return {name.substr(0, i), items};
  }
  return {name, {}};
}

/// As the demangler spells them: `'lambda'`, `'lambda0'` and so on, or `$_0` from Clang.
constexpr std::array<std::string_view, 3> lambda_marks{"'lambda", "'unnamed", "$_"};

void take_numbers_after(std::string_view mark, Candidate &c) {
  for (size_t at = 0; (at = c.name.find(mark, at)) != std::string::npos;) {
    at += mark.size();
    const std::string_view digits = llvm::StringRef(c.name).substr(at).take_while(llvm::isDigit);
    c.lambda_numbers.push_back(parse_integer(digits).value_or(-1));
    c.name.erase(at, digits.size());
  }
}

/// A lambda's type has the name of the function around it, which a rename changes.
std::string type_of(const std::string &type) {
  const auto is_in_it = [&](std::string_view mark) { return type.find(mark) != type.npos; };
  return std::ranges::any_of(lambda_marks, is_in_it) ? "lambda" : replaced(type, " const", "");
}

/// Whether a template argument is a number or a truth value.
bool is_value(std::string_view argument) {
  llvm::StringRef text = argument;
  if (text.starts_with("(")) text = text.rsplit(')').second; // a cast, as to an enumeration
  const llvm::StringRef digits = text.ltrim('-').rtrim("ul");
  return text == "true" || text == "false" ||
         (!digits.empty() && std::ranges::all_of(digits, llvm::isDigit));
}

/// `img::Tile<8>` gives `Tile<#>`.
std::string shape_of(const std::string &argument) {
  if (is_value(argument)) return "#";
  if (type_of(argument) == "lambda") return argument;
  const auto [stem, inner] = split_list(argument, '>');
  const size_t scope = stem.rfind("::");
  Strings shapes;
  for (const std::string &one : inner) shapes.push_back(shape_of(one));
  return stem.substr(scope == stem.npos ? 0 : scope + 2) +
         (inner.empty() ? "" : "<" + join(shapes, ",") + ">");
}

/// As against a number, a vector of numbers or a type of the toolkit's.
bool is_class(const std::string &shape) {
  return match("^(_|(u|unsigned |signed )?(bool|char|short|int|long|half|float|double)"
               "([^A-Za-z_]|long|$))",
               shape)
      .empty();
}

/// `wideDot_v2` gives `wide`, `dot`, `v` and `2`.
Strings words_of(const std::string &identifier) {
  Strings words;
  char last = '_';
  for (const char c : identifier) {
    const bool starts = last == '_' || llvm::isDigit(c) != llvm::isDigit(last) ||
                        (llvm::isUpper(c) && llvm::isLower(last));
    last = c;
    if (c == '_') continue;
    if (starts) words.emplace_back();
    words.back() += llvm::toLower(c);
  }
  return words;
}

/// Braces, a thread's index and its bounds check are in every kernel, and say nothing.
bool is_telling(llvm::StringRef line) {
  constexpr size_t shortest = 8;
  const bool is_index =
      !line.contains('[') && (line.contains("threadIdx") || line.contains("get_global_id") ||
                              line.contains("get_local_id"));
  return line.size() >= shortest && !is_index && !line.ends_with("return;");
}

std::string without_layout(std::string line) {
  line.erase(std::min(line.find("//"), line.size()));
  std::erase_if(line, [](char c) { return llvm::isSpace(c) || c == '{' || c == '}'; });
  return line;
}

/// With `#` for each number, and for each name too if `names`.
std::string blanked(llvm::StringRef line, bool names) {
  std::string text;
  while (!line.empty()) {
    const llvm::StringRef word =
        line.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    const llvm::StringRef token = word.empty() ? line.take_front() : word;
    text += !word.empty() && (names || llvm::isDigit(word[0])) ? "#" : token;
    line = line.drop_front(token.size());
  }
  return text;
}

Strings telling_lines(const Candidate &c) {
  Strings own;
  Strings elsewhere;
  Strings heading;
  for (const LinePressure &line : c.one->registers->lines)
    if (line.place == c.one->place && !line.source.empty())
      heading.push_back(replaced(without_layout(line.source), c.identifier + "(", "("));
    else if (std::string text = without_layout(line.source); is_telling(text))
      (line.place.file == c.one->place.file ? own : elsewhere).push_back(std::move(text));
  // The kernel that calls a lambda is a library's, and the same for all of them.
  if (!c.is_lambda() || elsewhere.empty()) append(elsewhere, own);
  if (!elsewhere.empty()) return elsewhere;
  // It is written on one line, or by a macro that is given its name.
  for (std::string &line : heading) line = replaced(line, "(" + c.identifier, "(");
  return heading;
}

Lines lines_of(const Candidate &c) {
  if (!c.one->registers) return {};
  const std::hash<std::string> hash;
  Lines all;
  for (const std::string &line : telling_lines(c)) {
    all.exact.push_back(hash(line));
    all.without_numbers.push_back(hash(blanked(line, false)));
    all.without_names.push_back(hash(blanked(line, true)));
  }
  return {sorted_set(all.exact), sorted_set(all.without_numbers), sorted_set(all.without_names)};
}

Candidate candidate_of(const Explanation &one) {
  Candidate c{.one = &one,
              .chip = chip_of(one.target.name),
              .signature = signature_of(one.kernel.symbol),
              .name = one.kernel.name,
              .identifier = identifier_of(one.kernel.symbol)};
  for (const std::string_view mark : lambda_marks) take_numbers_after(mark, c);
  if (c.identifier.starts_with("line_"))
    if (const auto amp = amp_place_of(one.kernel.symbol)) {
      take_numbers_after("::line_", c);
      c.identifier = amp->function;
    }
  std::tie(c.stem, c.arguments) = split_list(c.name, '>');
  c.words = words_of(c.identifier);
  c.plain = join(c.words, "");
  for (const std::string &argument : c.arguments) c.shapes.push_back(shape_of(argument));
  for (const std::string &type : split_list(c.signature, ')').second)
    if (!type.empty()) c.parameters.push_back(type_of(type));
  c.lines = lines_of(c);
  return c;
}

void find_paths(Side &before, Side &after) {
  const auto origins = [](const Side &side) {
    FileNames files;
    for (const Candidate &c : side) files.insert(c.one->origin);
    return files;
  };
  const Counterparts counterparts(origins(before), origins(after));
  for (Candidate &c : before) c.path = counterparts.old_place(c.one->origin);
  for (Candidate &c : after) c.path = counterparts.new_place(c.one->origin);
}

/// Every shader may be called `main`, and then only its file tells which it is.
void find_homes(Side &before, Side &after) {
  std::set<std::string> common;
  for (const Side *side : {&before, &after}) {
    std::map<std::pair<std::string, std::string>, std::string> paths;
    for (const Candidate &c : *side)
      if (paths.try_emplace({c.chip, c.name}, c.path).first->second != c.path)
        common.insert(c.stem);
  }
  for (Side *side : {&before, &after})
    for (Candidate &c : *side)
      if (common.contains(c.stem)) c.home = fs::path(c.one->origin).filename();
}

void find_names(Side &side, const Side &other) {
  std::set<std::string_view> names;
  for (const Candidate &c : other) names.insert(c.name);
  for (Candidate &c : side) c.name_is_in_both = names.contains(c.name);
}

void find_types(Side &side, const Side &other) {
  std::set<std::string_view> known;
  for (const Candidate &c : other) known.insert(c.shapes.begin(), c.shapes.end());
  for (Candidate &c : side)
    for (const std::string &shape : c.shapes)
      if (const std::string type = type_of(shape); type != "#")
        c.types += type != "lambda" && is_class(type) && !known.contains(shape) ? "?," : type + ",";
}

Side side_of(const std::vector<Explanation> &kernels) {
  Side side;
  side.reserve(kernels.size());
  for (const Explanation &one : kernels)
    side.emplace_back(candidate_of(one)).index = &one - kernels.data();
  return side;
}

} // namespace

Hashes sorted_set(Hashes hashes) {
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  return hashes;
}

std::array<Side, 2> sides_of(const std::vector<Explanation> &before,
                             const std::vector<Explanation> &after) {
  std::array sides{side_of(before), side_of(after)};
  auto &[was, now] = sides;
  find_paths(was, now);
  find_homes(was, now);
  find_names(was, now);
  find_names(now, was);
  find_types(was, now);
  find_types(now, was);
  return sides;
}

} // namespace spillway::pairing
