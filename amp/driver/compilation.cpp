// One source file:
//
//   host's side ─────────────────────────────────────────────┐
//   kernels' side ─▶ IR ─┬─▶ reference, and the unit's table ─┤
//                        ├─▶ split, for all cores ────────────┼─▶ one object
//                        └─▶ each GPU's code ─▶ images ───────┘
#include "amp/compiler/ptx_marks.h"
#include "amp/driver/driver.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/parallel.h"
#include "toolchain/amp_language.h"
#include "toolchain/device_libraries.h"
#include "toolchain/tools.h"

#include <future>
#include <unistd.h>

namespace spillway::amp {
namespace {

void pass_on(const Exit &exit) {
  fmt::print(stderr, "{}", exit.output);
  if (exit.signal != 0) throw Error("a compiler {}", exit.describe());
  if (!exit.ok()) throw Failed{exit.status};
}

void write_text(const fs::path &output, std::string_view text) {
  if (output == "-")
    fmt::print("{}", text);
  else
    write_file(output, text);
}

std::vector<fs::path> math_libraries(const Target &target) {
  if (target.vendor() == Vendor::nvidia)
    return {cuda_root(find_ptxas().require()) / "nvvm/libdevice/libdevice.10.bc"};
  const std::string chip = library_chip_for(chip_of(target.name));
  const fs::path folder = find_amd_device_libraries(chip).require();
  std::vector<fs::path> files;
  for (const std::string &name :
       Strings{"ocml", "oclc_isa_version_" + chip.substr(3), "oclc_finite_only_off",
               "oclc_unsafe_math_off", "oclc_daz_opt_off", "oclc_correctly_rounded_sqrt_on"})
    if (fs::exists(folder / (name + ".bc"))) files.push_back(folder / (name + ".bc"));
  return files;
}

class Compilation {
public:
  Compilation(const Arguments &arguments, fs::path source)
      : arguments_(arguments), source_(std::move(source)),
        unit_("spillway_amp_unit_" +
              hash_of(fs::absolute(source_).string() + join(arguments.whole, " "))) {}

  void check_syntax() {
    for (const AmpSide side : {AmpSide::host, AmpSide::kernels})
      pass_on(front_end(side, {"-fsyntax-only"}));
  }

  void make_object(const fs::path &output) {
    // Most files of a project have no kernel, and should cost no more than with a plain compiler.
    const bool is_likely = read_file(source_).find("parallel_for_each") != std::string::npos;
    std::future<Exit> kernels = std::async(is_likely ? std::launch::async : std::launch::deferred,
                                           [&] { return emit_kernels(); });
    pass_on(front_end(AmpSide::host, {"-c", "-o", output}));
    if (read_file(output).find(unit_) == std::string::npos) return;
    fs::copy_file(output, scratch_ / "host.o");
    fs::remove(output);
    pass_on(kernels.get());
    make_kernel_objects();
    must_run({clang_, "-r", "-nostdlib", "-fuse-ld=lld", "-o", output, scratch_ / "host.o",
              scratch_ / "reference.o", scratch_ / "split.o", scratch_ / "images.o"});
  }

  void make_assembly(const fs::path &output) {
    pass_on(emit_kernels());
    std::string text;
    const fs::path file = scratch_ / "listing";
    pass_on(run({split_command({"-S", "-o", file})}));
    if (arguments_.targets.empty()) text = with_source_lines(read_file(file), "#");
    for (const Target &target : arguments_.targets)
      text +=
          with_source_lines(assembly_of(target), target.vendor() == Vendor::nvidia ? "//" : ";");
    write_text(output, text);
  }

  void make_device_code(const fs::path &output) {
    if (arguments_.targets.size() != 1)
      throw InputError("--offload-device-only needs one GPU's --target");
    pass_on(emit_kernels());
    const Target &target = arguments_.targets.front();
    if (arguments_.goal != Arguments::assembly)
      write_file(output, read_file(make_gpu_code(target).binary));
    else if (arguments_.emit_llvm)
      must_run(gpu_command(target, {"-emit-llvm", "-S", "-o", output}));
    else
      write_text(output, assembly_of(target));
  }

private:
  Exit front_end(AmpSide side, const Strings &goal) const {
    Strings words{clang_, "-fplugin=" + plugin_, "-Qunused-arguments"};
    if (isatty(STDERR_FILENO) != 0) words.emplace_back("-fcolor-diagnostics");
    append(words, amp_language_arguments(side, unit_));
    append(words, arguments_.options);
    if (side == AmpSide::host) {
      words.insert(words.begin() + 1, "-ffp-contract=on"); // CUDA's mode would change it
      append(words, arguments_.host_only);
    } else {
      words.emplace_back("-w");
    }
    append(words, goal);
    words.push_back(source_);
    return run_with_repairs(words, scratch_ / (side == AmpSide::host ? "host.log" : "kernels.log"));
  }

  /// `-O2` only has the front end say what the optimiser can use.
  Exit emit_kernels() const {
    return front_end(AmpSide::kernels,
                     {"-O2", "-gline-tables-only", "-emit-llvm", "-c", "-o", ir_, "-Xclang",
                      "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers", "-Xclang",
                      arguments_.debug_info ? "-debug-info-kind=constructor"
                                            : "-debug-info-kind=line-tables-only"});
  }

  Strings back_end(const char *name, Strings settings, const Strings &options,
                   const Strings &goal) const {
    Strings words{clang_, "-fplugin=" + plugin_,   "-fpass-plugin=" + plugin_, "-Qunused-arguments",
                  "-w",   "-fno-crash-diagnostics"};
    append(settings, {fmt::format("back-end={}", name), "unit=" + unit_});
    if (arguments_.checks_bounds) settings.emplace_back("bounds");
    if (arguments_.line_tables) settings.emplace_back("lines");
    for (const std::string &setting : settings) append(words, {"-mllvm", "-amp-" + setting});
    append(words, options);
    append(words, goal);
    words.push_back(ir_);
    return words;
  }

  std::string level() const { return fmt::format("-O{}", arguments_.device_level); }
  bool needs_avx2() const {
    return std::ranges::none_of(arguments_.machine,
                                [](const std::string &one) { return one.starts_with("-march"); });
  }

  Strings split_command(const Strings &goal) const {
    Strings settings{"diagnose"};
    if (arguments_.allows_divergent_barriers) settings.emplace_back("allow-divergent-barriers");
    if (arguments_.silent) settings.emplace_back("silent");
    Strings options{level(), "-fPIC", "-march=x86-64-v3", "-fveclib=libmvec"};
    append(options, arguments_.machine);
    return back_end("split", settings, options, goal);
  }

  Strings gpu_command(const Target &target, const Strings &goal) const {
    Strings settings{fmt::format("max-registers={}", arguments_.max_registers)};
    for (const fs::path &library : math_libraries(target))
      settings.push_back("library=" + library.string());
    Strings options{level(), "-nogpulib"};
    // It would move all the work for a store behind that store's check, and lose its lines.
    if (arguments_.checks_bounds) append(options, {"-mllvm", "-instcombine-code-sinking=false"});
    append(options, arguments_.back_end_options);
    if (target.vendor() == Vendor::amd) {
      if (target.architecture.unified_agprs) settings.emplace_back("cap-unit=2");
      if (chip_of(target.name).ends_with("-generic")) settings.emplace_back("code-object=600");
      append(options, {"--target=amdgcn-amd-amdhsa", "-mcpu=" + target.name});
      return back_end("amd", settings, options, goal);
    }
    const std::string chip = arguments_.ptx_target.empty() ? target.name : arguments_.ptx_target;
    // PTX 8.1 takes 32 KiB of parameters, and the chips after Hopper need a later one.
    const bool is_new = parse_integer(match("[0-9]+", chip).at(0)) > 90;
    append(options, {"--target=nvptx64-nvidia-cuda", "-march=" + chip, "-Xclang", "-target-feature",
                     "-Xclang", is_new ? "+ptx90" : "+ptx81"});
    // LLVM would unroll a loop of 20 instructions twice, where nvcc does so 8 times.
    append(options, {"-mllvm", "-unroll-partial-threshold=200"});
    options.emplace_back("-fno-verbose-asm"); // ptxas refuses an accent in a comment's path
    return back_end("nvidia", settings, options, goal);
  }

  std::string assembly_of(const Target &target, Strings options = {}) const {
    const fs::path file = scratch_ / (replaced(target.name, ":", "_") + ".s");
    append(options, {"-S", "-o", file});
    must_run(gpu_command(target, options));
    return target.vendor() == Vendor::nvidia ? with_narrow_stores(read_file(file))
                                             : read_file(file);
  }

  GpuCode make_gpu_code(const Target &target) const {
    const fs::path stem = scratch_ / replaced(target.name, ":", "_");
    GpuCode code{target, stem.string() + ".ptx", stem.string() + ".elf"};
    if (target.vendor() == Vendor::amd) {
      must_run(gpu_command(target, {"-o", code.binary}));
      return code;
    }
    const std::string ptx = assembly_of(target);
    write_file(code.ptx, ptx);
    Strings ptxas{
        find_ptxas().require(), level(), "-arch", target.name, "-o", code.binary, code.ptx};
    if (arguments_.line_tables) ptxas.emplace_back("-lineinfo");
    std::future<void> assembled = std::async(std::launch::async, [&] { must_run(ptxas); });
    if (!arguments_.device_only && ptx.find(aligned_elements_mark) != std::string::npos) {
      code.unaligned_ptx = stem.string() + ".unaligned.ptx";
      write_file(code.unaligned_ptx, assembly_of(target, {"-mllvm", "-amp-any-alignment"}));
    }
    assembled.get();
    return code;
  }

  void make_kernel_objects() const {
    // This one comes first, as it says what is wrong with a kernel.
    pass_on(run({split_command({"-c", "-o", scratch_ / "split.o"})}));
    std::vector<GpuCode> code(arguments_.targets.size());
    parallel_for(code.size() + 1, [&](size_t i) {
      if (i < code.size())
        code[i] = make_gpu_code(arguments_.targets[i]);
      else
        must_run(back_end("reference", needs_avx2() ? Strings{"avx2"} : Strings{}, {"-O0", "-fPIC"},
                          {"-c", "-o", scratch_ / "reference.o"}));
    });
    write_file(scratch_ / "images.s", images_assembly(unit_ + "_images", code, scratch_));
    pass_on(run({{clang_, "-c", "images.s"}, scratch_.path()}));
  }

  const Arguments &arguments_;
  fs::path source_;
  std::string unit_;
  TempDir scratch_;
  fs::path ir_ = scratch_ / "kernels.bc";
  std::string clang_ = find_amp_clang().require();
  std::string plugin_ = amp_plugin();
};

} // namespace

void must_run(const Strings &command) { pass_on(run({command})); }

void compile(const Arguments &arguments, const fs::path &source, const fs::path &output) {
  Compilation compilation(arguments, source);
  if (arguments.goal == Arguments::syntax)
    compilation.check_syntax();
  else if (arguments.device_only)
    compilation.make_device_code(output);
  else if (arguments.goal == Arguments::assembly)
    compilation.make_assembly(output);
  else
    compilation.make_object(output);
}

} // namespace spillway::amp
