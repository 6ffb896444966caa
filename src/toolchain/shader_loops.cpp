// RADV keeps no lines and says nothing of loops. So the shader is compiled once more, with a mark
// before each loop and at the end of each trip, and the marks are counted in the optimised NIR.
// That stands for the real shader only if the two have the same nest of loops. No other figure is
// taken from it.
#include "support/error.h"
#include "toolchain/shader.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using llvm::StringRef;

/// Loop k is marked with this plus 2k before it, and with one more in each trip.
constexpr uint32_t first_mark = 0x5b170000;

struct SpirvLoop {
  std::string header;
  const SpirvInstruction *merge;
};

std::vector<SpirvLoop> loops_of(const Spirv &module, const EntryPoint &entry) {
  std::vector<SpirvLoop> loops;
  std::string block;
  for (const std::string &function : module.functions_from(entry.function))
    for (const SpirvInstruction &one : module.body_of(function)) {
      if (one.op == "OpLabel") block = one.result;
      if (one.op == "OpLoopMerge") loops.push_back({block, &one});
    }
  return loops;
}

/// A mark is an exchange with a word of LDS, which the compiler may neither drop nor merge.
class Marker {
public:
  Marker(const Spirv &module, const std::vector<SpirvLoop> &loops)
      : module_(module), loops_(loops), entered_(loops.size()) {}

  Spirv marked() {
    for (const SpirvInstruction &one : module_.instructions()) {
      if (one.op == "OpFunction" && word_type_.empty()) declare();
      if (one.op.starts_with("OpBranch") || one.op == "OpSwitch") mark_before(one);
      all_.push_back(one);
      if (one.op == "OpEntryPoint" && module_.version() >= "1.4")
        all_.back().operands.emplace_back("%spillway_word");
    }
    return {module_.version(), std::move(all_)};
  }

private:
  void declare() {
    word_type_ = "%spillway_type";
    for (const SpirvInstruction &one : all_)
      if (one.op == "OpTypeInt" && one.operands == Strings{"32", "0"}) word_type_ = one.result;
    if (word_type_ == "%spillway_type") all_.push_back({word_type_, "OpTypeInt", {"32", "0"}});
    all_.push_back({"%spillway_pointer", "OpTypePointer", {"Workgroup", word_type_}});
    all_.push_back({"%spillway_word", "OpVariable", {"%spillway_pointer", "Workgroup"}});
    all_.push_back({"%spillway_scope", "OpConstant", {word_type_, "2"}});
    all_.push_back({"%spillway_relaxed", "OpConstant", {word_type_, "0"}});
    for (size_t i = 0; i < 2 * loops_.size(); ++i)
      all_.push_back({fmt::format("%spillway_mark{}", i),
                      "OpConstant",
                      {word_type_, std::to_string(first_mark + i)}});
  }

  /// The first branch to a header enters the loop, and the second goes back.
  void mark_before(const SpirvInstruction &branch) {
    auto place = all_.end();
    while (place[-1].op.ends_with("Merge") || place[-1].op.ends_with("Line")) --place;
    for (size_t k = 0; k < loops_.size(); ++k) {
      if (!contains(branch.operands, loops_[k].header)) continue;
      const size_t mark = 2 * k + (entered_[k] ? 1 : 0);
      entered_[k] = true;
      place = all_.insert(place, {fmt::format("%spillway_old{}", all_.size()),
                                  "OpAtomicExchange",
                                  {word_type_, "%spillway_word", "%spillway_scope",
                                   "%spillway_relaxed", fmt::format("%spillway_mark{}", mark)}}) +
              1;
    }
  }

  const Spirv &module_;
  const std::vector<SpirvLoop> &loops_;
  std::vector<bool> entered_;
  std::vector<SpirvInstruction> all_;
  std::string word_type_;
};

struct NirLoop {
  int depth = 0;
  int source = -1; ///< the loop of the SPIR-V; RADV makes some of its own
};

/// What the marks show of one loop of the SPIR-V.
struct Count {
  size_t depth = 0; ///< of its latest instance
  int copies = 0;   ///< in that instance, outside its own loop
  int most_copies = 0;
  bool kept = false;
};

class NirReader {
public:
  NirReader(std::string_view nir, size_t marked) : counts(marked) {
    for (const StringRef line : lines_of(nir)) read(line.trim());
  }

  std::vector<NirLoop> loops; ///< each before those inside it
  std::vector<Count> counts;

private:
  void read(StringRef line) {
    if (line.starts_with("}") && !braces_.empty()) {
      if (braces_.back()) open_.pop_back();
      braces_.pop_back();
    }
    if (line.split("//").first.rtrim().ends_with("{"))
      braces_.push_back(line.starts_with("loop {"));
    if (line.starts_with("loop {")) {
      open_.push_back(loops.size());
      loops.push_back({static_cast<int>(open_.size())});
    }
    if (line.contains("load_const (0x5b17")) read_constant(line);
    if (line.contains("shared_atomic")) read_exchange(line);
  }

  void read_constant(StringRef line) {
    const auto parts = match(R"(([^ ]+) = load_const \((0x[0-9a-f]{8}))", line);
    if (uint32_t value = 0; !parts.empty() && !StringRef(parts[2]).getAsInteger(0, value) &&
                            value - first_mark < 2 * counts.size())
      marks_[std::string(parts[1])] = value - first_mark;
  }

  void read_exchange(StringRef line) {
    const auto data = match(", ([^ ,()]+)", line);
    const auto mark = marks_.find(data.empty() ? "" : std::string(data[1]));
    if (mark == marks_.end()) return;
    Count &count = counts[mark->second / 2];
    if (mark->second % 2 == 0) {
      count.depth = open_.size();
      count.copies = 0;
    } else if (open_.size() > count.depth) {
      count.kept = true;
      loops[open_[count.depth]].source = mark->second / 2;
    } else {
      count.most_copies = std::max(count.most_copies, ++count.copies);
    }
  }

  std::vector<bool> braces_; ///< whether each that is open is a loop's
  std::vector<size_t> open_;
  std::map<std::string, int> marks_; ///< by the name of their value
};

bool same_nest(const std::vector<NirLoop> &a, const std::vector<NirLoop> &b) {
  return std::ranges::equal(a, b, {}, &NirLoop::depth, &NirLoop::depth);
}

std::vector<NirLoop> nest_of(const std::vector<TracedLoop> &machine) {
  std::vector<NirLoop> nest;
  std::vector<int> ends;
  for (const TracedLoop &loop : machine) {
    while (!ends.empty() && ends.back() <= loop.begin) ends.pop_back();
    ends.push_back(loop.end);
    nest.push_back({static_cast<int>(ends.size())});
  }
  return nest;
}

UnrollRequest request_of(const SpirvInstruction &merge) {
  if (StringRef(merge[2]).contains("DontUnroll")) return {UnrollRequest::factor, 1};
  return {StringRef(merge[2]).contains("Unroll") ? UnrollRequest::full : UnrollRequest::none};
}

void place_code(std::vector<TracedLoop> &traced, const std::vector<NirLoop> &nest,
                Pipeline &pipeline) {
  for (size_t i = 0; i < nest.size(); ++i) {
    if (nest[i].source < 0) continue;
    const TracedLoop &machine = pipeline.loops[i];
    TracedLoop &loop = traced[nest[i].source];
    if (machine.end - machine.begin > loop.end - loop.begin)
      std::tie(loop.begin, loop.end) = std::pair(machine.begin, machine.end);
    for (int at = machine.begin; at < machine.end; ++at)
      pipeline.code[at].locations.insert(pipeline.code[at].locations.begin(), loop.place);
  }
}

/// glslang inlines HLSL, which repeats a loop. The instance that tells most stands for all.
void merge_instances(std::vector<TracedLoop> &loops) {
  std::ranges::stable_sort(loops, {}, [](const TracedLoop &loop) {
    return std::tuple(loop.place, loop.place.line > 0 && !loop.kept,
                      loop.place.line > 0 ? loop.begin - loop.end : 0,
                      loop.place.line > 0 ? -loop.copies : 0);
  });
  const auto repeats = std::ranges::unique(loops, [](const TracedLoop &a, const TracedLoop &b) {
    return a.place.line > 0 && a.place == b.place;
  });
  loops.erase(repeats.begin(), repeats.end());
}

} // namespace

std::vector<TracedLoop> trace_loops(ShaderJob &job, const Spirv &module, const EntryPoint &entry,
                                    Pipeline &pipeline) try {
  const std::vector<SpirvLoop> loops = loops_of(module, entry);
  if (loops.empty()) return {};
  const NirReader marked(compile_pipeline(job, Marker(module, loops).marked(), entry).nir,
                         loops.size());
  if (!same_nest(marked.loops, NirReader(pipeline.nir, 0).loops))
    throw CompileError("RADV unrolls or removes them otherwise once they are marked");
  std::vector<TracedLoop> traced;
  traced.reserve(loops.size());
  for (size_t k = 0; k < loops.size(); ++k)
    traced.push_back({loops[k].merge->place, request_of(*loops[k].merge), marked.counts[k].kept,
                      marked.counts[k].most_copies});
  if (same_nest(marked.loops, nest_of(pipeline.loops))) place_code(traced, marked.loops, pipeline);
  merge_instances(traced);
  return traced;
} catch (const CompileError &error) {
  pipeline.kernel.notes.push_back(
      fmt::format("its loops could not be traced: {}", lines_of(error.what()).at(0)));
  return {};
}

} // namespace spillway
