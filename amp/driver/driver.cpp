#include "amp/driver/driver.h"

#include "support/error.h"
#include "support/interrupt.h"
#include "toolchain/amp_language.h"
#include "toolchain/tools.h"

#include <unistd.h>

namespace spillway::amp {
namespace {

constexpr std::string_view help = R"(usage: spillway-amp++ [OPTIONS] FILES

Compiles and links C++ AMP. It takes the options of clang++, and these:

  --target T                  a GPU to build for, such as sm_90 or gfx1100, or cpu for none; may be
                              repeated. The default is sm_75 and later, if the CUDA toolkit is found
  --device-opt 0..3           how far kernels are optimised (default 3); -O is for the host alone
  --max-regs N                a register cap for the kernels that set none
  -lineinfo                   line tables for the kernels, without the rest of -g
  --direct3d-bounds           a read outside a buffer gives zero, and a write is dropped (default)
  --no-direct3d-bounds        no checks: an access outside a buffer is undefined
  --allow-divergent-barriers  a warning, and no error, where threads may go round a barrier
  -S                          the kernels' assembly, with their source lines
  --in-place-of COMPILER      does nothing, so that this program can be a compiler launcher
)";

int run_clang(Strings words) {
  words.insert(words.begin(), find_amp_clang().require());
  const Exit exit = run_in_foreground({words}, STDOUT_FILENO);
  return exit.signal != 0 ? 1 : exit.status;
}

bool is_file(const Input &input) {
  return !input.words[0].starts_with('-') || input.words[0] == "-x";
}

Strings all_options(const Arguments &arguments) {
  Strings words{"-Qunused-arguments"};
  append(words, arguments.options);
  append(words, arguments.host_only);
  if (!arguments.output.empty()) append(words, {"-o", arguments.output});
  return words;
}

/// The PPL runs on oneTBB. Only a program that calls it comes to need the library.
Strings tbb_if_needed(const Strings &words) {
  if (contains(words, "-static")) return {}; // oneTBB comes only as a shared library
  Strings query{find_amp_clang().require(), "-print-file-name=libtbb.so"};
  for (size_t i = 0; i < words.size(); ++i)
    if (words[i].starts_with("-L"))
      query.push_back("-B" + (words[i] == "-L" ? words.at(i + 1) : words[i].substr(2)));
  if (run({query}).output.find('/') == std::string::npos) return {};
  return {"-Wl,--push-state,--as-needed", "-ltbb", "-Wl,--pop-state"};
}

int link(const Arguments &arguments) {
  const TempDir scratch;
  Strings words = all_options(arguments);
  for (const Input &input : arguments.inputs) {
    const fs::path object = scratch / fmt::format("{}.o", words.size());
    if (input.is_amp) compile(arguments, input.words[0], object);
    append(words, input.is_amp ? Strings{object} : input.words);
  }
  if (!contains(words, "-r")) {
    append(words, tbb_if_needed(words));
    append(words, {installed_part("libspillway-amp.a"), "-pthread", "-ldl", "-lm"});
  }
  return run_clang(words);
}

int compile_each(const Arguments &arguments) {
  if (!arguments.output.empty() && std::ranges::count_if(arguments.inputs, is_file) > 1)
    throw InputError("-o names one file, and there are several sources");
  const bool is_assembly = arguments.goal == Arguments::assembly;
  for (const Input &input : arguments.inputs) {
    const fs::path source = input.words[0];
    if (input.is_amp) {
      compile(arguments, source,
              arguments.output.empty()
                  ? source.filename().replace_extension(is_assembly ? ".s" : ".o")
                  : arguments.output);
    } else if (is_file(input)) {
      Strings words = all_options(arguments);
      words.emplace_back(arguments.goal == Arguments::syntax ? "-fsyntax-only"
                                                             : (is_assembly ? "-S" : "-c"));
      append(words, input.words);
      if (const int status = run_clang(words); status != 0) return status;
    }
  }
  return 0;
}

/// As the host's side sees the source.
int preprocess(const Arguments &arguments) {
  Strings words = amp_language_arguments(AmpSide::host, "spillway_amp_unit");
  append(words, {"-idirafter", installed_part("amp/spillway/windows")}); // no plugin runs here
  append(words, all_options(arguments));
  for (const Input &input : arguments.inputs) append(words, input.words);
  return run_clang(words);
}

int drive(const Arguments &arguments) {
  if (arguments.wants_help) {
    fmt::print("{}", help);
    return 0;
  }
  for (const Input &input : arguments.inputs)
    if (input.is_amp && arguments.goal != Arguments::other && !fs::is_regular_file(input.words[0]))
      throw InputError("{}: no such file", input.words[0]);
  const bool has_amp = std::ranges::any_of(arguments.inputs, &Input::is_amp);
  if (arguments.inputs.empty() || (!has_amp && arguments.goal != Arguments::program))
    return run_clang(arguments.whole);
  if (arguments.goal == Arguments::other) return preprocess(arguments);
  return arguments.goal == Arguments::program ? link(arguments) : compile_each(arguments);
}

} // namespace

int run_driver(const Strings &arguments) try {
  catch_interrupts();
  return drive(read_arguments(arguments));
} catch (const Failed &failed) {
  return failed.status;
} catch (const Interrupted &interrupted) {
  return 128 + interrupted.signal;
} catch (const std::exception &error) {
  fmt::print(stderr, "spillway-amp++: error: {}\n", error.what());
  return 2;
}

} // namespace spillway::amp
