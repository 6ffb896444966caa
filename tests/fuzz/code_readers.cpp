// What compilers and disassemblers write, taken as far as `explain` takes it.
#include "checks/examine.h"
#include "ir/ir_facts.h"
#include "ir/lift_spirv.h"
#include "machine/container.h"
#include "machine/elf.h"
#include "machine/r600.h"
#include "machine/zebin.h"
#include "profile/ptx_program.h"
#include "reader.h"
#include "support/error.h"
#include "toolchain/compile_database.h"
#include "toolchain/shader.h"
#include "toolchain/tools.h"

namespace spillway::fuzz {
namespace {

/// In an input, a zebin is followed by this and by the assembly of its kernels.
constexpr std::string_view dump_mark = "<assembly>";

void explain_build(Build build, bool with_code) {
  const Compiled compiled{.build = std::move(build)};
  const ExplainOptions options{.with_listing = true};
  ExplainReport report{.kernels = explain(compiled.build, compiled.source, options)};
  if (with_code) examine(compiled, options, report.kernels);
  render(report);
}

void explain_listing(const Target &target, Binary binary, Disassembly code, Abi abi = Abi::hsa) {
  if (binary.kernels.empty())
    for (const auto &[symbol, instructions] : code)
      binary.kernels.push_back({.symbol = symbol,
                                .name = symbol,
                                .resources = {.registers = 32, .stack_bytes = 16, .spill_bytes = 8},
                                .wave_size = target.architecture.wave_size});
  explain_build({.target = target,
                 .binary = std::move(binary),
                 .listing = std::make_shared<OwnListing>(std::move(code), Disassembly{},
                                                         std::map<std::string, Trace>{}, abi)},
                true);
}

void read_gen(std::string_view input) {
  const std::string_view zebin = input.substr(0, input.find(dump_mark));
  const Elf elf(zebin);
  std::vector<GenDump> dumps;
  for (const Elf::Symbol &symbol : elf.symbols)
    if (symbol.section != 0)
      dumps.push_back({std::string(input.substr(zebin.size())), std::string(elf.bytes_of(symbol))});
  GenProgram program = read_zebin(zebin, dumps);
  explain_listing(find_target("dg2"), std::move(program.binary), std::move(program.code));
}

void read_any_binary(std::string_view input) {
  if (is_zebin(input)) return read_gen(input);
  constexpr uint64_t largest_tried = 16 << 20; // more is within the limit, and only slow
  for (const Image &image : images_in(input)) {
    if (image.size > largest_tried) continue;
    std::string bytes = image.unpack();
    if (image.is_ptx) continue;
    Build build = build_from_binary(std::move(bytes));
    if (build.binary.has_line_tables) files_in_line_table(build.bytes);
    const bool needs_no_tool = build.target.vendor() == Vendor::amd;
    explain_build(std::move(build), needs_no_tool);
  }
}

void read_listing(std::string_view input) {
  const auto [kind, text] = kind_and_rest(input);
  if (kind == "remarks") {
    unroll_decisions_of_nvcc(text);
    unroll_decisions_of_clang(text);
    frames_from_remarks(text);
    return;
  }
  const Target target = find_target(kind == "radv" ? "gfx1030" : kind);
  if (kind == "radv") {
    Pipeline pipeline;
    read_radv_listing(text, target, pipeline);
    explain_listing(target, {}, {{"main", pipeline.code}}, Abi::mesa);
  } else if (target.vendor() == Vendor::amd_vliw) {
    R600Program program = read_r600_assembly(text);
    explain_listing(target, std::move(program.binary), std::move(program.code));
  } else if (target.vendor() == Vendor::amd) {
    std::vector<Instruction> code;
    for (const std::string_view line : lines_of(text))
      code.push_back({4 * code.size(), std::string(line)});
    explain_listing(target, {}, {{"kernel", code}});
  } else if (target.vendor() == Vendor::nvidia) {
    explain_listing(target, {}, parse_sass(text));
  }
}

void read_ir(std::string_view input) {
  const auto [kernel, text] = kind_and_rest(input);
  if (kernel != "spirv") {
    IrModule(text, Vendor::nvidia).study(kernel, {});
    const PtxProgram program(std::string(text), kernel);
    return;
  }
  const Spirv module(text);
  module.descriptors();
  module.text();
  for (const EntryPoint &entry : module.entry_points())
    IrModule(lift_spirv({{&module, entry, {64, 1, 1}, 64}}), Vendor::amd).study(entry.name, {});
}

// The seeds.

Build built(const char *name, const char *target) {
  return build(unit_for(data_file(name), {}, Language::cuda), find_target(target),
               {.with_ir = true});
}

std::string printed_by(const Strings &command,
                       const std::map<std::string, std::string> &environment = {}) {
  const Exit exit = run({.arguments = command, .environment = environment});
  if (!exit.ok()) throw Error("{} {}:\n{}", command[0], exit.describe(), exit.output);
  return exit.output;
}

std::string written_by(Strings command) {
  const fs::path file = as_file("output", "");
  append(command, {"-o", file});
  printed_by(command);
  return read_file(file);
}

template <typename... Makers> Strings all_that_can_be_made(Makers... makers) {
  Strings seeds;
  const auto add = [&](auto make) {
    try {
      seeds.push_back(make());
    } catch (const MissingTool &missing) {
      fmt::print("a seed is left out: {}\n", missing.what());
    }
  };
  (add(makers), ...);
  return seeds;
}

std::string from_nvcc(const char *goal, const char *packing) {
  return written_by({find_nvcc().require(), "-arch=sm_90", goal, packing, "-maxrregcount=24",
                     data_file("cases/transpose.cu")});
}

std::string bundle(const char *packing) {
  const fs::path source = as_file("k.hip", "__attribute__((global)) void k(int *p) { ++*p; }");
  return written_by({find_clang().require(), "--offload-device-only", "--offload-arch=gfx942",
                     "-O2", "-nogpuinc", "-nogpulib", packing, "-c", source});
}

std::string object_with_data(std::string_view data) {
  const fs::path source =
      as_file("data.s", fmt::format(".data\n.incbin \"{}\"", as_file("data", data).string()));
  return written_by({find_clang().require(), "-c", source});
}

std::string zebin_with_dump() {
  const TempDir out;
  printed_by({find_ocloc().require(), "compile", "-file", data_file("cases/smooth.cl"), "-device",
              "dg2", "--format", "zebin", "-out_dir", out.path()},
             {{"IGC_ShaderDumpEnable", "1"}, {"IGC_DumpToCustomDir", out.path()}});
  std::map<fs::path, std::string> files;
  for (const auto &entry : fs::recursive_directory_iterator(out.path()))
    if (entry.is_regular_file()) {
      std::string bytes = read_file(entry.path());
      files[is_zebin(bytes) ? "zebin" : entry.path().extension()] = std::move(bytes);
    }
  return files.at("zebin") + std::string(dump_mark) + files.at(".asm");
}

Strings binary_seeds() {
  return all_that_can_be_made(
      [] { return from_nvcc("-cubin", "-lineinfo"); },
      [] { return from_nvcc("-fatbin", "--compress-mode=speed"); },
      [] { return from_nvcc("-fatbin", "--compress-mode=size"); },
      [] { return from_nvcc("-c", "--no-compress"); },
      [] { return from_nvcc("-lib", "--no-compress"); },
      [] {
        return object_with_data(from_nvcc("-fatbin", "--compress-mode=size") +
                                from_nvcc("-cubin", "--no-compress"));
      },
      [] { return built("cases/smooth.cl", "gfx1100").bytes; },
      [] { return bundle("--offload-compress"); }, [] { return bundle("--no-offload-compress"); },
      zebin_with_dump);
}

std::string sass_of(const char *name) {
  return "sm_90\n" + printed_by({find_nvdisasm().require(), "-c", "-gi", "-gp",
                                 as_file("k.cubin", built(name, "sm_90").bytes)});
}

std::string amd_text_of(const char *name, const char *target) {
  std::string text = target;
  for (const auto &[symbol, code] : disassemble(built(name, target)))
    for (const Instruction &instruction : code) text += "\n" + instruction.text;
  return text;
}

Strings listing_seeds() {
  return all_that_can_be_made(
      [] { return sass_of("cases/transpose.cu"); }, [] { return sass_of("cases/indexing.cu"); },
      [] { return amd_text_of("cases/smooth.cl", "gfx1100"); },
      [] { return amd_text_of("cases/barriers.cl", "gfx942"); },
      [] { return "cayman\n" + built("cases/smooth.cl", "cayman").bytes; },
      [] {
        return "radv\nBB0:\n\tv_mov_b32_e32 v1, 0 ; 7e020280\nBB1:\n\ts_nop 0 ; bf800000\n"
               "\t(then repeated 3 times)\n\ts_cbranch_execnz BB1 ; bf89fffb\n\ts_endpgm ; "
               "bf810000\n";
      },
      [] {
        return "remarks\n" +
               printed_by({find_clang().require(), "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942",
                           "-nogpulib", "-O3", "-DUNROLL=4", "-S", "-o", "/dev/null",
                           "-Rpass=loop-unroll", "-Rpass-analysis=stack-frame-layout",
                           "-foptimization-record-passes=loop-unroll",
                           "-foptimization-record-file=/dev/stdout",
                           data_file("cases/wide_dot.cl")});
      });
}

std::string ptx_of(const char *name) {
  const Build build = built(name, "sm_90");
  return build.binary.kernels[0].symbol + "\n" + build.ir;
}

std::string spirv_of(const char *name) {
  const Unit unit = unit_for(
      data_file(name), {.arguments = {"-DTILE=4", "-DVALUES=4", "-DARRAY=4"}}, Language::cuda);
  const Target target = find_target("gfx1030");
  const Limits limits;
  ShaderJob job(unit, target, limits);
  return "spirv\n" + modules_of(job).at(0).text();
}

Strings ir_seeds() {
  return all_that_can_be_made(
      [] { return ptx_of("cases/transpose.cu"); }, [] { return ptx_of("cases/indexing.cu"); },
      [] { return ptx_of("profile/counts.cu"); }, [] { return spirv_of("shaders/reduce.hlsl"); },
      [] { return spirv_of("shaders/crowded.comp"); });
}

} // namespace

const Reader binaries{"binary", read_any_binary, binary_seeds};
const Reader disassembly{"disassembly", read_listing, listing_seeds};
const Reader ir{"ir", read_ir, ir_seeds};

} // namespace spillway::fuzz
