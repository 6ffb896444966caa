#include "commands/commands.h"
#include "commands/option_values.h"
#include "commands/usage.h"
#include "evaluate/store.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "support/overwrite_guard.h"
#include "support/progress.h"

#include <CLI/CLI.hpp>

#include <cmath>
#include <csignal>

namespace spillway {
namespace {

constexpr int bad_input_status = 2;
constexpr int own_bug_status = 70; // EX_SOFTWARE

CLI::Validator one_of(const Strings &choices) { return CLI::IsMember(choices, CLI::ignore_case); }

const CLI::Validator above_zero(
    [](const std::string &text) {
      char *end = nullptr;
      const double value = std::strtod(text.c_str(), &end);
      return *end == '\0' && std::isfinite(value) && value > 0
                 ? ""
                 : "takes a number above 0, and not '" + text + "'";
    },
    "");

void add_output(CLI::App &command, OutputOptions &output, const Strings &more_formats,
                bool to_file = true) {
  Strings formats{"text", "brief", "json"};
  append(formats, more_formats);
  command.add_option("--format", output.format, "The report's format")->transform(one_of(formats));
  command.add_option("--color", output.colour, "Colour in text")
      ->transform(one_of({"auto", "always", "never"}));
  if (to_file)
    command.add_option("-o,--output", output.file, "Write the report here")->type_name("FILE");
}

void add_compiler(CLI::App &command, CompilerOptions &compiler) {
  const auto add = [&](const char *name, const char *type, const char *help,
                       const std::function<void(const std::string &)> &take) {
    command.add_option(name)
        ->description(help)
        ->type_name(type)
        ->expected(1)
        ->take_all()
        ->allow_extra_args(false)
        ->each(take);
  };
  add("-D", "NAME[=VALUE]", "Define a macro",
      [&](const std::string &macro) { compiler.arguments.push_back("-D" + macro); });
  add("-I", "FOLDER", "Search a folder for headers",
      [&](const std::string &folder) { append(compiler.arguments, {"-I", folder}); });
  add("--flags", "'...'", "More compiler options",
      [&](const std::string &flags) { append(compiler.arguments, split_arguments(flags)); });
  add("-p", "BUILD_DIR", "Take the options from compile_commands.json",
      [&](const std::string &place) { compiler.database = place; });
  command
      .add_option("--compiler", compiler.compiler,
                  "The compiler, in place of nvcc, Clang, glslang or ocloc")
      ->type_name("PROGRAM");
}

void add_kernel(CLI::App &command, std::string &pattern) {
  command.add_option("--kernel", pattern, "Only kernels of this name; * and ? are wildcards")
      ->type_name("PATTERN");
}

template <typename Value, typename Parse>
CLI::Option *add_parsed(CLI::App &command, const char *name, const char *type, const char *help,
                        Value &value, Parse parse) {
  return command
      .add_option_function<std::string>(
          name, [&value, parse](const std::string &text) { value = parse(text); }, help)
      ->type_name(type);
}

void add_launch(CLI::App &command, std::optional<Dim3> &block, std::optional<int> &shared_bytes) {
  add_parsed(command, "--block", "X[,Y[,Z]]", "The block shape that it is launched with", block,
             parse_block);
  command.add_option("--shared", shared_bytes, "Dynamic shared memory a block")
      ->type_name("BYTES")
      ->check(CLI::Range(0, 1 << 24).description(""));
}

void add_patch(CLI::App &command, std::string &file, bool &apply) {
  command.add_option("--patch", file, "Write the patch here")->type_name("FILE");
  command.add_flag("--apply", apply, "Apply the patch to your files");
}

void add_budget(CLI::App &command, FitOptions &options) {
  const auto add = [&](const char *name, std::optional<int> &value, const char *help) {
    command.add_option(name, value, help)
        ->type_name("N")
        ->check(CLI::Range(1, 1024).description(""));
  };
  add("--max-regs", options.budget.registers,
      "At most so many registers a thread; on AMD, VGPRs and AGPRs together");
  add("--max-sgprs", options.budget.scalar_registers, "At most so many SGPRs");
  add("--waves", options.budget.waves, "At least so many waves a SIMD, or warps an SM");
  command.add_flag("--no-spills", options.budget.no_spills,
                   "No register may be spilled to the stack");
  add_launch(command, options.budget.block, options.dynamic_shared_bytes);
}

void add_fit(CLI::App &app, FitArguments &arguments) {
  CLI::App &command =
      *app.add_subcommand("fit", "Make a kernel keep to a register budget; needs no GPU");
  command.add_option("SOURCE", arguments.source, "A CUDA, HIP or OpenCL C source")->required();
  command.add_option("--target", arguments.target, "A GPU such as sm_90, gfx1100 or dg2")
      ->type_name("T");
  add_kernel(command, arguments.options.kernel_pattern);
  add_budget(command, arguments.options);
  command.add_option("--simd", arguments.options.simd_width, "On Intel, pin the SIMD width")
      ->type_name("8|16|32")
      ->check(CLI::IsMember({8, 16, 32}).description(""))
      ->excludes("--max-regs", "--max-sgprs", "--waves", "--no-spills");
  command.add_option("--assume")
      ->description("An integer's value or limit, which the kernel then tests; may be repeated")
      ->type_name("NAME=N|'NAME<N'")
      ->expected(1)
      ->take_all()
      ->allow_extra_args(false)
      ->each([&](const std::string &text) {
        arguments.options.assumptions.push_back(parse_assumption(text));
      });
  add_patch(command, arguments.patch_file, arguments.apply);
  command.add_option("--binary", arguments.binary_file, "Write the fitted device binary here")
      ->type_name("FILE");
  command
      .add_flag("--sweep", arguments.options.sweep,
                "Show each occupancy step, beside the vendor's cap alone; on Intel, each width")
      ->excludes("--simd", "--max-regs", "--waves", "--no-spills", "--patch", "--apply",
                 "--binary");
  add_compiler(command, arguments.compiler);
  add_output(command, arguments.output, {"html", "sarif", "gcc"});
  command.callback([&] { run_fit(arguments); });
}

void add_cc(CLI::App &app, CcArguments &arguments) {
  CLI::App &command =
      *app.add_subcommand("cc", "Keep budgets at every build: cc -- COMPILER ARGS...");
  add_budget(command, arguments.options);
  command.add_flag("--save-patch", arguments.save_patch,
                   "Write the edits beside the compiler's output, as OUTPUT.TARGET.patch");
  command.callback([&] { run_cc(arguments); });
}

void add_selection(CLI::App &command, ExplainArguments &arguments) {
  command
      .add_option("--target", arguments.targets,
                  "A GPU such as sm_90, gfx1100, cayman or dg2; may be repeated")
      ->type_name("T")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_kernel(command, arguments.options.kernel_pattern);
  add_launch(command, arguments.options.block, arguments.options.dynamic_shared_bytes);
  command
      .add_option("--budgets", arguments.budgets,
                  "Hold the kernels to the limits in this TOML file")
      ->type_name("FILE")
      ->check(CLI::Validator(
          [](const std::string &file) { return file.empty() ? "names no file" : ""; }, ""));
}

void add_compile_limits(CLI::App &command, ExplainArguments &arguments) {
  command
      .add_option("--time-limit", arguments.limits.seconds,
                  "Stop a compile after this long (default: 600)")
      ->type_name("SECONDS")
      ->check(above_zero);
  add_parsed(command, "--memory-limit", "SIZE", "Stop a compile that takes more (default: 8G)",
             arguments.limits.memory_bytes, parse_memory);
}

void add_explain(CLI::App &app, ExplainArguments &arguments) {
  CLI::App &command =
      *app.add_subcommand("explain", "Show what the compiler did to each kernel; needs no GPU");
  command.add_option("INPUT", arguments.input,
                     "A source, a shader, PTX, a GPU binary, a file that embeds some, a "
                     "compile_commands.json or a folder");
  add_selection(command, arguments);
  command.add_flag("--summary", arguments.summary, "One line a kernel; reads no machine code")
      ->excludes(
          command.add_flag("--asm", arguments.options.with_listing,
                           "List each source line with its IR, machine code and live registers"),
          add_parsed(command, "--at", "FILE:LINE", "Show what holds the registers at this line",
                     arguments.options.at, parse_line),
          add_parsed(command, "--unroll", "FILE:LINE=1,2,4,8",
                     "Compile a loop with each factor, and recommend one", arguments.unroll,
                     parse_unroll));
  command.add_flag("--compile-time", arguments.compile_time,
                   "Show the time and memory of each stage and kernel");
  command.add_option("--opt", arguments.optimisation, "The optimisation level of device code")
      ->type_name("0..3")
      ->check(CLI::Range(0, 3).description(""));
  add_compile_limits(command, arguments);
  command.add_option("--check", arguments.check, "Print the page of a check, or of all")
      ->type_name("NAME");
  add_compiler(command, arguments.compiler);
  add_output(command, arguments.output, {"html", "markdown", "sarif", "gcc"});
  command.callback([&] { run_explain(arguments); });
}

void add_side(CLI::App &command, const std::string &name, DiffArguments::Side &side) {
  const std::string option = "--" + lower_case(name);
  command.add_option(name, side.input, "A saved JSON report, or anything that explain takes")
      ->required();
  add_parsed(command, (option + "-flags").c_str(), "'...'",
             ("Compiler options for " + name + " alone").c_str(), side.flags, split_arguments);
  command.add_option(option + "-compiler", side.compiler, "The compiler for " + name + " alone")
      ->type_name("PROGRAM");
}

void add_diff(CLI::App &app, DiffArguments &arguments) {
  CLI::App &command = *app.add_subcommand(
      "diff", "Compare two builds, and fail on lost occupancy or new spills; needs no GPU");
  add_side(command, "OLD", arguments.before);
  add_side(command, "NEW", arguments.after);
  add_selection(command, arguments.both);
  command.add_flag("--summary", arguments.both.summary,
                   "Read no machine code: the same verdict, without loops and holders");
  add_compile_limits(command, arguments.both);
  add_compiler(command, arguments.both.compiler);
  add_output(command, arguments.both.output, {"html", "markdown", "sarif", "gcc"});
  command.callback([&] { run_diff(arguments); });
}

void add_record(CLI::App &app, RecordArguments &arguments) {
  CLI::App &command = *app.add_subcommand(
      "record",
      "Capture a CUDA or OpenCL program's launches: record -o RECORDING -- PROGRAM ARGS...");
  command.add_option("-o,--output", arguments.recording, "The recording to write")
      ->type_name("RECORDING")
      ->required();
  add_kernel(command, arguments.kernel_pattern);
  add_output(command, arguments.output, {}, false);
  command.callback([&] { run_record(arguments); });
}

void add_launches(CLI::App &command, Launches &launches, auto &options) {
  command.add_option("INPUT", launches.input,
                     "A recording or a launch file, in place of a program");
  add_parsed(command, "--source", "FILE", "The file that is compiled to give the kernel",
             options.source, std::identity());
  add_kernel(command, options.kernel_pattern);
  command
      .add_option("--device", options.device_pattern,
                  "Run on the device whose name holds this text")
      ->type_name("NAME");
}

void add_profile(CLI::App &app, ProfileArguments &arguments) {
  ProfileOptions &options = arguments.options;
  CLI::App &command = *app.add_subcommand(
      "profile", "Count where a kernel's work goes, line by line: profile -- PROGRAM ARGS...");
  add_launches(command, arguments.launches, options);
  add_parsed(command, "--time", "FILE:FIRST-LAST",
             "Measure these lines' share with the GPU's clock", options.timed, parse_lines);
  command.add_flag("--simulate", options.simulate, "Run on the CPU, even if there is a GPU");
  command
      .add_option("--target", options.target, "Whose waves and banks to simulate: sm_90, gfx942...")
      ->type_name("T");
  command
      .add_option("--blocks", options.limits.groups,
                  "Simulate only this many blocks, evenly spread")
      ->type_name("N")
      ->check(above_zero);
  command
      .add_option("--time-limit", options.limits.seconds,
                  "Stop a simulation after this long (default: 600)")
      ->type_name("SECONDS")
      ->check(above_zero);
  add_compiler(command, options.compiler);
  add_output(command, arguments.output, {"html", "sarif", "gcc"});
  command.callback([&] { run_profile(arguments); });
}

void add_timeline(CLI::App &app, TimelineArguments &arguments) {
  CLI::App &command = *app.add_subcommand(
      "timeline", "Show where a whole run's time goes, by host line: timeline -- PROGRAM ARGS...");
  command.add_option("--trace", arguments.trace_file, "Also write every call, for Perfetto")
      ->type_name("FILE");
  add_output(command, arguments.output, {"html"});
  command.callback([&] { run_timeline(arguments); });
}

/// What `verify` and `tune` share.
void add_program_check(CLI::App &command, VerifyOptions &options) {
  command
      .add_option("--build", options.build,
                  "The shell command that builds the program, if it is not found")
      ->type_name("COMMAND");
  command.add_option("--also")
      ->description("Other arguments to compare the programs on; may be repeated")
      ->type_name("'ARGS'")
      ->expected(1)
      ->take_all()
      ->allow_extra_args(false)
      ->each([&](const std::string &line) { options.also.push_back(split_arguments(line)); });
  Strings checks(DataVariation::names.begin() + 1, DataVariation::names.end());
  checks.emplace_back("sanitizer");
  command
      .add_option("--skip", options.skipped,
                  "Leave out a variation that the program is not meant for")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(one_of(checks));
  command.add_flag("--unconfined", options.unconfined,
                   "Without a mount namespace, let the programs write outside their copy");
}

void add_tolerance(CLI::App &command, double &tolerance) {
  command.add_option("--tolerance", tolerance, "Accept floats within this relative error")
      ->type_name("X")
      ->check(above_zero);
}

void add_verify(CLI::App &app, VerifyArguments &arguments) {
  VerifyOptions &options = arguments.options;
  CLI::App &command = *app.add_subcommand(
      "verify", "Judge any patch by the whole program: verify PATCH -- PROGRAM ARGS...");
  command.add_option("PATCH", arguments.patch,
                     "A unified diff (default: the changes since git's HEAD)");
  add_program_check(command, options);
  CLI::Option *outputs =
      command
          .add_option("--output", options.outputs,
                      "A file that the program writes, which must match too; may be repeated")
          ->type_name("FILE")
          ->allow_extra_args(false);
  command
      .add_flag("--outputs-only", options.outputs_only,
                "Judge by those files, and not by what is copied back or printed")
      ->needs(outputs);
  add_tolerance(command, options.tolerance);
  command.add_option("--seed", options.seed, "Vary the data as in an earlier run")->type_name("N");
  add_compiler(command, options.compiler);
  add_output(command, arguments.output, {}, false);
  command.add_option("-o,--report", arguments.output.file, "Write the report here")
      ->type_name("FILE");
  command.callback([&] { run_verify(arguments); });
}

void add_slurm(CLI::App &command, TuneArguments &arguments) {
  CLI::Option *slurm = command.add_flag("--slurm", arguments.slurm.wanted,
                                        "Divide the search among the jobs of a Slurm array");
  command.add_option("--shards", arguments.slurm.shards, "How many jobs (default: 4)")
      ->type_name("N")
      ->check(CLI::Range(1, 1000).description(""))
      ->needs(slurm);
  add_parsed(command, "--slurm-flags", "'...'", "Options for sbatch and srun, such as '--gpus=1'",
             arguments.slurm.flags, split_arguments)
      ->needs(slurm);
  add_parsed(command, "--shard", "I,N", "Be job I of N, from 0: only fill the store",
             arguments.options.shard, parse_shard)
      ->excludes(slurm)
      ->group("");
}

std::vector<Strings> options_given(const CLI::App &command) {
  std::vector<Strings> given;
  for (const CLI::Option *option : command.get_options())
    for (const std::string &value : option->results())
      given.push_back(option->get_expected_max() == 0 ? Strings{option->get_name()}
                                                      : Strings{option->get_name(), value});
  return given;
}

void add_tune(CLI::App &app, TuneArguments &arguments) {
  TuneOptions &options = arguments.options;
  CLI::App &command = *app.add_subcommand(
      "tune", "Find a verified patch that makes kernels faster: tune -- PROGRAM ARGS...");
  add_launches(command, arguments.launches, options);
  command
      .add_option("--budget", options.budget_seconds,
                  "Time for all but the program's own runs and builds (default: up to 60 a kernel)")
      ->type_name("SECONDS")
      ->check(above_zero);
  add_tolerance(command, options.tolerance);
  command
      .add_option_function<std::string>(
          "--allow", [&](const std::string &) { options.allow_assumed = true; },
          "Also patch moves that are right on the recorded launches only")
      ->transform(one_of({"assumed"}));
  command.add_flag("--general", options.general,
                   "Pin no recorded value, so that the gain holds at other sizes");
  command
      .add_option("--from", arguments.from,
                  "Search on top of this patch, and give one patch against your files as they are")
      ->type_name("PATCH");
  add_patch(command, arguments.patch_file, arguments.apply);
  add_program_check(command, arguments.verify);
  command
      .add_option("--verify-with", arguments.verify_with,
                  "Run this shell command on a patched copy, and withhold the patch if it fails")
      ->type_name("COMMAND");
  add_parsed(command, "--store", "FILE",
             "Keep the measurements here (default: in the cache folder)", options.store,
             [](const std::string &file) { return file; });
  command.add_option("--t4", arguments.t4_file, "Also write the candidates in the T4 format")
      ->type_name("FILE");
  add_slurm(command, arguments);
  add_compiler(command, options.compiler);
  add_output(command, arguments.output, {"html"});
  command.callback([&] {
    arguments.given = options_given(command);
    // Beside a recording, the program serves only to verify the patch.
    if (!arguments.launches.input.empty()) arguments.launches.program.clear();
    if (options.store.empty()) options.store = usual_store();
    run_tune(arguments);
  });
}

OptionUsage usage_of(const CLI::Option &option) {
  OptionUsage usage{.help = option.get_description()};
  for (const std::string &name : option.get_snames()) usage.names.push_back("-" + name);
  for (const std::string &name : option.get_lnames()) usage.names.push_back("--" + name);
  if (usage.names.empty()) return {.names = {option.get_name()}, .help = usage.help};
  if (option.get_expected_max() == 0) return usage;
  const auto [value, choices] = llvm::StringRef(usage.value = option.get_type_name()).split(":{");
  if (!choices.empty())
    for (const llvm::StringRef choice : llvm::split(choices.drop_back(), ','))
      usage.choices.emplace_back(choice);
  usage.value.resize(value.size());
  return usage;
}

/// What has no group is hidden.
Commands commands_of(const CLI::App &app) {
  const auto is_shown = [](const auto *part) { return !part->get_group().empty(); };
  Commands commands;
  for (const CLI::App *command : app.get_subcommands(is_shown)) {
    commands.push_back({command->get_name(), command->get_description()});
    for (const CLI::Option *option : command->get_options(is_shown))
      commands.back().options.push_back(usage_of(*option));
  }
  return commands;
}

/// The build and the shells run these two.
void add_helpers(CLI::App &app, const Strings &words, std::string &manual_file) {
  app.add_subcommand("complete")->group("")->callback([&] {
    for (const std::string &word : completions(commands_of(app), words)) fmt::print("{}\n", word);
  });
  app.add_subcommand("man")
      ->group("")
      ->callback([&] { write_file(manual_file, manual_page(commands_of(app), SPILLWAY_VERSION)); })
      ->add_option("-o", manual_file)
      ->required();
}

void require_known_command(const CLI::App &app, const Strings &arguments) {
  if (arguments.empty() || arguments.front().starts_with('-')) return;
  for (const CLI::App *command : app.get_subcommands({}))
    if (command->get_name() == arguments.front()) return;
  throw InputError("unknown command '{}'; {}", arguments.front(),
                   suggest(arguments.front(), completions(commands_of(app), {})));
}

int dispatch(Strings arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  const Strings program(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  const bool runs_programs =
      !arguments.empty() &&
      contains(std::array{"record", "timeline", "profile", "tune", "verify", "cc", "complete"},
               arguments.front());
  if (runs_programs) arguments.erase(dashes, arguments.end());

  CLI::App app("Spillway tells you what the GPU compiler did to your kernel, and makes it faster.",
               "spillway");
  app.set_version_flag("--version", "spillway " SPILLWAY_VERSION);
  app.require_subcommand(1);
  ExplainArguments explain;
  DiffArguments diff;
  FitArguments fit;
  CcArguments cc{.command = program};
  RecordArguments record{.program = program};
  ProfileArguments profile{.launches = {.program = program}};
  TimelineArguments timeline{.program = program};
  TuneArguments tune{.launches = {.program = program}, .verify = {.program = program}};
  VerifyArguments verify{.options = {.program = program}};
  OutputOptions doctor;
  add_explain(app, explain);
  add_diff(app, diff);
  add_fit(app, fit);
  add_cc(app, cc);
  add_record(app, record);
  add_timeline(app, timeline);
  add_profile(app, profile);
  add_tune(app, tune);
  add_verify(app, verify);
  add_output(*app.add_subcommand("doctor", "List the compilers, libraries and devices found")
                  ->callback([&] { run_doctor(doctor); }),
             doctor, {});
  app.add_subcommand("skill", "Print the skill that teaches a coding agent these commands")
      ->callback([] {
        OutputOptions().write(read_file(installed_part("share/skill/spillway/SKILL.md")));
      });
  std::string manual_file;
  add_helpers(app, program, manual_file);

  require_known_command(app, arguments);
  try {
    std::ranges::reverse(arguments); // as CLI11 takes them
    app.parse(arguments);
  } catch (const CLI::ParseError &error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    throw InputError(
        "{}; see spillway {}--help", error.what(),
        app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ");
  }
  return 0;
}

int fail(std::string_view kind, std::string_view message, int status) {
  announce(fmt::format("spillway: {}: {}", kind, message));
  return status;
}

} // namespace

int run_command_line(Strings arguments) try {
  catch_interrupts();
  return dispatch(std::move(arguments));
} catch (const Unmet &unmet) {
  return unmet.status;
} catch (const Interrupted &interrupted) {
  if (interrupted.signal != SIGPIPE) announce("spillway: interrupted");
  return 128 + interrupted.signal;
} catch (const WouldOverwrite &refusal) {
  return fail("error", refusal.message, bad_input_status);
} catch (const Error &error) {
  return fail("error", error.what(), bad_input_status);
} catch (const fs::filesystem_error &error) {
  return fail("error", error.what(), bad_input_status);
} catch (const std::exception &error) {
  return fail("internal error, a bug in Spillway", error.what(), own_bug_status);
}

} // namespace spillway
