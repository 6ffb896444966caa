#include "ir/ptx.h"

#include "support/escapes.h"

#include <llvm/ADT/StringExtras.h>

#include <utility>

namespace spillway {
namespace {

using llvm::StringRef;

/// The file, line and column of a `.loc`.
using Loc = std::array<int, 3>;

class PtxParser {
public:
  PtxParser(std::string_view text, PtxOffsets offsets)
      : text_(text), offsets_(offsets), lines_(lines_of(text)) {
    for (StringRef line : lines_) // the table of files comes after the code that uses it
      if (line.ltrim().starts_with(".file"))
        if (const auto file = match("([0-9]+)[ \t]+\"(.*)\"", line); !file.empty())
          files_[parse_integer(file[1]).value_or(0)] = joined_path(file[2]);
  }

  Disassembly parse() {
    for (StringRef line : lines_) {
      ++line_number_;
      line = line.split("//").first.trim();
      if (depth_ == 0) read_module_line(line);
      if (line.starts_with(".loc\t") || line.starts_with(".loc "))
        read_location(line.str());
      else if (depth_ > 0 || line.starts_with("{"))
        read_body_line(line);
    }
    return std::move(functions_);
  }

private:
  /// Clang writes `"folder" "file"`; nvcc writes one path.
  static std::string joined_path(StringRef quoted) {
    const auto [folder, file] = quoted.split("\" \"");
    return c_unescaped(file.empty() ? folder.str()
                                    : (fs::path(folder.str()) / file.str()).string());
  }

  void read_module_line(StringRef line) {
    if (line.starts_with(".section") || line.ends_with(";")) function_.clear();
    if (!line.contains(".entry") && !line.contains(".func")) return;
    const auto name =
        match(R"(\.(entry|func)[[:space:]]*(\([^)]*\))?[[:space:]]*([A-Za-z0-9_$]+))", line);
    function_ = name.empty() ? "" : name[3];
    locations_.clear();
  }

  /// `inlined_at` names only the nearest call; the `.loc` last seen at that position has the rest.
  void read_location(const std::string &line) {
    const auto position_after = [&](size_t start) {
      Loc position{};
      StringRef rest = StringRef(line).substr(start);
      for (int &number : position) (rest = rest.ltrim()).consumeInteger(10, number);
      return position;
    };
    const Loc here = position_after(4);
    locations_.clear();
    if (here[1] != 0) locations_.push_back({files_[here[0]], here[1], here[2]});
    if (const size_t at = line.find("inlined_at"); at != std::string::npos) {
      const Loc call = position_after(at + 10);
      const auto known = chains_.find(call);
      append(locations_, known != chains_.end()
                             ? known->second
                             : std::vector<Location>{{files_[call[0]], call[1], call[2]}});
    }
    chains_[here] = locations_;
  }

  void read_body_line(StringRef line) {
    for (const char &c : line) {
      // Within a statement braces hold a vector of registers; between statements they are scopes.
      const bool between = trim(statement_).empty();
      if (between) start_ = &c - text_.data();
      if (between && (c == '{' || c == '}'))
        depth_ += c == '{' ? 1 : -1;
      else if (c == ';')
        end_statement();
      else if (!llvm::isSpace(c) || !statement_.ends_with(' '))
        statement_ += llvm::isSpace(c) ? ' ' : c;
      if (c == ':' && trim(statement_).find_first_of(" .") == std::string::npos) end_statement();
    }
    if (statement_.ends_with(':') || function_.empty()) end_statement();
    if (!statement_.empty() && !statement_.ends_with(' ')) statement_ += ' ';
  }

  void end_statement() {
    const std::string text(trim(std::exchange(statement_, "")));
    if (text.empty() || text.starts_with('.') || function_.empty()) return;
    std::vector<Instruction> &code = functions_[function_];
    code.push_back(
        {offsets_ == PtxOffsets::in_bytes ? start_ : code.size(), text, locations_, line_number_});
  }

  std::string_view text_;
  PtxOffsets offsets_;
  std::vector<std::string_view> lines_;
  std::map<int, std::string> files_;
  std::map<Loc, std::vector<Location>> chains_;
  Disassembly functions_;
  std::string function_;
  std::string statement_;
  size_t start_ = 0;
  std::vector<Location> locations_;
  int depth_ = 0;
  int line_number_ = 0;
};

} // namespace

Disassembly parse_ptx(std::string_view text, PtxOffsets offsets) {
  return PtxParser(text, offsets).parse();
}

} // namespace spillway
