// Standard output shows what the host made of the device's results, among messages and timings.
#pragma once

#include "support/text.h"

namespace spillway {

/// What the original prints in every run: the words of each line, and those of its numbers that
/// never change.
class SteadyOutput {
public:
  struct Lost {
    std::string original;
    std::string patched; ///< the line that is most like it
  };

  explicit SteadyOutput(std::string_view printed);

  /// Takes one more run of the original.
  void narrow(std::string_view printed);
  /// The first line that `printed` lacks. A number that is labelled as a time does not count. With
  /// `rounded`, the device's results were not equal to the bit, so numbers need only be near.
  std::optional<Lost> lost_in(std::string_view printed, double tolerance, bool rounded) const;

private:
  struct Line {
    std::string text;
    std::string words;
    size_t occurrence = 0; ///< among the lines with these words
    size_t place = 0;
    std::vector<bool> counts; ///< for each number
  };

  std::vector<Line> lines_;
};

} // namespace spillway
