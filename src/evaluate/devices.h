// What the queue of candidates asks of the devices that run them.
#pragma once

#include "evaluate/builder.h"
#include "evaluate/evaluation.h"

namespace spillway {

class Devices {
public:
  virtual ~Devices() = default;

  virtual size_t size() const = 0;
  virtual const BuiltCandidate &baseline() const = 0;
  virtual std::map<size_t, Timing> baseline_timings() const = 0;
  /// Gives each its verdict, on all devices at once. A lone one runs on the job's own. A final
  /// verdict is always a new one.
  virtual void assess(const std::vector<Evaluation *> &evaluations, Effort effort) = 0;
  /// Starts the new processes of a final verdict now.
  virtual void restart() = 0;
};

} // namespace spillway
