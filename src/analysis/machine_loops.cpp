// An edge that goes back in reverse postorder closes a loop. Walking backwards from it must meet
// the header before anything earlier; if not, the cycle has two entries, and is no natural loop.
#include "analysis/machine_loops.h"

#include <algorithm>
#include <utility>

namespace spillway {
namespace {

class LoopFinder {
public:
  explicit LoopFinder(const Code &code)
      : code_(code), rank_(code.blocks.size(), -1), predecessors_(code.blocks.size()),
        last_seen_from_(code.blocks.size(), -1) {
    loops_.innermost.assign(code.blocks.size(), -1);
  }

  MachineLoops find() {
    for (size_t function = 0; function < code_.functions.size(); ++function) {
      const std::vector<int> order = code_.reverse_postorder(function);
      for (size_t i = 0; i < order.size(); ++i) {
        rank_[order[i]] = i;
        for (const Edge &edge : code_.blocks[order[i]].successors)
          if (edge.for_wave) predecessors_[edge.to].push_back(order[i]);
      }
      for (int header : order) add_loop_at(header);
    }
    return std::move(loops_);
  }

private:
  void add_loop_at(int header) {
    MachineLoop loop{.header = header, .parent = loops_.innermost[header], .blocks = {header}};
    last_seen_from_[header] = header;
    for (int from : predecessors_[header])
      if (rank_[from] >= rank_[header]) loop.latches.push_back(from);
    if (loop.latches.empty()) return;
    for (std::vector<int> open = loop.latches; !open.empty();) {
      const int block = open.back();
      open.pop_back();
      if (rank_[block] < rank_[header]) return;
      if (std::exchange(last_seen_from_[block], header) == header) continue;
      loop.blocks.push_back(block);
      open.insert(open.end(), predecessors_[block].begin(), predecessors_[block].end());
    }
    std::ranges::sort(loop.blocks);
    loop.depth = loops_.depth_of(header) + 1;
    for (int block : loop.blocks) loops_.innermost[block] = loops_.all.size();
    loops_.all.push_back(std::move(loop));
  }

  const Code &code_;
  std::vector<int> rank_;
  std::vector<llvm::SmallVector<int, 2>> predecessors_;
  std::vector<int> last_seen_from_;
  MachineLoops loops_;
};

} // namespace

MachineLoops find_machine_loops(const Code &code) { return LoopFinder(code).find(); }

} // namespace spillway
