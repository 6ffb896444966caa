#include "harness/scripted_run.h"

#include "harness/harness.h"
#include "ir/ptx.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

namespace spillway {

ScriptedRun::ScriptedRun() {
  log.device = {.is_cuda = true, .sees_clocks = true, .capability = 90, .bytes_per_ns = 4000};
  for (int line = 0; line < 100; ++line) log.stacks.push_back({.script = {{"/app/main.py", line}}});
}

Call &ScriptedRun::add(int line, Call::Kind kind, int64_t host_ns, int64_t device_ns, bool blocks) {
  const auto ticket = static_cast<uint32_t>(log.calls.size());
  Call &call = log.calls.emplace_back(Call{.begin = host_,
                                           .site = static_cast<uint32_t>(line),
                                           .detail = static_cast<uint32_t>(log.transfers.size()),
                                           .ticket = ticket,
                                           .kind = kind,
                                           .timed = device_ns > 0});
  if (!blocks) host_ += host_ns;
  if (device_ns > 0) {
    const int64_t start = std::max(device_, host_) + 1000;
    log.spans.push_back({ticket, start, device_ = start + device_ns});
  }
  if (blocks) host_ = std::max(host_, device_) + host_ns;
  call.end = host_;
  return call;
}

Call &ScriptedRun::launch(int line, const std::string &kernel, uint64_t out, uint64_t in,
                          int64_t ns) {
  const LoggedKernel logged{kernel, {{0, 8}, {8, 8}, {16, 4}}};
  if (!contains(log.kernels, logged)) log.kernels.push_back(logged);
  LaunchSetup setup{
      static_cast<uint32_t>(std::ranges::find(log.kernels, logged) - log.kernels.begin()),
      geometry};
  const std::array<uint64_t, 3> words{out, in, static_cast<uint64_t>(geometry.all_threads())};
  setup.arguments.assign(reinterpret_cast<const char *>(words.data()), 20);
  setup.varying.resize(20);
  for (const size_t i : {0, 1}) {
    const uint64_t begin = words.at(i) / buffer_bytes * buffer_bytes;
    setup.pointers.push_back({8 * i, words.at(i), begin, begin + buffer_bytes});
  }
  const auto known = std::ranges::find_if(log.setups, [&](const LaunchSetup &other) {
    return other.kernel == setup.kernel && other.arguments == setup.arguments &&
           other.geometry == geometry;
  });
  Call &call = add(line, Call::launch, launch_ns, ns, false);
  call.detail = known - log.setups.begin();
  if (known == log.setups.end()) log.setups.push_back(setup);
  return call;
}

Call &ScriptedRun::copy(int line, Call::Kind kind, uint64_t device, uint64_t bytes,
                        uint64_t contents) {
  Call &call = add(line, kind, 4000, 1000 + (bytes / 10), true);
  call.pageable = true;
  log.transfers.push_back({device, 0x1000, bytes, contents + 1, contents + 1});
  return call;
}

Call &ScriptedRun::wait(int line) {
  Call &call = add(line, Call::wait, 4000, 0, true);
  call.scope = Call::whole_device;
  return call;
}

Call &ScriptedRun::manage(int line, Call::Kind kind, uint64_t device) {
  Call &call = add(line, kind, 100'000, 0, kind == Call::release);
  log.transfers.push_back({device, 0, buffer_bytes});
  return call;
}

RunTimeline ScriptedRun::analysed() const {
  return analyse_run(std::make_shared<TracedRun>(log, 0, std::max(host_, device_) + 1'000'000),
                     finder());
}

PtxFinder ScriptedRun::finder() {
  return [](const LoggedKernel &kernel) -> std::optional<KernelPtx> {
    if (kernel.symbol == "of_a_library") return std::nullopt;
    static const auto module = std::make_shared<const Disassembly>(parse_ptx(
        build(unit_for(project_file("tests/data/timeline/kernels.cu"), {}, Language::cuda),
              find_target("sm_90"), {.with_ir = true})
            .ir));
    return KernelPtx{module, kernel.symbol};
  };
}

} // namespace spillway
