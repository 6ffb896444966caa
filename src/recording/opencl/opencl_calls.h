// What Spillway's OpenCL layers share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <string>
#include <vector>

namespace spillway {

template <typename T, typename Query, typename... Keys> T value_of(Query query, Keys... keys) {
  T value{};
  query(keys..., sizeof(T), static_cast<void *>(&value),
        nullptr); // NOLINT(bugprone-sizeof-expression): handles are pointers
  return value;
}

template <typename Query, typename... Keys> std::string text_of(Query query, Keys... keys) {
  size_t size = 0;
  query(keys..., 0, nullptr, &size);
  std::vector<char> text(size + 1);
  query(keys..., size, text.data(), nullptr);
  return text.data();
}

/// Has `calls` create each queue with profiling on, so that its events have times.
inline void profile_every_queue(const cl_icd_dispatch &the_driver, cl_icd_dispatch &calls) {
  static const cl_icd_dispatch &driver = the_driver;
  calls.clCreateCommandQueue = [](cl_context context, cl_device_id device,
                                  cl_command_queue_properties properties, cl_int *status) {
    return driver.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE,
                                       status);
  };
  calls.clCreateCommandQueueWithProperties = [](cl_context context, cl_device_id device,
                                                const cl_queue_properties *given, cl_int *status) {
    std::vector<cl_queue_properties> properties{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    for (; given != nullptr && *given != 0; given += 2)
      if (*given == CL_QUEUE_PROPERTIES)
        properties[1] |= given[1];
      else
        properties.insert(properties.end(), given, given + 2);
    properties.push_back(0);
    return driver.clCreateCommandQueueWithProperties(context, device, properties.data(), status);
  };
}

} // namespace spillway
