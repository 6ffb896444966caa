// Turns a stack's addresses into the lines, or else the functions, of the user's own code.
#include "analysis/source_files.h"
#include "machine/symbol.h"
#include "timeline/traced_run.h"

#include <llvm/DebugInfo/Symbolize/Symbolize.h>

namespace spillway {
namespace {

constexpr size_t most_frames = 12;

bool is_in_package(const std::string &file) {
  return !match("^(/usr)?/lib(32|64)?/|/(site|dist)-packages/|/lib/python3[.0-9]*/|^<|"
                "/(lib)?python[.0-9]*(\\.so[.0-9]*)?$|/"
                "lib(c|cu[a-zA-Z_]+|nv[a-zA-Z]+|nccl|stdc\\+\\+)\\.so",
                file)
              .empty();
}

/// Of the CUDA runtime, which is linked into the program, and of the usual templates.
bool is_library_function(const std::string &name) {
  return !match("^(_*cuda(rt|[A-Z])|libcudart|__(wrapper__)?device_stub|__nv|_start$|__libc_|"
                "(std|__gnu_cxx|thrust|cub|cuda|cl|Kokkos|RAJA|at|c10)::)",
                name)
              .empty();
}

class StackReader {
public:
  explicit StackReader(const TracedRun &run) : run_(run) {}

  std::vector<SourceFrame> frames_of(const CallStack &stack, const std::string &kernel) {
    std::vector<SourceFrame> frames;
    for (const auto &[module, address] : stack.frames)
      if (!is_in_package(run_.modules.at(module))) append(frames, frames_at(module, address));
    // nvcc launches a kernel through a host function of its name.
    if (!frames.empty() && !kernel.empty() &&
        identifier_of(frames.front().function) == identifier_of(kernel))
      frames.erase(frames.begin());
    for (SourceFrame &frame : frames) frame.function = name_of(frame.function);
    for (const Location &line : stack.script)
      if (!is_in_package(line.file) && line.line > 0)
        frames.push_back({"", files_.canonical(line)});
    if (std::ranges::any_of(frames, [](const SourceFrame &one) { return one.place.line > 0; }))
      std::erase_if(frames, [](const SourceFrame &one) { return one.place.line == 0; });
    frames.resize(std::min(frames.size(), most_frames));
    return frames;
  }

private:
  const std::vector<SourceFrame> &frames_at(uint64_t module, uint64_t address) {
    const auto [known, is_new] = by_address_.try_emplace({module, address});
    std::vector<SourceFrame> &frames = known->second;
    if (!is_new) return frames;
    auto inlined = symbolizer_.symbolizeInlinedCode(run_.modules[module], {address});
    if (!inlined) llvm::consumeError(inlined.takeError());
    for (uint32_t i = 0; inlined && i < inlined->getNumberOfFrames(); ++i) {
      const llvm::DILineInfo &frame = inlined->getFrame(i);
      if (frame.FunctionName == llvm::DILineInfo::BadString) continue;
      const auto own = files_.users({{frame.FileName, static_cast<int>(frame.Line)}});
      const bool is_generated = !match("\\.stub\\.c$|/tmpxft_", frame.FileName).empty();
      if (frame.Line == 0 ? !is_library_function(name_of(frame.FunctionName))
                          : !own.empty() && !is_generated && !is_launch_stub(frame.FunctionName))
        frames.push_back({frame.FunctionName, own.empty() ? Location{} : own[0]});
    }
    return frames;
  }

  static bool is_launch_stub(const std::string &function) {
    return function.find("__device_stub_") != function.npos;
  }

  const TracedRun &run_;
  llvm::symbolize::LLVMSymbolizer symbolizer_{{.Demangle = false}};
  SourceFiles files_;
  std::map<std::pair<uint64_t, uint64_t>, std::vector<SourceFrame>> by_address_;
};

} // namespace

void find_call_sites(TracedRun &run) {
  StackReader reader(run);
  std::map<std::tuple<uint32_t, Call::Kind, uint32_t>, uint32_t> by_stack;
  std::map<std::pair<CallSite, uint32_t>, uint32_t> numbers;
  for (Call &call : run.calls) {
    const uint32_t kernel = call.kind == Call::launch ? run.setup_of(call).kernel : 0;
    const auto [known, is_new] = by_stack.try_emplace({call.site, call.kind, kernel});
    if (is_new) {
      const CallStack &stack = run.stacks.at(call.site);
      CallSite site{call.kind, call.kind == Call::launch ? run.kernels.at(kernel).symbol : ""};
      site.frames = reader.frames_of(stack, site.symbol);
      site.is_scripted = !stack.script.empty();
      // With no line, only its stack tells one copy of a function from the next.
      const bool is_named =
          !site.symbol.empty() || (!site.frames.empty() && site.frames.front().place.line > 0);
      const auto [number, is_first] =
          numbers.try_emplace({site, is_named ? 0 : call.site}, run.sites.size());
      if (is_first) run.sites.push_back(std::move(site));
      known->second = number->second;
    }
    call.site = known->second;
  }
}

} // namespace spillway
