#include "analysis/source_listing.h"

namespace spillway {

std::vector<ListedLine> list_by_source_line(const std::vector<Instruction> &ir,
                                            const KernelFacts &facts,
                                            const PressureView &pressure) {
  std::map<Location, ListedLine> lines;
  for (int i = 0; i < std::ssize(ir); ++i) {
    ListedLine &line = lines[innermost_line(facts.files.users(ir[i].locations))];
    line.ir.push_back(ir[i].text);
    line.ir_positions.push_back(i);
  }
  for (size_t i = 0; i < facts.code.own_instructions; ++i) {
    const Instruction &instruction = facts.code.instructions[i];
    lines[facts.line_of(i)].machine.push_back(
        {instruction.offset, instruction.text,
         facts.code.has_operands() ? std::optional(pressure.at(i)) : std::nullopt, i});
  }
  std::vector<ListedLine> listing;
  for (auto &[location, line] : lines) {
    line.location = location;
    line.text = facts.files.text_at(location);
    listing.push_back(std::move(line));
  }
  std::ranges::stable_partition(listing,
                                [](const ListedLine &line) { return line.location.line != 0; });
  return listing;
}

} // namespace spillway
