#include "machine/disassembly.h"
#include "support/text.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <unordered_map>
#include <utility>

namespace spillway {
namespace {

class SassParser {
public:
  void read(llvm::StringRef line) {
    line = line.trim();
    if (line.consume_front("/*"))
      read_instruction(line);
    else if (line.consume_front("//## File \""))
      read_location(line);
    else if (line.consume_front(".section\t"))
      start_section(line.trim().split(',').first);
    else if (line.consume_back(":"))
      unplaced_labels_.push_back(line);
  }

  Disassembly finish() {
    for (auto &[symbol, code] : kernels_) {
      while (!code.empty() && code.back().text == "NOP") code.pop_back();
      for (Instruction &instruction : code) resolve_label(instruction.text);
    }
    return std::move(kernels_);
  }

private:
  void start_section(llvm::StringRef name) {
    code_ = name.consume_front(".text.") ? &kernels_[name.str()] : nullptr;
    locations_.clear();
    unplaced_labels_.clear();
  }

  /// `"file", line 3 inlined at ...`: each call site then follows on a line of its own.
  void read_location(llvm::StringRef rest) {
    if (std::exchange(locations_used_, false)) locations_.clear();
    auto [file, after] = rest.split("\", line ");
    int line = 0;
    if (!after.consumeInteger(10, line)) locations_.push_back({file.str(), line});
  }

  void read_instruction(llvm::StringRef rest) {
    uint64_t offset = 0;
    if (code_ == nullptr || rest.consumeInteger(16, offset) || !rest.consume_front("*/")) return;
    for (std::string_view label : std::exchange(unplaced_labels_, {})) labels_[label] = offset;
    code_->push_back({offset, single_spaced(rest.rsplit(';').first.trim()), locations_});
    locations_used_ = true;
  }

  static std::string single_spaced(llvm::StringRef text) {
    std::string result;
    for (char c : text)
      if (c != ' ' || !result.ends_with(' ')) result += c;
    return result;
  }

  void resolve_label(std::string &text) const {
    const size_t open = text.find("`(.L");
    const size_t close = text.find(')', open);
    if (close == std::string::npos) return;
    const auto label = labels_.find(std::string_view(text).substr(open + 2, close - open - 2));
    if (label != labels_.end())
      text.replace(open, close + 1 - open, fmt::format("{:#x}", label->second));
  }

  Disassembly kernels_;
  std::vector<Instruction> *code_ = nullptr;
  std::vector<Location> locations_;
  bool locations_used_ = false;
  std::vector<std::string_view> unplaced_labels_;
  std::unordered_map<std::string_view, uint64_t> labels_;
};

} // namespace

Disassembly parse_sass(std::string_view listing) {
  SassParser parser;
  for (std::string_view line : lines_of(listing)) parser.read(line);
  return parser.finish();
}

} // namespace spillway
