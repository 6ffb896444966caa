#include "toolchain/inputs.h"

#include "machine/binary_names.h"
#include "machine/container.h"
#include "machine/spirv.h"
#include "support/error.h"
#include "support/naming_file.h"
#include "toolchain/built_kernels.h"
#include "toolchain/folder.h"
#include "toolchain/toolchain.h"
#include "toolchain/triton_variants.h"

#include <nlohmann/json.hpp>

#include <set>

namespace spillway {
namespace {

constexpr const char *default_nvidia_target = "sm_90";
constexpr const char *default_amd_target = "gfx1100";
constexpr const char *what_is_taken =
    "explain takes a CUDA, HIP, OpenCL C or C++ AMP source, a compute shader (.hlsl, .comp, "
    ".glsl), SPIR-V, "
    "PTX, a GPU binary, a program, a library or an "
    "archive that embeds some, a compile_commands.json, or a folder";

bool is_known(const std::string &target) {
  return std::ranges::count(known_targets(), chip_of(target), &Target::name) > 0;
}

int generation_of(const std::string &target) {
  return target.starts_with("sm_") ? parse_integer(chip_of(target).substr(3)).value_or(0) : 0;
}

bool is_gpu_source(const fs::path &file) {
  return (language_of(file) && extension_of(file) != ".cuh") || is_amp_source(file);
}

const char *fault_of(const MappedFile &binary) {
  return binary.bytes.empty() ? "empty" : "damaged, or no binary";
}

/// For AMD, CUDA's dialect is HIP.
Unit in_dialect_of(const Target &target, Unit unit) {
  if (unit.language == Language::cuda && target.vendor() == Vendor::amd &&
      unit.compiler.find("nvcc") == std::string::npos)
    unit.language = Language::hip;
  return unit;
}

/// Without a kernel or a launch of its own, it adds nothing to what was built.
bool is_host_code(const fs::path &source, std::string_view text) {
  return (language_of(source) == Language::cuda || language_of(source) == Language::hip) &&
         text.find("__global__") == text.npos && text.find("<<<") == text.npos;
}

class Finder {
public:
  Finder(const Strings &targets, const CompilerOptions &compiler, const OtherSide &other)
      : compiler_(compiler), other_(other) {
    for (const std::string &name : targets)
      if (Target target = find_target(name);
          std::ranges::count(targets_, target.name, &Target::name) == 0)
        targets_.push_back(std::move(target));
  }

  Inputs find(const fs::path &place) {
    const bool project = place.empty() || extension_of(place) == ".json" ||
                         fs::exists(place / "compile_commands.json");
    if (project)
      add_project(place.empty() ? compiler_.database : place);
    else if (fs::is_directory(place))
      add_folder(place);
    else
      add_file(place);
    if (found_.all.empty()) refuse(place.empty() ? compiler_.database : place);
    if (targets_.empty()) leave_out_unknown_targets();
    name_triton_variants(found_.all);
    return std::move(found_);
  }

private:
  [[noreturn]] void refuse(const fs::path &place) const {
    std::set<std::string> targets;
    for (const auto &[file, its] : passed_over_) targets.insert(its.begin(), its.end());
    if (!targets.empty())
      throw InputError(
          "{} was built for {}, {}", place.string(), join({targets.begin(), targets.end()}, ", "),
          targets_.empty() ? "which Spillway does not know" : "not for " + targets_[0].name);
    std::string causes;
    for (const LeftOut &part : found_.skipped) causes += "\n" + part.text();
    throw InputError("{} holds no GPU code{}{}", place.string(), causes.empty() ? "" : ":", causes);
  }

  void leave_out_unknown_targets() {
    for (const auto &[file, targets] : passed_over_)
      found_.skipped.push_back({file,
                                fmt::format("the code for {}, which Spillway does not know",
                                            join({targets.begin(), targets.end()}, ", ")),
                                LeftOut::unknown_target});
  }

  /// Makes a fault of what a file throws. `add` is told whether its counterpart held GPU code; if
  /// so, a file that has code only for targets that are passed over is a fault too.
  void add_part(const std::string &name, const std::function<void(bool)> &add) try {
    const size_t before = found_.all.size();
    add(expected_.contains(name));
    if (const auto others = passed_over_.find(name);
        expected_.contains(name) && found_.all.size() == before && others != passed_over_.end())
      throw InputError("it now has code only for {}",
                       join({others->second.begin(), others->second.end()}, ", "));
  } catch (const InputError &error) {
    found_.skipped.push_back({name, error.what()});
  }

  void add_project(const fs::path &database) {
    std::vector<Unit> units = read_compile_database(database);
    FileNames names;
    for (const Unit &unit : units) names.insert(display_path(unit.source));
    expected_ = with_counterparts(other_.files, names);
    for (size_t i = 0; i < units.size(); ++i) {
      if (std::ranges::count(std::span(units).first(i), units[i]) > 0) continue;
      const Unit unit = with_options(units[i], compiler_);
      const std::string name = display_path(unit.source);
      add_part(name, [&](bool is_expected) {
        if (is_expected && map_file(unit.source).bytes.empty()) throw InputError("it is empty");
        add_source(unit, name, true);
      });
    }
  }

  /// Those that the user named; else those of the compiler options; else those of the other side,
  /// or of the binaries beside it. Empty when nothing tells.
  std::vector<Target> targets_for(const Unit &unit, const std::string &name, bool one_of_many) {
    if (!targets_.empty()) return targets_;
    std::vector<Target> targets;
    for (const auto &[real, ptx] : unit.flags.architectures)
      if (one_of_many && !is_known(real))
        passed_over_[name].insert(real);
      else if (std::ranges::count(targets, real, &Target::name) == 0)
        targets.push_back(find_target(real));
    if (!unit.flags.architectures.empty()) return targets;
    for (const std::string &other : other_.targets)
      if (const Target target = find_target(other);
          !one_of_many || find_toolchain(in_dialect_of(target, unit), target) != nullptr)
        targets.push_back(target);
    if (!targets.empty()) return targets;
    for (const std::string &built : built_targets_)
      if (const Target target = find_target(built); find_toolchain(unit, target) != nullptr)
        targets.push_back(target);
    return targets;
  }

  void add_source(const Unit &unit, const std::string &name, bool one_of_many,
                  bool is_built_already = false) {
    std::vector<Target> targets = targets_for(unit, name, one_of_many);
    const bool by_default = targets.empty() && unit.flags.architectures.empty();
    const bool for_nvidia = unit.language == Language::cuda || unit.language == Language::amp;
    if (by_default)
      targets.push_back(find_target(for_nvidia ? default_nvidia_target : default_amd_target));
    for (const Target &target : targets)
      if (const Unit own = in_dialect_of(target, unit);
          !one_of_many || find_toolchain(own, target) != nullptr)
        found_.all.push_back({.name = name,
                              .unit = own,
                              .target = target,
                              .file = unit.source,
                              .has_default_target = by_default,
                              .is_built_already = is_built_already});
  }

  void add_file(const fs::path &file) {
    const MappedFile mapped = map_file(file);
    if (is_container(mapped.bytes))
      return naming_file(display_path(file), [&] { add_binary(file, mapped); });
    if (add_thin_archive(file, mapped)) return;
    if (is_spirv(mapped.bytes)) {
      Unit unit = unit_for(file, compiler_, Language::spirv);
      unit.language = Language::spirv; // whatever it is called
      return add_source(unit, display_path(unit.source), false);
    }
    if (is_broken_binary(file, mapped.bytes))
      throw InputError("{} is {}", file.string(), fault_of(mapped));
    if (mapped.bytes.starts_with("DXBC"))
      throw InputError("{} is Direct3D bytecode, which RADV does not read; explain its HLSL source",
                       file.string());
    if (mapped.bytes.starts_with("\xff\xfe") || mapped.bytes.starts_with("\xfe\xff"))
      throw InputError("{} is UTF-16, which compilers do not read; save it as UTF-8",
                       file.string());
    const bool cxx =
        contains(std::array{".c", ".cc", ".cpp", ".cxx", ".h", ".hpp"}, extension_of(file));
    if (!language_of(file) && !cxx && !contains(compiler_.arguments, "-x"))
      throw InputError("{}: unknown kind of file; {}", file.string(), what_is_taken);
    const Unit unit = unit_for(file, compiler_, Language::cuda);
    add_source(unit, display_path(unit.source), false);
  }

  /// Its binaries, and the sources that those do not stand for. A build tree's own sources are
  /// copies or are generated, and need options that only the build knows.
  void add_folder(const fs::path &place) {
    const Folder folder = list_folder(place);
    found_ = {.is_folder = true, .skipped = folder.unreadable};
    FileNames names;
    for (const fs::path &file : folder.files) names.insert(display_path(file));
    expected_ = with_counterparts(other_.files, names);
    std::vector<fs::path> sources = add_binaries(folder);
    if (!found_.all.empty() || !passed_over_.empty())
      std::erase_if(sources, [&](const fs::path &file) {
        return folder.is_in_build_tree(file) && !expected_.contains(display_path(file));
      });
    std::erase_if(sources, std::not_fn(is_gpu_source));
    if (!sources.empty()) add_sources(sources);
  }

  /// Returns the files that are no binaries.
  std::vector<fs::path> add_binaries(const Folder &folder) {
    std::vector<fs::path> others;
    for (const fs::path &file : folder.files)
      if (extension_of(file) != ".ptx" ||
          !folder.files.contains(fs::path(file).replace_extension(".cubin")))
        add_part(display_path(file), [&](bool is_expected) {
          const MappedFile mapped = map_file(file);
          if (is_container(mapped.bytes)) return add_binary(file, mapped);
          if (add_thin_archive(file, mapped, folder.files)) return;
          if (is_broken_binary(file, mapped.bytes) ||
              (is_expected && !is_source(file) && !language_of(file)))
            throw InputError("it is {}", fault_of(mapped));
          others.push_back(file);
        });
    return others;
  }

  /// False for any other file. The members that are `listed` have their own turn.
  bool add_thin_archive(const fs::path &file, const MappedFile &mapped,
                        const std::set<fs::path> &listed = {}) {
    const auto members = members_of_thin_archive(file, mapped.bytes);
    if (!members) return false;
    for (const fs::path &member : *members)
      if (!listed.contains(member) && !listed.contains("." / member))
        add_part(display_path(member), [&](bool) {
          const MappedFile own = map_file(member);
          if (!is_container(own.bytes) && is_broken_binary(member, own.bytes))
            throw InputError("it is {}", fault_of(own));
          add_binary(member, own);
        });
    return true;
  }

  void add_sources(const std::vector<fs::path> &sources) {
    const BuiltKernels built(found_.all);
    built_targets_ = built.targets();
    for (const fs::path &file : sources)
      add_part(display_path(file), [&](bool is_expected) {
        const std::string text = read_file(file);
        if (text.empty()) throw InputError("it is empty");
        const auto standing = built.standing_of(file, text);
        const bool is_built = standing != BuiltKernels::unbuilt ||
                              (!built_targets_.empty() && is_host_code(file, text));
        if (is_expected || standing != BuiltKernels::up_to_date)
          add_source(unit_for(file, compiler_, Language::cuda),
                     display_path(fs::absolute(file).lexically_normal()), true,
                     is_built && !is_expected);
      });
  }

  /// Machine code where there is some. Else the newest PTX that suits, as a driver would choose.
  void add_binary(const fs::path &file, const MappedFile &mapped) {
    std::vector<Image> images = images_and_ir_in(mapped.bytes);
    if (std::erase_if(images, std::mem_fn(&Image::is_ir)) > 0)
      found_.skipped.push_back({display_path(file),
                                "code for link-time optimisation, which has no registers yet",
                                LeftOut::not_compiled});
    const size_t before = found_.all.size();
    for (const Image &image : images)
      if (!image.is_ptx && targets_.empty() && is_known(image.target))
        add_image(file, mapped, image, find_target(image.target));
    for (const Target &target : targets_) {
      const auto is_for = [&](const Image &image) {
        return !image.is_ptx && chip_of(image.target) == chip_of(target.name);
      };
      for (const Image &image : images)
        if (is_for(image)) add_image(file, mapped, image, find_target(image.target));
      if (std::ranges::none_of(images, is_for)) add_ptx(file, mapped, images, target);
    }
    if (targets_.empty() && found_.all.size() == before &&
        std::ranges::any_of(images, &Image::is_ptx)) {
      const std::string newest = std::ranges::max(images, {}, [](const Image &i) {
                                   return i.is_ptx ? generation_of(i.target) : 0;
                                 }).target;
      // PTX for Volta is there for later chips' drivers, and CUDA 13 has dropped Volta.
      const bool is_current = is_known(newest) && generation_of(newest) >= 75;
      add_ptx(file, mapped, images, find_target(is_current ? newest : default_nvidia_target));
    }
    for (const Image &image : images)
      if (!targets_.empty() || (!image.is_ptx && !is_known(image.target)))
        passed_over_[display_path(file)].insert(image.target);
  }

  void add_ptx(const fs::path &file, const MappedFile &mapped, const std::vector<Image> &images,
               const Target &target) {
    int newest = 0;
    for (const Image &image : images)
      if (image.is_ptx && generation_of(image.target) <= generation_of(target.name))
        newest = std::max(newest, generation_of(image.target));
    for (const Image &image : images)
      if (image.is_ptx && generation_of(image.target) == newest)
        add_image(file, mapped, image,
                  chip_of(image.target) == target.name ? find_target(image.target) : target);
  }

  void add_image(const fs::path &file, const MappedFile &mapped, const Image &image,
                 const Target &target) {
    const auto load = [image, target, owner = mapped.owner,
                       options = compiler_.arguments](const Limits &limits) {
      if (image.is_ptx) return build_from_ptx(image.unpack(), target, options, limits);
      Build build = build_from_binary(image.unpack());
      build.target = target;
      return build;
    };
    Input &input = found_.all.emplace_back(
        Input{.name = display_path(file), .target = target, .load = load, .file = file});
    const fs::path beside = fs::path(file).replace_extension(".json");
    if (image.stored.size() != mapped.bytes.size() || !fs::is_regular_file(beside)) return;
    const auto launch = nlohmann::json::parse(read_file(beside), nullptr, false);
    const auto number = [&](const char *key, int most) {
      const bool given =
          launch.contains(key) && launch[key].is_number_unsigned() && launch[key] <= most;
      return given ? std::optional(launch[key].get<int>()) : std::nullopt;
    };
    if (const auto waves = number("num_warps", max_block_threads / target.architecture.wave_size);
        waves > 0)
      input.block_threads = *waves * target.architecture.wave_size;
    input.shared_bytes = number("shared", 1 << 24);
  }

  const CompilerOptions &compiler_;
  const OtherSide &other_;
  std::vector<Target> targets_;
  Strings built_targets_;
  FileNames expected_;
  std::map<std::string, std::set<std::string>> passed_over_; ///< targets, by file
  Inputs found_;
};

} // namespace

Inputs find_inputs(const fs::path &place, const Strings &targets, const CompilerOptions &compiler,
                   const OtherSide &other) {
  if (place.empty() && compiler.database.empty())
    throw InputError("INPUT is required; {}", what_is_taken);
  return Finder(targets, compiler, other).find(place);
}

} // namespace spillway
