// Compiles one compute shader with RADV, apart from Spillway, since RADV crashes on what it cannot
// read. The driver is loaded directly, so no Vulkan loader or layer takes part.
//
//   spillway-radv LIBRARY MODULE ENTRY -O0|-O3 FOLDER [SET BINDING KIND COUNT]...
//
// It leaves `statistics`, `nir` and `assembly` in FOLDER. RADV_FORCE_FAMILY names the chip.
#include "support/error.h"
#include "support/files.h"
#include "support/shared_library.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <map>
#include <span>

namespace spillway {
namespace {

#define VULKAN(name) reinterpret_cast<PFN_##name>(address_of(#name))

void require(VkResult result, const char *what) {
  if (result < VK_SUCCESS)
    throw Error("RADV could not {} (VkResult {})", what, static_cast<int>(result));
}

VkDescriptorType type_of(const std::string &kind) {
  static const std::map<std::string, VkDescriptorType> types{
      {"sampler", VK_DESCRIPTOR_TYPE_SAMPLER},
      {"combined_image_sampler", VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER},
      {"sampled_image", VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE},
      {"storage_image", VK_DESCRIPTOR_TYPE_STORAGE_IMAGE},
      {"uniform_texel_buffer", VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER},
      {"storage_texel_buffer", VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER},
      {"uniform_buffer", VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER},
      {"storage_buffer", VK_DESCRIPTOR_TYPE_STORAGE_BUFFER},
      {"acceleration_structure", VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR}};
  return types.at(kind);
}

/// The process ends after one shader, so nothing is destroyed.
class Radv {
public:
  explicit Radv(const std::string &library)
      : lookup_(SharedLibrary(library, "a library that it needs may be missing")
                    .find<std::remove_pointer_t<PFN_vkGetInstanceProcAddr>>(
                        "vk_icdGetInstanceProcAddr")) {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
    require(VULKAN(vkCreateInstance)(&info, nullptr, &instance_), "start");
    open_device(find_chip());
  }

  void compile(const std::string &code, const std::string &entry, bool optimised,
               std::span<const std::string> bindings) {
    const VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                 VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR |
                 (optimised ? 0U : VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT),
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module_of(code),
                  .pName = entry.c_str()},
        .layout = layout_of(bindings)};
    require(VULKAN(vkCreateComputePipelines)(device_, nullptr, 1, &info, nullptr,
                                             &executable_.pipeline),
            "compile the shader");
  }

  std::string statistics() const {
    uint32_t count = most_items;
    std::vector<VkPipelineExecutableStatisticKHR> all(
        count, {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
    require(VULKAN(vkGetPipelineExecutableStatisticsKHR)(device_, &executable_, &count, all.data()),
            "give statistics");
    std::string text =
        fmt::format("Driver: {}\nSubgroup size: {}\n", driver_.driverInfo, wave_size());
    for (const auto &one : std::span(all).first(count))
      text += fmt::format("{}: {}\n", one.name, one.value.u64);
    return text;
  }

  std::string representation(std::string_view name) const {
    uint32_t count = most_items;
    std::vector<VkPipelineExecutableInternalRepresentationKHR> all(
        count, {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR});
    const auto get = VULKAN(vkGetPipelineExecutableInternalRepresentationsKHR);
    require(get(device_, &executable_, &count, all.data()), "list the shader");
    for (auto &one : std::span(all).first(count)) {
      if (!std::string_view(one.name).starts_with(name)) continue;
      std::string text(one.dataSize, '\0');
      one.pData = text.data();
      require(get(device_, &executable_, &count, all.data()), "list the shader");
      return text.substr(0, text.find('\0'));
    }
    throw Error("RADV gives no {}; it lists machine code only if it was built with LLVM", name);
  }

private:
  static constexpr uint32_t most_items = 64;

  PFN_vkVoidFunction address_of(const char *name) const {
    const PFN_vkVoidFunction address = lookup_(instance_, name);
    if (address == nullptr) throw Error("this version of RADV has no {}", name);
    return address;
  }

  /// A driver that ignored the family would give the figures of this machine's own GPU.
  VkPhysicalDevice find_chip() {
    VkPhysicalDevice chip = nullptr;
    uint32_t count = 1;
    VULKAN(vkEnumeratePhysicalDevices)(instance_, &count, &chip);
    VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                           .pNext = &driver_};
    if (chip != nullptr) VULKAN(vkGetPhysicalDeviceProperties2)(chip, &properties);
    limits_ = properties.properties.limits;
    if (lower_case(properties.properties.deviceName)
            .find(environment("RADV_FORCE_FAMILY").value_or("")) == std::string::npos)
      throw Error("this version of RADV does not heed RADV_FORCE_FAMILY, so it cannot compile for "
                  "a chip that is absent");
    return chip;
  }

  void open_device(VkPhysicalDevice chip) {
    const float priority = 1;
    const char *extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = 1,
                                  .ppEnabledExtensionNames = &extension};
    require(VULKAN(vkCreateDevice)(chip, &info, nullptr, &device_), "open the chip");
  }

  VkShaderModule module_of(const std::string &code) const {
    const VkShaderModuleCreateInfo info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = code.size(),
                                        .pCode = reinterpret_cast<const uint32_t *>(code.data())};
    VkShaderModule module = nullptr;
    require(VULKAN(vkCreateShaderModule)(device_, &info, nullptr, &module), "take the module");
    return module;
  }

  using Bindings = std::map<uint32_t, VkDescriptorSetLayoutBinding>;

  std::vector<Bindings> sets_of(std::span<const std::string> words) const {
    std::vector<Bindings> sets;
    for (; words.size() >= 4; words = words.subspan(4)) {
      const size_t set = std::stoul(words[0]);
      const auto binding = static_cast<uint32_t>(std::stoul(words[1]));
      if (set >= limits_.maxBoundDescriptorSets)
        throw Error("it uses descriptor set {}, and RADV has {}", set,
                    limits_.maxBoundDescriptorSets);
      sets.resize(std::max(sets.size(), set + 1));
      const uint32_t count =
          std::max<uint32_t>(sets[set][binding].descriptorCount, std::stoul(words[3]));
      sets[set][binding] = {binding, type_of(words[2]), count, VK_SHADER_STAGE_COMPUTE_BIT};
    }
    return sets;
  }

  VkDescriptorSetLayout layout_of(const Bindings &set) const {
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (const auto &[number, binding] : set) bindings.push_back(binding);
    const VkDescriptorSetLayoutCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = static_cast<uint32_t>(bindings.size()),
        .pBindings = bindings.data()};
    VkDescriptorSetLayout layout = nullptr;
    require(VULKAN(vkCreateDescriptorSetLayout)(device_, &info, nullptr, &layout),
            "lay out the bindings");
    return layout;
  }

  VkPipelineLayout layout_of(std::span<const std::string> bindings) const {
    std::vector<VkDescriptorSetLayout> sets;
    for (const Bindings &set : sets_of(bindings)) sets.push_back(layout_of(set));
    const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                        limits_.maxPushConstantsSize};
    const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = static_cast<uint32_t>(sets.size()),
                                          .pSetLayouts = sets.data(),
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &constants};
    VkPipelineLayout layout = nullptr;
    require(VULKAN(vkCreatePipelineLayout)(device_, &info, nullptr, &layout),
            "lay out the pipeline");
    return layout;
  }

  uint32_t wave_size() const {
    const VkPipelineInfoKHR info{.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR,
                                 .pipeline = executable_.pipeline};
    VkPipelineExecutablePropertiesKHR properties{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR};
    uint32_t count = 1;
    require(VULKAN(vkGetPipelineExecutablePropertiesKHR)(device_, &info, &count, &properties),
            "describe the shader");
    return properties.subgroupSize;
  }

  PFN_vkGetInstanceProcAddr lookup_;
  VkInstance instance_ = nullptr;
  VkDevice device_ = nullptr;
  VkPhysicalDeviceLimits limits_{};
  VkPhysicalDeviceDriverProperties driver_{.sType =
                                               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
                                           .driverID = VK_DRIVER_ID_MESA_RADV};
  VkPipelineExecutableInfoKHR executable_{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR};
};

void compile(const Strings &arguments) {
  constexpr size_t fixed = 5;
  if (arguments.size() < fixed)
    throw Error("this program is for Spillway to run; use `spillway explain`");
  Radv radv(arguments[0]);
  radv.compile(read_file(arguments[1]), arguments[2], arguments[3] != "-O0",
               std::span(arguments).subspan(fixed));
  const fs::path folder = arguments[4];
  write_file(folder / "statistics", radv.statistics());
  write_file(folder / "nir", radv.representation("NIR"));
  write_file(folder / "assembly", radv.representation("Assembly"));
}

} // namespace
} // namespace spillway

int main(int count, char **arguments) try {
  spillway::compile({arguments + 1, arguments + count});
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
