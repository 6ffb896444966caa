// Spells out a kernel's attributes for each vendor. A figure that suits one chip is an error or a
// warning on the next, so each stands in a macro that leaves other builds as they were.
#include "moves/file_top.h"
#include "moves/launch/guard.h"

#include <llvm/ADT/StringRef.h>

namespace spillway {
namespace {

class AttributeWriter {
public:
  explicit AttributeWriter(Draft &draft)
      : draft_(draft), evidence_(draft.evidence), target_(*evidence_.target),
        own_(evidence_.source.bound) {}

  /// One of Clang's for AMD, in place of the kernel's own of that name if it has one.
  void amd_attribute(const char *name, const std::string &arguments) {
    const std::string text = fmt::format("{}({})", name, arguments);
    const auto [own, is_ours] = find_attribute(name);
    if (!own)
      put_first(use(on_target(), fmt::format("__attribute__(({}))", text), ""));
    else
      edits.push_back(
          {*own,
           is_ours ? text : use(on_target(), text, text_with_edits(evidence_.texts(), *own))});
  }

  void amd_cap(int registers, CapForm form) {
    if (form == CapForm::by_count) // where AGPRs share the file, the compiler doubles this
      return amd_attribute("amdgpu_num_vgpr", std::to_string(target_.architecture.unified_agprs
                                                                 ? std::max(1, registers / 2)
                                                                 : registers));
    Usage usage = usage_of_one_wave(evidence_.baseline);
    usage.registers = registers;
    const int waves = occupancy(target_, usage).waves;
    if (own_ && own_->threads()) return second_bound(waves);
    amd_attribute("amdgpu_waves_per_eu", std::to_string(waves));
  }

  void nvidia_cap(const LaunchRequest &request, std::optional<int> guarded_threads) {
    const int registers = *request.register_cap;
    const std::optional<int> threads =
        request.cap_form == CapForm::by_bounds ? request.bounded_threads : guarded_threads;
    if (own_ && own_->threads() && request.cap_form != CapForm::by_count && !request.map)
      second_bound(blocks_for(target_, registers,
                              evidence_.baseline.max_threads.value_or(max_block_threads)));
    else if (threads)
      put_bound(
          fmt::format("__launch_bounds__({}, {})", *threads,
                      blocks_text(blocks_for(target_, registers, *threads), guarded_threads)));
    else
      cap_by_count(registers);
  }

  void cap_by_count(int registers) {
    const Choice most{
        fmt::format("SPILLWAY_SM{}_MAX_REGS", evidence_.cuda_arch / 10),
        fmt::format("A register cap for {}, where the compiler has one.", chip_of(target_.name)),
        architecture_test(evidence_) + " && defined(__CUDACC_VER_MAJOR__) && defined(__maxnreg__)",
        "__maxnreg__(here)"};
    std::string count = std::to_string(registers);
    // It takes the place of the kernel's bounds, and each block that they allow must still fit.
    const int fits = largest_block(target_, registers);
    if (const auto threads = own_ ? own_->threads() : std::nullopt;
        threads && fits < max_block_threads && parse_integer(*threads).value_or(INT_MAX) > fits)
      count = fmt::format("({}) <= {} ? {} : {}", *threads, fits, registers,
                          most_registers_for(max_block_threads));
    put_bound(use(most, count, own_ ? text_with_edits(evidence_.texts(), own_->span) : ""));
  }

  int most_registers_for(int threads) const {
    int registers = target_.architecture.max_registers;
    while (largest_block(target_, registers) < threads) --registers;
    return registers;
  }

  void put_bound(const std::string &text) {
    own_ ? edits.push_back({own_->span, text}) : put_first(text);
  }

  /// Clang takes a template's attributes from the declaration that it is instantiated from.
  void bound_largest_block(int threads) {
    const SourceKernel &kernel = evidence_.source;
    const std::string text = fmt::format("__launch_bounds__({})", threads);
    put_first(text);
    for (const Span &name : kernel.places)
      if (name != kernel.name && !kernel.template_arguments.empty()) put_before(name, text);
  }

  Edits edits;

private:
  Choice on_target() const {
    const std::string chip = chip_of(target_.name);
    const std::string comment = fmt::format("What suits {}, and what other targets get.", chip);
    if (target_.vendor() == Vendor::nvidia)
      return {fmt::format("SPILLWAY_ON_SM{}", evidence_.cuda_arch / 10), comment,
              architecture_test(evidence_)};
    const std::string macro = macro_of(target_);
    return {"SPILLWAY_ON_" + llvm::StringRef(macro).trim('_').upper(), comment,
            fmt::format("defined({})", macro)};
  }

  std::string use(const Choice &choice, const std::string &here, const std::string &elsewhere) {
    draft_.define(evidence_.source.name->file, choice.name, choice.definition());
    return choice.use(here, elsewhere);
  }

  /// Every target has room for a few blocks of 1,024 threads in all, but for their shared memory.
  std::string blocks_text(int blocks, std::optional<int> guarded_threads) {
    constexpr int few = 4;
    const bool suits_all =
        guarded_threads && blocks * *guarded_threads <= max_block_threads &&
        (blocks == 1 || (blocks <= few && evidence_.baseline.resources.shared_bytes == 0));
    return suits_all ? std::to_string(blocks) : use(on_target(), std::to_string(blocks), "0");
  }

  void put_first(const std::string &text) { put_before(*evidence_.source.name, text); }

  void put_before(const Span &name, const std::string &text) {
    Span place = name.before();
    const std::string_view before =
        std::string_view(evidence_.texts().at(place.file)).substr(0, place.begin);
    const auto qualifier =
        match("(::)?([A-Za-z0-9_]+::)+$", before.substr(line_start(before, place.begin)));
    place.begin = place.end -= qualifier.empty() ? 0 : qualifier[0].size();
    edits.push_back({place, text + " "});
  }

  /// The blocks or waves of the kernel's own bounds. A larger block than today's may not allow
  /// them.
  void second_bound(int count) {
    Strings arguments = own_->arguments;
    if (arguments.size() == 1) arguments.emplace_back("0"); // which asks for nothing
    const Strings earlier = arguments_of(arguments[1]);
    const bool is_ours = arguments[1].starts_with(on_target().name + "(") && earlier.size() == 2;
    const std::string elsewhere = is_ours ? earlier[1] : arguments[1];
    arguments[1] = use(on_target(),
                       is_literal(arguments[0])
                           ? std::to_string(count)
                           : fmt::format("({}) <= {} ? {} : {}", arguments[0],
                                         evidence_.baseline.max_threads.value_or(max_block_threads),
                                         count, elsewhere),
                       elsewhere);
    put_bound(fmt::format("__launch_bounds__({})", join(arguments, ", ")));
  }

  /// And whether an earlier patch wrote it for this target. Those for other targets do not count.
  std::pair<std::optional<Span>, bool> find_attribute(std::string_view name) const {
    if (evidence_.source.declarations.empty()) return {};
    const Span &head = evidence_.source.declarations.front().head;
    const std::string text = text_with_edits(evidence_.texts(), head);
    const std::vector<Token> tokens = tokenize(text);
    size_t ours_until = 0;
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].text == name)
        return {find_word(evidence_.texts().at(head.file),
                          {head.file, head.begin + tokens[i].offset, head.end, head.line}, name),
                i < ours_until};
      if (tokens[i].text == on_target().name)
        ours_until = closing_parenthesis(tokens, i + 1);
      else if (tokens[i].text.starts_with("SPILLWAY_ON_"))
        i = closing_parenthesis(tokens, i + 1);
    }
    return {};
  }

  Draft &draft_;
  const Evidence &evidence_;
  const Target &target_;
  const std::optional<OwnBound> &own_;
};

/// First in the body, or in place of the kernel's own.
Edit amp_cap(const Evidence &evidence, int registers) {
  const std::string call = fmt::format("max_registers<{}>()", registers);
  if (evidence.source.bound) return {evidence.source.bound->span, call};
  const std::string &text = evidence.texts().at(evidence.source.body.file);
  Span first = evidence.source.body.before();
  first.end = ++first.begin;
  const size_t line_end = text.find_first_not_of(" \t\r", first.begin);
  if (text[line_end] != '\n') return {first, fmt::format(" concurrency::{};", call)};
  const size_t model = text.find_first_not_of(" \t\r\n", line_end);
  return {{first.file, line_end + 1, line_end + 1, first.line + 1},
          fmt::format("{}concurrency::{};\n", indent_at(text, model), call)};
}

} // namespace

int blocks_for(const Target &target, int registers, int threads) {
  const int wave = target.architecture.wave_size;
  const int waves = occupancy(target, {.registers = registers, .block_threads = threads}).waves;
  return std::max(1, waves / ((threads + wave - 1) / wave));
}

Usage usage_of_one_wave(const Kernel &kernel) {
  return {.block_threads = std::max(kernel.wave_size, 32),
          .wave_size = kernel.wave_size,
          .cu_mode = kernel.cu_mode};
}

std::string architecture_test(const Evidence &evidence) {
  return fmt::format("defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {}", evidence.cuda_arch);
}

Edits attributes_for(Draft &draft, std::optional<int> guarded_threads) {
  const Evidence &evidence = draft.evidence;
  const LaunchRequest &request = draft.request;
  if (evidence.language == Language::amp)
    return request.register_cap ? Edits{amp_cap(evidence, *request.register_cap)} : Edits{};
  if (!evidence.target) return {};
  AttributeWriter writer(draft);
  const bool amd = evidence.traits().caps_by_waves;
  if (request.register_cap && amd)
    writer.amd_cap(*request.register_cap, request.cap_form);
  else if (request.register_cap)
    writer.nvidia_cap(request, guarded_threads);
  else if (evidence.source.bound
               ? request.map.has_value() // the bound is for the old block
               : guarded_threads > always_launchable && !evidence.has_hidden_bounds())
    writer.put_bound(fmt::format("__launch_bounds__({})", *guarded_threads));
  if (request.largest_block) writer.bound_largest_block(*request.largest_block);
  if (request.scalar_register_cap)
    writer.amd_attribute("amdgpu_num_sgpr", std::to_string(*request.scalar_register_cap));
  // The driver then refuses a larger block, and picks none when the host leaves it the choice.
  if (const auto &block = request.demotion_block; block && amd && !request.demotes_by_own_bound &&
                                                  evidence.language == Language::opencl &&
                                                  !evidence.baseline.required_block)
    writer.amd_attribute("amdgpu_flat_work_group_size", fmt::format("1, {}", volume(*block)));
  return writer.edits;
}

Edits attributes_for_large_blocks(Draft &draft) {
  AttributeWriter writer(draft);
  const int threads = largest_launch(draft.evidence.baseline, draft.evidence.target);
  if (threads == max_block_threads)
    writer.put_bound(fmt::format("__launch_bounds__({})", threads));
  else
    writer.cap_by_count(writer.most_registers_for(threads));
  return writer.edits;
}

} // namespace spillway
