#include "report/report.h"

#include <fmt/format.h>

namespace spillway {

std::string to_text(const RecordSummary &summary, const Style &style) {
  std::vector<Strings> rows{{"kernel", "launches", "GPU time", "share", "recorded"}};
  std::set<std::string> reasons;
  const auto why_not = [&](const std::string &reason) {
    // The advice after a semicolon is the same for all the kernels of a library.
    return "no: " + (reasons.insert(reason).second ? reason : reason.substr(0, reason.find(';')));
  };
  for (const RecordSummary::Row &kernel : summary.kernels)
    rows.push_back({shortened(kernel.name, 48), std::to_string(kernel.launches),
                    duration_text(kernel.gpu_us), fmt::format("{:.1f}%", 100 * kernel.share),
                    kernel.refusal.empty()
                        ? fmt::format("{}, {}", count_of(kernel.samples, "launch"),
                                      bytes_text(kernel.memory_bytes))
                        : style.warning(why_not(kernel.refusal))});
  std::string text =
      fmt::format("{}: {} in kernels, {} in {} cop{}\n\n{}\n", style.bold(summary.device),
                  duration_text(summary.kernel_us), duration_text(summary.copy_us), summary.copies,
                  summary.copies == 1 ? "y" : "ies", table(rows, "<>>><", "  "));
  for (const std::string &note : summary.notes)
    text += fmt::format("{} {}\n", style.warning("note:"), note);
  return text + fmt::format("Wrote {} ({}). It holds the program's data.\n", summary.file.string(),
                            bytes_text(summary.file_bytes));
}

std::string to_text(const Checkup &checkup, const Style &style) {
  std::vector<Strings> parts;
  for (const auto &[tool, version] : checkup.parts) {
    if (tool.path)
      parts.push_back({style.good("found"), tool.name,
                       tool.path->string() + (version.empty() ? "" : " (" + version + ")")});
    else
      parts.push_back(
          {style.bad("missing"), tool.name, fmt::format("to {}: {}", tool.purpose, tool.remedy)});
  }
  constexpr std::array apis{"CUDA", "OpenCL"};
  std::vector<Strings> devices;
  devices.reserve(checkup.devices.devices.size());
  for (const DeviceInfo &device : checkup.devices.devices)
    devices.push_back({style.good("found"), apis.at(static_cast<size_t>(device.api)),
                       fmt::format("{} ({}, {})", device.name,
                                   !device.target.empty() ? device.target
                                   : device.is_gpu        ? "GPU"
                                                          : "CPU",
                                   bytes_text(device.memory_bytes))});
  for (size_t api = 0; api < checkup.devices.missing.size(); ++api)
    if (!checkup.devices.missing[api].empty())
      devices.push_back({style.bad("missing"), apis.at(api), checkup.devices.missing[api]});
  return fmt::format("{}\n{}\n{}\n{}", style.bold("Compilers and libraries"),
                     table(parts, "<<<", "  "), style.bold("Devices"), table(devices, "<<<", "  "));
}

} // namespace spillway
